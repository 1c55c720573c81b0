using System;
using System.Collections.Concurrent;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using Evenstep;
using Evenstep.Battles;
using Evenstep.Native;
using Evenstep.Worlds;
using FightSim;

namespace Conformance
{
    /// <summary>The conformance suite's driver for the C# client. Its argument is "managed" or "native".</summary>
    internal sealed class Driver : ICredentialStore
    {
        private static readonly TextWriter Output = new StreamWriter(Console.OpenStandardOutput()) { AutoFlush = true, NewLine = "\n" };

        private readonly Client client;
        private readonly World<Actor> world;
        private Seat? seat;
        private Match<Arena, Input>? match;
        private bool playing;

        private Driver(bool native, string url, string token, uint version)
        {
            var options = new ClientOptions(url, version) { Token = token == "" ? null : token, Credentials = this };
            client = native ? NativeClient.Create(options) : new Client(options);
            client.StateChanged += (state, reason) =>
            {
                if (state == ClientState.Connected) Report("connected", client.UserId);
                if (state == ClientState.Resuming) Report("resuming", reason);
                if (state == ClientState.Closed) Report("closed", reason);
            };
            client.Retrying += (reason, delay) => Report("retry", reason, (long)delay.TotalMilliseconds);
            client.Resynced += () => Report("resync");
            client.Refused += (error, id, _) => Report("refused", id, error);
            client.Failed += Fault;
            client.Joined += joined => Report("joined", (seat = joined).RoomId, joined.Kind, joined.InviteCode);
            client.Left += (left, reason) => Report("left", left.RoomId, reason);
            client.On(Note.WireType, (m, from) => Report("note", from?.RoomId, m.Key, m.N, m.Text));
            client.On(Pose.WireType, (m, from) => Report("pose", from?.RoomId, m.Key, m.N, m.Text));
            client.On(Flag.WireType, (m, from) => Report("flag", from?.RoomId, m.Key, m.N, m.Text));
            client.On(News.WireType, (m, from) => Report("news", from?.RoomId, m.Key, m.N, m.Text));
            client.On(Board.WireType, (m, from) => Report("board", from.RoomId, m.Key, m.N, m.Text));
            client.OnBulk(Parcel.WireType, async (parcel, download) => Report("download", parcel.Text, Encoding.UTF8.GetString(await download.ReadAll())));

            world = client.WatchWorld(() => new Actor());
            world.Arrived += _ => Report("world", world.Self?.Id);
            world.Entered += entity => Report("enter", entity.Id, entity.State.Text);
            world.Changed += (entity, _) => Report("change", entity.Id, entity.State.Text);
            world.Left += entity => Report("gone", entity.Id);
            world.Displaced += _ => Report("displaced");

            if (native)
            {
                var readers = new Readers<Arena, Input>(Game.Layout, Game.NewState, Game.DecodeState, Game.InputSize, Game.EncodeInput);
                var battles = client.ListenForBattles(Simulation.BuiltIn(), readers);
                battles.Seated += seated => match = seated;
                battles.Failed += Fault;
            }
            _ = client.Connect(); // StateChanged tells how it went
        }

        public string? Load() => null;

        public void Save(string? credential) => Report("credential", credential);

        private static void Main(string[] arguments)
        {
            CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
            var orders = new BlockingCollection<string[]>();
            new Thread(() =>
            {
                var input = new StreamReader(Console.OpenStandardInput());
                while (input.ReadLine() is string line) orders.Add(line.Split('\t'));
                Environment.Exit(0);
            }) { IsBackground = true }.Start();

            string[] first = orders.Take();
            for (var driver = new Driver(arguments[0] == "native", first[1], first[2], uint.Parse(first[3])); ; driver.Frame())
            {
                if (orders.TryTake(out string[]? words, 10)) driver.Obey(words[0], words.Skip(1).ToArray());
            }
        }

        private static string Word(object? value) => value is EvenstepException error
            ? $"{error.Code}\t{error.Key}\t{string.Join(",", error.Args.OrderBy(a => a.Key, StringComparer.Ordinal).Select(a => $"{a.Key}={a.Value}"))}"
            : $"{value}";

        private static void Report(params object?[] values) => Output.WriteLine(string.Join("\t", values.Select(Word)));

        private static void Fault(Exception error) => Report("fault", error.ToString().Replace('\n', ' '));

        /// <summary>Reports how an order ends, without holding up the next.</summary>
        private static async void Start<T>(string order, T task, Func<T, object[]>? values = null) where T : Task
        {
            try
            {
                await task;
                Report(new object[] { order, "ok" }.Concat(values?.Invoke(task) ?? Array.Empty<object>()).ToArray());
            }
            catch (EvenstepException error) { Report(order, "error", error); }
        }

        private void Obey(string order, string[] a)
        {
            uint Whole(int i) => uint.Parse(a[i]);
            object[] Room(Task<Seat> taken) => new object[] { taken.Result.RoomId };
            void Send<T>(INotify<T> message) where T : class
            {
                if (a[0] == "seat") seat!.Send(message);
                else client.Send(message);
            }

            switch (order)
            {
                case "close": client.Close(); break;
                case "time": Report("time", (client.ServerTime - DateTime.UnixEpoch).Ticks / 10); break;
                case "send" when a[1] == "note": Send(new Note { Key = Whole(2), N = Whole(3), Text = a[4] }); break;
                case "send" when a[1] == "pose": Send(new Pose { Key = Whole(2), N = Whole(3), Text = a[4] }); break;
                case "send" when a[1] == "flag": Send(new Flag { Key = Whole(2), N = Whole(3), Text = a[4] }); break;
                case "send" when a[1] == "news": Send(new News { Key = Whole(2), N = Whole(3), Text = a[4] }); break;
                case "call":
                    var request = new EchoReq { Key = Whole(1), N = Whole(2), Text = a[3] };
                    var options = new CallOptions { Timeout = TimeSpan.FromMilliseconds(Whole(4)) };
                    Task<EchoRsp> call = a[0] == "seat" ? seat!.Call(request, default, options) : client.Call(request, default, options);
                    Start(order, call, done => new object[] { done.Result.Key, done.Result.N, done.Result.Text });
                    break;
                case "join": Start(order, client.Join(a[0]), Room); break;
                case "invite": Start(order, client.JoinInvite(a[0]), Room); break;
                case "create": Start(order, client.CreateRoom(a[0], isPrivate: true), Room); break;
                case "list": Start(order, client.ListRooms(a[0]), done => done.Result.SelectMany(r => new object[] { r.Id, r.Members, r.Capacity }).ToArray()); break;
                case "leave": Start(order, seat!.Leave()); break;
                case "view":
                    Board board = seat!.View(Board.WireType)!;
                    Report("view", seat.RoomId, board.Key, board.N, board.Text);
                    break;
                case "upload": Start(order, client.Transfer(new Parcel { Text = a[0] }, new MemoryStream(Encoding.UTF8.GetBytes(a[1])))); break;
                case "walk":
                    if (!world.WalkTo(new WorldPoint(double.Parse(a[0]), double.Parse(a[1])))) Report("fault", "there is no way");
                    break;
                case "where":
                    WorldPoint at = world.Entities.Find(Whole(0))!.Pose.Point;
                    Report("where", at.X, at.Y);
                    break;
                case "hold": match?.SetHeld(new Input { Stick = (byte)Whole(0) }); break;
                case "command": match?.Command((ushort)Whole(0)); break;
                default: Report("fault", "unknown order", order); break;
            }
        }

        private void Frame()
        {
            client.Poll();
            if (match == null) return;
            BattlePhase phase = match.Frame().Phase;
            if (phase == BattlePhase.Playing && !playing) Report("playing", match.Place);
            playing |= phase == BattlePhase.Playing;
            if (phase != BattlePhase.Over) return;
            Report("outcome", match.Outcome().Ticks, match.Outcome().Hash, match.Stats.Hash, match.Stats.CommandsRun);
            match.Dispose();
            (match, playing) = (null, false);
        }
    }
}
