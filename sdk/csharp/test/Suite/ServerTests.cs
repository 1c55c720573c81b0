using System;
using System.Buffers;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Proto;
using Tsfixture;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class ServerTests
    {
        public static void EveryTransportAndCompressionCarriesSmallAndLargeCalls()
        {
            var random = new Random(1);
            string large = string.Concat(Enumerable.Range(0, 6000).Select(_ => random.Next(3) == 0 ? "客满 again" : random.Next().ToString("x")));
            foreach (string scheme in new[] { "tcp", "tls", "ws", "wss" })
            {
                foreach (var compression in new[] { BodyCompression.Lz4, BodyCompression.Zlib, BodyCompression.None })
                {
                    Rig rig = new Rig(scheme, configure: options => options.Compression = compression).Connect();
                    foreach (string text in new[] { "", "hi", new string('a', 300), large }) Equal(text, rig.Echo(text), $"{scheme} {compression}");
                    Equal("Connecting, Connected", rig.Story);
                    True(Math.Abs((rig.Client.ServerTime - DateTime.UtcNow).TotalSeconds) < 30 && rig.Client.Backend.ServerMicros > 0, "the server's time is known");
                    rig.Client.Close();
                }
            }
        }

        public static void AnUntrustedCertificateIsRefusedAndTheNextAddressTried()
        {
            var rig = new Rig("tls", configure: options =>
            {
                options.ValidateCertificate = null;
                options.Urls.Add($"ws://localhost:{GoServer.Shared.Port}/any?path=1");
            });
            var reasons = rig.Connect().Retries;
            True(reasons[0].InnerException is System.Security.Authentication.AuthenticationException, $"{reasons[0]} is about the certificate");
        }

        public static void ErrorsHaveKeysAndReachTheHook()
        {
            Rig rig = new Rig().Connect();
            var asked = Throws<EvenstepException>(() => rig.Echo("fail"));
            Equal(("fixture.asked", "fail", ErrorType.Logic), (asked.Key, asked.Args["text"], asked.Type));
            Fails(InnErrorTable.InnFull, () => rig.Run(rig.Client.Call(new StayReq(), options: new CallOptions { Quiet = true })));
            Equal("Connecting, Connected, Show fixture.asked", rig.Story);
            Fails(Errors.WrongDirection, () => rig.Client.Send(new Rumour()));
            Fails(Errors.SealingRequired, () => rig.Client.Send(new Secret()));
            Fails(Errors.SealingRequired, () => rig.Run(rig.Client.Call(new VaultReq())));
            Fails(Errors.TooLarge, () => rig.Client.Send(new Pose { Padding = new byte[33_000] }));
            Throws<ArgumentException>(() => rig.Client.Send(new File()));
            Throws<NotSupportedException>(() => rig.Run(rig.Client.Call(new DoubleReq())));
            uint refused = 0;
            rig.Client.Refused += (error, id, _) => refused = error.Is(Errors.UnknownMessage) ? id : 1;
            rig.Client.Send(new Stored());
            rig.Until(() => refused == Stored.WireType.Info.Id);
            rig.Client.Close();
            Fails(Errors.NoSession, () => rig.Client.Send(new Numbered()));
            Throws<ArgumentException>(() => new Client(new ClientOptions("example.com:80", 0)));
        }

        public static void VersionsAreNegotiated()
        {
            var old = new Rig(version: 1);
            Equal("https://game.test/get", Fails(Errors.UpdateRequired, () => old.Connect()).Args["url"]);
            Equal("Connecting, Closed, Show evenstep.update_required", old.Story);
            foreach (uint version in new[] { 2u, 3u })
            {
                Rig rig = new Rig(version: version).Connect();
                bool heard = false;
                rig.Client.On(Rumour.WireType, (_, _) => heard = true);
                Equal(version, rig.Run(rig.Client.Call(new StayReq { Nights = 1 })).ClientVersion);
                Equal((version == 3, 3u, true), (heard, rig.Client.ServerVersion, rig.Client.Supports(Rumour.WireType)));
            }
        }

        public static void ACredentialLogsInAgainAndReplacesTheFirstSession()
        {
            var store = new Store();
            Rig first = new Rig(configure: options => options.Credentials = store).Connect();
            first.Run(first.Client.Join("table"));
            Rig second = new Rig(configure: options => options.Credentials = store).Connect();
            Equal((first.Client.UserId, 1), (second.Client.UserId, second.Client.Seats.Count));
            first.Until(() => first.Client.State == ClientState.Closed);
            True(first.Client.Reason!.Is(Errors.Replaced), "the first was replaced");

            int asked = 0;
            Rig third = new Rig(configure: options => options.RefreshToken = () => ++asked == 1 ? throw new TimeoutException() : Task.FromResult(store.Load()!)).Connect();
            Equal((first.Client.UserId, 2, 1), (third.Client.UserId, asked, third.Failures.RemoveAll(error => error is TimeoutException)));
            third.Client.Close();

            first.Client.ForgetCredential();
            True(first.Connect().Client.UserId != third.Client.UserId, "a new guest is made");
            Fails(Errors.AuthFailed, () => new Rig(configure: options => options.Token = "forged").Connect());
        }

        public static void EachClassComesBack()
        {
            Rig rig = new Rig("ws").Connect();
            var (poses, teams, badges) = (new Dictionary<long, uint>(), new Dictionary<uint, uint>(), new List<uint>());
            rig.Client.On(Pose.WireType, (pose, _) => poses[pose.UnitId] = pose.Step);
            rig.Client.On(Ready.WireType, (ready, _) => teams[ready.Team] = ready.Step);
            rig.Client.On(Badge.WireType, (badge, _) => badges.Add(badge.Number + (uint)badge.Padding.Length));
            for (uint step = 1; step <= 50; step++)
            {
                rig.Client.Send(new Ready { Team = step % 2, Step = step });
                rig.Client.Send(new Badge { Number = step, Padding = new byte[step == 50 ? 40_000 : 0] });
            }
            rig.Until(() =>
            {
                rig.Client.Send(new Pose { UnitId = -1, Step = 7 });
                rig.Client.Send(new Pose { UnitId = 0, Step = 8 });
                return poses.Count == 2 && badges.Count == 50 && teams.Values.Sum(step => step) == 99;
            });
            Equal((7u, 8u), (poses[-1], poses[0]));
            Equal(string.Join(",", Enumerable.Range(1, 49)) + ",40050", string.Join(",", badges));
        }

        public static void RoomsHaveSeatsAndViews()
        {
            Rig ann = new Rig().Connect(), bob = new Rig("ws").Connect();
            var heard = new List<string>();
            ann.Client.On(Say.WireType, (say, _) => heard.Add(say.Text));
            ann.Client.On(Hand.WireType, (hand, _) => heard.Add(hand.Name + ":" + string.Join("+", hand.Cards)));
            Seat seat = ann.Run(ann.Client.CreateRoom("table", true, joinArgs: RoomArgs.Of(new Say { Text = "ann" })));
            Seat other = bob.Run(bob.Client.JoinInvite(seat.InviteCode));
            Equal(seat.RoomId, other.RoomId);
            ann.Run(seat.Call(new DealReq { Cards = { "ace", "two" } }));
            ann.Run(seat.Call(new DealReq { Cards = { "six" } }));
            other.Send(new Say { Text = "hello" });
            ann.Until(() => heard.Contains("hello"));
            Equal("six", seat.View(Hand.WireType)!.Cards.Single());
            bob.Run(other.Leave());
            Fails(Errors.NoSeat, () => other.Send(new Say()));
            Equal("Connecting, Connected, Left evenstep.left", bob.Story);

            Seat open = bob.Run(bob.Client.CreateRoom("table", roomArgs: RoomArgs.Of(new Say { Text = "open" })));
            Equal("open", ann.Run(ann.Client.ListRooms("table")).Single(room => room.Id == open.RoomId).Label);
            Equal(open, bob.Run(bob.Client.JoinRoom(open.RoomId)));
            Fails(Errors.NoRoom, () => bob.Run(bob.Client.Join("nowhere")));
            bob.Run(bob.Client.JoinInvite(seat.InviteCode));
            bob.Client.Dispose();
            ann.Until(() => heard.Contains("evenstep.logged_out"));
            Equal("ann: ann:ace+two ann:six hello evenstep.left evenstep.logged_out", string.Join(" ", heard));
        }

        public static void NothingIsLostOrRepeatedThroughCutsAndPauses()
        {
            foreach (string scheme in new[] { "tcp", "ws" })
            {
                var proxy = new Proxy();
                Rig rig = new Rig(scheme, proxy.Port).Connect();
                var numbers = new List<uint>();
                rig.Client.On(Numbered.WireType, (message, _) => numbers.Add(message.Number));
                for (uint number = 0; number < 300; number++)
                {
                    rig.Client.Send(new Numbered { Number = number, Padding = new byte[number * 7] });
                    if (number % 100 == 30) proxy.Cut();
                    if (number % 100 == 60) rig.Client.Pause();
                    if (number % 100 == 70) rig.Until(() => rig.Client.State == ClientState.Resuming);
                    if (number % 100 == 80) rig.Client.Resume();
                    if (number % 50 == 49) rig.Until(() => numbers.Count > number);
                }
                Equal(string.Join(",", Enumerable.Range(0, 300)), string.Join(",", numbers));
                True(!rig.Events.Contains("Resynced") && rig.Events.Count(state => state == "Resuming") >= 6, rig.Story);
            }
        }

        public static void WakeFindsAConnectionThatWentSilent()
        {
            var proxy = new Proxy();
            Rig rig = new Rig(port: proxy.Port).Connect();
            rig.Echo("before");
            proxy.Silence();
            var call = rig.Client.Call(new EchoReq { Text = "after" });
            rig.Client.Wake();
            rig.Skip(2.8);
            rig.Client.Wake();
            Equal("after", rig.Run(call).Text);
            Equal("Connecting, Connected, Resuming, Connected", rig.Story);
        }

        public static void ANewServerMeansALoginAndAResync()
        {
            var proxy = new Proxy();
            Rig rig = new Rig(port: proxy.Port).Connect();
            string user = rig.Client.UserId;
            Seat seat = rig.Run(rig.Client.CreateRoom("table", true));
            var next = new GoServer();
            Runner.Defer(next.Stop);
            rig.Client.Pause();
            var lost = rig.Client.Call(new EchoReq());
            var retried = rig.Client.Call(new StayReq { Nights = 1 });
            proxy.Target = next.Port;
            rig.Client.Resume();
            Fails(Errors.OutcomeUnknown, () => rig.Run(lost));
            Equal((3u, user, true), (rig.Run(retried).ClientVersion, rig.Client.UserId, seat.Ended));
            Equal("Connecting, Connected, Resuming, Connected, Resynced, Left evenstep.expired", rig.Story);
        }

        public static void CallbacksRunInsidePollAndMayThrowOrClose()
        {
            Rig rig = new Rig().Connect();
            var (thread, seen) = (Thread.CurrentThread, new List<uint>());
            rig.Client.On(Numbered.WireType, (_, _) => rig.Client.Poll());
            rig.Client.On(Numbered.WireType, (message, _) =>
            {
                Equal(thread, Thread.CurrentThread);
                seen.Add(message.Number);
                if (message.Number == 2) rig.Client.Close();
            });
            var continued = rig.Client.Call(new EchoReq()).ContinueWith(_ => Thread.CurrentThread, TaskContinuationOptions.ExecuteSynchronously);
            for (uint number = 1; number <= 3; number++) rig.Client.Send(new Numbered { Number = number });
            var pending = rig.Client.Call(new EchoReq());
            Fails(Errors.OutcomeUnknown, () => rig.Run(pending));
            Equal((thread, "1,2", 2), (continued.Result, string.Join(",", seen), rig.Failures.RemoveAll(error => error is InvalidOperationException)));
            Equal("again", rig.Connect().Echo("again"));
        }

        public static void AnotherLibraryPlugsInAsACodec()
        {
            Rig rig = new Rig().Connect();
            var codec = new ForeignCodec();
            Equal("\n\u0002hi", rig.Run(rig.Client.Call(EchoReq.WireType.With(codec, codec), new Foreign { Wire = "\n\u0002hi" })).Wire);
            True(rig.Run(rig.Client.Call(DoubleReq.WireType.With(codec, codec), new Foreign { Wire = "{\"someNumber\":21}" })).Wire.Contains("42"), "JSON is doubled");
            Throws<ArgumentException>(() => Ready.WireType.With(codec));
            var ready = Ready.WireType.With(codec, message => message.Wire[1]);
            string? back = null;
            rig.Client.On(ready, (message, _) => back = message.Wire);
            rig.Client.Send(ready, new Foreign { Wire = "\b\u0005" });
            rig.Until(() => back == "\b\u0005");
        }

        private sealed class Store : ICredentialStore
        {
            private string? kept;

            public string? Load() => kept;

            public void Save(string? credential) => kept = credential;
        }

        /// <summary>Stands for a class of Google.Protobuf, which writes itself to an IBufferWriter.</summary>
        private sealed class Foreign
        {
            public string Wire = "";

            public void WriteTo(IBufferWriter<byte> output) => output.Advance(System.Text.Encoding.ASCII.GetBytes(Wire.AsSpan(), output.GetSpan(Wire.Length)));
        }

        private sealed class ForeignCodec : ICodec<Foreign>
        {
            public void Encode(Foreign message, ByteBuffer output) => message.WriteTo(output);

            public Foreign Decode(ReadOnlySpan<byte> body, Foreign? spare) => new Foreign { Wire = System.Text.Encoding.ASCII.GetString(body) };
        }
    }
}
