using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Native;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class SessionTests
    {
        public static void EveryTransportCarriesASealedCall()
        {
            var stage = new Stage();
            var native = new NativeOptions { ServerKey = Unhex(stage["SERVER_KEY"]), TlsRoots = stage["ROOTS"] };
            foreach (string url in new[] { "tcp", "tls", "ws", "wss" }.Select(s => $"{s}://{stage["TCP"]}").Append($"kcp://{stage["KCP"]}").Append($"quic://{stage["QUIC"]}"))
            {
                Client client = stage.Connected(native: native, url: url);
                Equal(("客满", "", "7"), (stage.Run(client.Call(Raw.Secret, new Raw("客满"))).ToString(), stage.Echo(client, ""), stage.Echo(client, "version")), url);
                Equal((7u, true, 3L), (client.ServerVersion, client.UserId != "", client.NativeStats().Sent));
                True(Math.Abs((client.ServerTime - DateTime.UtcNow).TotalSeconds) < 30, "the server's time is known");
            }
            Client plain = stage.Connected();
            Fails(Errors.SealingRequired, () => stage.Run(plain.Call(Raw.Secret, new Raw())));
        }

        public static void ErrorsAreThoseOfAManagedSession()
        {
            var stage = new Stage();
            Client client = stage.Connected();
            var poor = Throws<EvenstepException>(() => stage.Echo(client, "refuse"));
            Equal(("test.poor", "5", "3", ErrorType.Logic), (poor.Key, poor.Args["need"], poor.Args["have"], poor.Type));
            Fails(Errors.TooLarge, () => client.Send(Raw.Realtime, new Raw(new string('a', 100_000))));
            uint refused = 0;
            client.Refused += (error, id, _) => refused = error.Is(Errors.UnknownMessage) ? id : 1;
            client.Send(Raw.Notify(0x09007703, MessageClass.Control), new Raw());
            stage.Until(() => refused == 0x09007703);

            client.Call(Raw.Echo, new Raw("kick"));
            stage.Until(() => client.State == ClientState.Closed);
            True(client.Reason!.Is(Errors.Kicked), $"{client.Reason} is a kick");
            Fails(Errors.NoSession, () => client.Send(Raw.Control, new Raw()));
            Fails(Errors.AuthFailed, () => stage.Connected(options => options.Token = "forged"));

            Client waiting = stage.Connected();
            var cancel = new CancellationTokenSource();
            Task hung = waiting.Call(Raw.Echo, new Raw("hang"), cancel.Token);
            cancel.Cancel();
            Fails(Errors.OutcomeUnknown, () => stage.Run(hung));
        }

        public static void AProviderThatFailsIsAskedAgain()
        {
            var stage = new Stage();
            int asked = 0;
            Client client = stage.Connected(options => options.RefreshToken = () => Task.FromResult(++asked == 1 ? null! : "ann"));
            Equal(("ann", 2), (client.UserId, asked));
        }

        public static void SeatsAndViewsOutlastACloseThatKeepsThem()
        {
            var stage = new Stage();
            Client ann = stage.Connected(), bob = stage.Connected();
            var story = new List<string>();
            ann.StateChanged += (state, _) => story.Add($"{state} with {ann.Seats.Count}");
            ann.On(Raw.Control, (said, from) => story.Add($"{said} in {from!.Kind}"));
            Seat seat = stage.Run(ann.CreateRoom("hall", roomArgs: RoomArgs.Of(Raw.Control, new Raw("hi ")), joinArgs: RoomArgs.Of(Raw.Control, new Raw("ann"))));
            stage.Until(() => seat.View(Raw.Board)?.ToString().EndsWith("hi ann") == true);
            Equal("a hall", stage.Run(bob.ListRooms("hall")).Single().Label);
            Fails(Errors.NoRoom, () => stage.Run(bob.Join("nowhere")));

            string user = ann.UserId, board = "";
            ann.Close(keepSeats: true);
            stage.Run(ann.Connect());
            bob.On(Raw.Board, (view, _) => board = view.ToString());
            Seat other = stage.Run(bob.JoinRoom(seat.RoomId, RoomArgs.Of(Raw.Control, new Raw("bob"))));
            other.Send(Raw.Control, new Raw("hello"));
            stage.Until(() => story.Count == 4 && board.EndsWith("hi bob"));
            Equal((user, "Closed with 0, Connecting with 0, Connected with 1, hello in hall"), (ann.UserId, string.Join(", ", story)));
            stage.Run(other.Leave());
            Fails(Errors.NoSeat, () => other.Send(Raw.Control, new Raw()));

            ann.Close();
            stage.Until(() =>
            {
                // Listing is limited to five a second.
                stage.Run(Task.Delay(250));
                return stage.Run(bob.ListRooms("hall")).Sum(room => room.Members) == 0;
            });
        }

        public static void AnUploadComesBackAfterAPrefix()
        {
            var stage = new Stage();
            Client client = stage.Connected();
            var (content, part) = (new byte[700_000], new MemoryStream());
            new Random(1).NextBytes(content);
            part.Write(content, 0, 100_000);
            part.Position = 0;
            (Task? copied, string told, long progress) = (null, "", 0);
            client.OnBulk(Raw.File, (name, download) => copied = $"{name} {download.Size}" == "big 700000" ? download.CopyTo(part, part) : throw Errors.TooLarge.New());
            client.On(Raw.Notice, (result, _) => told = result.ToString());
            stage.Run(client.Transfer(Raw.File, new Raw("big"), new MemoryStream(content), progress: received => progress = received));
            stage.Until(() => told != "");
            stage.Run(copied!);
            Equal(("<nil>", true, true), (told, progress > 0, content.SequenceEqual(part.ToArray())));
            stage.Run(client.Transfer(Raw.File, new Raw("unwanted"), new MemoryStream(content, 0, 10)));
            stage.Until(() => told.Contains("transfer_cancelled"));
        }

        public static void FourClassesFlowBesideTheLaneWithoutGarbage()
        {
            var stage = new Stage();
            Client client = stage.Connected();
            var (body, types) = (new Raw(new string('a', 300)), new[] { Raw.Control, Raw.Notice, Raw.Soft, Raw.Realtime });
            var (heard, sent) = (new int[types.Length], 0);
            foreach (int i in Enumerable.Range(0, types.Length)) client.On(types[i], (_, _) => heard[i]++);
            stage.Until(() => client.Quality.Lane);
            Func<bool> answered = () => heard[0] == sent && heard[1] == sent && client.ServerTime.Year > 2000 && client.Quality.Loss <= 1;
            long Play(int frames)
            {
                long before = GC.GetAllocatedBytesForCurrentThread();
                for (int end = sent + frames; sent < end || heard[2] == 0 || heard[3] == 0; stage.Until(answered))
                {
                    foreach (var type in types) client.Send(type, body);
                    sent++;
                }
                return GC.GetAllocatedBytesForCurrentThread() - before;
            }
            True(Play(10) > 0, "the meter sees buffers grow");
            (heard[2], heard[3]) = (0, 0);
            Equal(0, Play(100));
        }
    }
}
