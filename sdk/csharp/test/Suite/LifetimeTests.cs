using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Wire;
using Tsfixture;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    /// <summary>What a game's pauses, reloads and mistakes do to a client.</summary>
    internal static class LifetimeTests
    {
        /// <summary>Dials the address that names its domain, and is never disposed.</summary>
        public sealed class Forgetful
        {
            public Forgetful() => new Client(new ClientOptions(AppDomain.CurrentDomain.FriendlyName, 0)).Connect();
        }

        public static void NoThreadOutlivesDisposeThoughTheServerIsMute()
        {
            foreach (bool paused in new[] { false, true })
            {
                var threads = new HashSet<Thread>();
                var rig = new Rig(port: PortOf(Mute()), onClock: () =>
                {
                    lock (threads) threads.Add(Thread.CurrentThread);
                });
                rig.Client.Connect();
                Rig.Await(() => { lock (threads) return threads.Count(thread => thread != Thread.CurrentThread) == 3; });
                if (paused) rig.Client.Pause();
                rig.Client.Dispose();
                lock (threads) Equal("", string.Join(", ", threads.Where(thread => thread != Thread.CurrentThread && thread.IsAlive).Select(thread => thread.Name)));
            }
        }

        public static void UnloadingTheScriptsClosesAClient()
        {
            // Only Mono has domains.
            if (!OnMono) return;
            TcpListener listener = Mute();
#pragma warning disable SYSLIB0024
            AppDomain domain = AppDomain.CreateDomain($"tcp://127.0.0.1:{PortOf(listener)}");
            domain.CreateInstance(typeof(Forgetful).Assembly.FullName!, typeof(Forgetful).FullName!);
            using Socket socket = listener.AcceptSocket();
            Rig.Await(() => socket.Available > 0);
            AppDomain.Unload(domain);
#pragma warning restore SYSLIB0024
            socket.ReceiveTimeout = 30_000;
            var (frames, buffer, last) = (new FrameReader(), new byte[1024], 0u);
            for (int count; (count = socket.Receive(buffer)) > 0;) frames.Push(buffer.AsSpan(0, count));
            while (frames.Next(out Packet packet, out _, out _)) last = packet.Id;
            Equal(Ids.Close, last);
        }

        public static void ATokenThatComesDuringAPauseIsUsed()
        {
            var (prompt, asked) = (new TaskCompletionSource<string>(), 0);
            var rig = new Rig(configure: options => options.RefreshToken = () =>
            {
                asked++;
                return prompt.Task;
            });
            var connected = rig.Client.Connect();
            rig.Until(() => asked == 1);
            rig.Client.Pause();
            prompt.SetResult("");
            rig.Client.Poll();
            rig.Client.Resume();
            rig.Run(connected);
            Equal(1, asked);
        }

        public static void AProgressCallbackThatThrowsCostsOnlyItself()
        {
            var script = new Script();
            var upload = script.Client.Transfer(new Tsfixture.File(), new MemoryStream(new byte[10]), progress: _ => throw new InvalidOperationException());
            script.Expect(Ids.BulkOffer);
            script.Send(new Packet { Id = Ids.BulkAck }, new byte[] { 1, 0, 100, 0 });
            script.Barrier();
            script.Client.Poll();
            script.Expect(Ids.BulkEnd);
            script.Send(Ids.BulkDone, new Sys.BulkDone { Transfer = 1 });
            script.Rig.Run(upload);
            Equal(1, script.Rig.Failures.RemoveAll(error => error is InvalidOperationException));
        }

        public static void AMissingJsonCodecFailsBeforeAnythingIsSentOrHeard()
        {
            var script = new Script();
            var answeredInJson = EchoReq.WireType.With(EchoReq.WireType.Codec, new Proto.MissingJsonCodec<EchoRsp>("EchoRsp"));
            True(script.Client.Call(answeredInJson, new EchoReq()).Exception?.InnerException is NotSupportedException, "the call fails at once");
            Throws<NotSupportedException>(() => script.Client.On(Say.WireType.With(new Proto.MissingJsonCodec<Say>("Say")), (say, seat) => { }));
            Throws<NotSupportedException>(() => script.Client.OnBulk(
                Tsfixture.File.WireType.With(new Proto.MissingJsonCodec<Say>("File")), (file, download) => Task.CompletedTask));
        }

        public static void AServersAbsurdClockThrowsNothing()
        {
            var script = new Script();
            script.Hello.TimeUs = long.MaxValue / 16;
            script.Resync();
            script.Barrier();
            Equal(9999, script.Client.ServerTime.Year);
        }

        public static void ACertificateForAnotherHostIsNoticed()
        {
            var found = SslPolicyErrors.None;
            var rig = new Rig(configure: options =>
            {
                // The certificate names only 127.0.0.1.
                options.Urls[0] = $"wss://localhost:{GoServer.Shared.Port}";
                options.ValidateCertificate = (sender, certificate, chain, problems) => (found = problems) == SslPolicyErrors.None;
            });
            rig.Client.Connect();
            rig.Until(() => rig.Retries.Count > 0);
            // Mono counts a wrong name among the chain's errors.
            var want = OnMono ? SslPolicyErrors.RemoteCertificateChainErrors : SslPolicyErrors.RemoteCertificateNameMismatch;
            True(found.HasFlag(want), $"{found} has {want}");
        }

        private static bool OnMono => Type.GetType("Mono.Runtime") != null;

        private static int PortOf(TcpListener listener) => ((IPEndPoint)listener.LocalEndpoint).Port;

        private static TcpListener Mute()
        {
            var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            Runner.Defer(listener.Stop);
            return listener;
        }
    }
}
