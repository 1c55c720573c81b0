using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Managed;

namespace Evenstep.Tests
{
    /// <summary>The Go server of sdk/ts/test/server, which ends with its input.</summary>
    internal sealed class GoServer
    {
        private static GoServer? shared;
        private readonly Process process = Rig.Start("server");

        public GoServer()
        {
            Json greeting = Json.Parse(process.StandardOutput.ReadLine()!);
            Port = int.Parse(greeting["address"].Text.Split(':')[1]);
            Certificate = Convert.FromBase64String(Regex.Replace(greeting["ca"].Text, "-----.*-----", ""));
        }

        public static GoServer Shared => shared ??= new GoServer();

        public int Port { get; }
        public byte[] Certificate { get; }

        public void Stop() => process.StandardInput.Close();
    }

    /// <summary>Passes connections on to a port, until they are cut.</summary>
    internal sealed class Proxy
    {
        private readonly TcpListener listener = new TcpListener(IPAddress.Loopback, 0);
        private readonly List<Socket> sockets = new List<Socket>();
        public volatile int Target = GoServer.Shared.Port;
        /// <summary>Swallows the bytes of the connections that are open now.</summary>
        private volatile int era;

        public Proxy()
        {
            listener.Start();
            Runner.Defer(listener.Stop);
            Runner.Defer(Cut);
            Rig.Background(() =>
            {
                while (true)
                {
                    Socket near = listener.AcceptSocket(), far = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
                    far.Connect(IPAddress.Loopback, Target);
                    near.NoDelay = far.NoDelay = true;
                    lock (sockets) sockets.AddRange(new[] { near, far });
                    Pass(near, far, era);
                    Pass(far, near, era);
                }
            });
        }

        public int Port => ((IPEndPoint)listener.LocalEndpoint).Port;

        public void Silence() => era++;

        public void Cut()
        {
            lock (sockets)
            {
                foreach (Socket socket in sockets) socket.Close();
                sockets.Clear();
            }
        }

        private void Pass(Socket from, Socket to, int born) => Rig.Background(() =>
        {
            var buffer = new byte[16 * 1024];
            try
            {
                for (int count; (count = from.Receive(buffer)) > 0;)
                {
                    if (born == era) to.Send(buffer, count, SocketFlags.None);
                }
            }
            finally { to.Shutdown(SocketShutdown.Both); }
        });
    }

    /// <summary>A client with a clock that a test can move on, and a record of what it raised.</summary>
    internal sealed class Rig
    {
        private long skipped;

        public Rig(string scheme = "tcp", int port = 0, Action<ClientOptions>? configure = null, uint version = Tsfixture.Schema.Version, Action? onClock = null)
        {
            var options = new ClientOptions($"{scheme}://127.0.0.1:{(port == 0 ? GoServer.Shared.Port : port)}", version)
            {
                ValidateCertificate = (sender, certificate, chain, problems) => certificate!.GetRawCertData().SequenceEqual(GoServer.Shared.Certificate),
            };
            configure?.Invoke(options);
            long Clock()
            {
                onClock?.Invoke();
                return SteadyClock.Micros() + Interlocked.Read(ref skipped);
            }
            Client = new Client(options, new ManagedBackend(options, Clock), Clock);
            Client.StateChanged += (state, _) => Events.Add(state.ToString());
            Client.Resynced += () => Events.Add("Resynced");
            Client.Left += (_, reason) => Events.Add("Left " + reason.Key);
            Client.ShowError += error => Events.Add("Show " + error.Key);
            Client.Retrying += (reason, _) => Retries.Add(reason);
            Client.Failed += Failures.Add;
            Runner.Defer(() =>
            {
                Client.Dispose();
                if (Failures.Count > 0) throw new AggregateException(Failures);
            });
        }

        public Client Client { get; }
        public List<string> Events { get; } = new List<string>();
        /// <summary>Whatever a test leaves here fails it.</summary>
        public List<Exception> Failures { get; } = new List<Exception>();
        public List<EvenstepException> Retries { get; } = new List<EvenstepException>();
        public string Story => string.Join(", ", Events);

        public static Process Start(string program) =>
            Process.Start(new ProcessStartInfo(Path.Combine(Environment.GetEnvironmentVariable("EVENSTEP_PROGRAMS")!, program))
            {
                UseShellExecute = false, RedirectStandardInput = true, RedirectStandardOutput = true,
            })!;

        /// <summary>Runs until its socket closes.</summary>
        public static void Background(Action work) => new Thread(() =>
        {
            try { work(); }
            catch (Exception error) when (error is SocketException || error is InvalidOperationException) { }
        }) { IsBackground = true }.Start();

        /// <summary>The deadline only keeps a failure from hanging.</summary>
        public static void Await(Func<bool> done, Client? polled = null)
        {
            for (long deadline = SteadyClock.Micros() + 30_000_000; !done(); Thread.Sleep(1))
            {
                polled?.Poll();
                if (SteadyClock.Micros() > deadline) throw new TimeoutException($"The client is {polled?.State}.", polled?.Reason);
            }
        }

        public void Skip(double seconds) => Interlocked.Add(ref skipped, (long)(seconds * 1e6));

        public Rig Connect()
        {
            Run(Client.Connect());
            return this;
        }

        public void Until(Func<bool> done)
        {
            try { Await(done, Client); }
            catch (TimeoutException) when (Retries.Count > 0) { throw new TimeoutException("The last retry had this reason.", Retries.Last()); }
        }

        public void Run(Task task)
        {
            Until(() => task.IsCompleted);
            task.GetAwaiter().GetResult();
        }

        public T Run<T>(Task<T> task)
        {
            Run((Task)task);
            return task.Result;
        }

        public string Echo(string text) => Run(Client.Call(new Tsfixture.EchoReq { Text = text })).Text;
    }
}
