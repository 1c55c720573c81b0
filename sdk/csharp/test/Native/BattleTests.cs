using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Evenstep.Battles;
using Evenstep.Worlds;
using FightSim;
using static Evenstep.Tests.Check;
using Duel = Evenstep.Battles.Match<FightSim.Arena, FightSim.Input>;
using Input = FightSim.Input;

namespace Evenstep.Tests
{
    internal static class BattleTests
    {
        private const ushort Attack = 1, Dodge = 4;

        public static readonly Readers<Arena, Input> Fight = new(Game.Layout, Game.NewState, Game.DecodeState, Game.InputSize, Game.EncodeInput);

        public static void ASmootherFadesAJumpAndShowsALargeOne()
        {
            var smoother = new Smoother(halfLife: 0.5, snap: 4);
            smoother.Correct(3, 1);
            Equal((2.0, 1.0), (smoother.Offset(0), smoother.Offset(0.5)));
            smoother.Correct(4, 0);
            Equal(0, smoother.Offset(0));
            Throws<ArgumentOutOfRangeException>(() => new Smoother(0));
        }

        public static void MisuseHasAClearError()
        {
            using Simulation simulation = Simulation.BuiltIn();
            var stale = new Readers<Arena, Input>(1, Game.NewState, Game.DecodeState, Game.InputSize, Game.EncodeInput);
            True(Throws<ArgumentException>(() => simulation.Offline(stale, new Setup(1, 1))).Message.Contains("evenstep build --cs-out"), "it names the remedy");
            Throws<ArgumentException>(() => simulation.Offline(Fight, default));
            Throws<FormatException>(() => Simulation.Load(new byte[] { 1, 2, 3 }));
            Throws<InvalidOperationException>(() => new Stage().Connected().ListenForBattles(simulation, Fight));
            Duel match = simulation.Offline(Fight, new Setup(1, 1));
            Throws<InvalidOperationException>(() => match.Outcome());
            match.Dispose();
            Throws<ObjectDisposedException>(() => match.Frame());
        }

        public static void AMatchThatLosesItsSessionCancelsItsPredictionsAndEndsItsCommands()
        {
            using Simulation simulation = Simulation.BuiltIn();
            using Duel match = simulation.Offline(Fight, new Setup(5, 1), tickRate: 120);
            BattleEvent Told(ulong tick, EventStatus status, Proto.ByteBuffer into)
            {
                using var pins = new Native.Pins();
                var data = new Native.Abi.Bytes { Data = pins.Of(new[] { (byte)tick }), Size = 1 };
                return new BattleEvent(new Native.Abi.SimEvent { Tick = tick, Status = (byte)status, Data = data }, into);
            }
            while (match.Frame().Phase != BattlePhase.Playing) System.Threading.Thread.Sleep(4);
            ulong ran = match.Command(Attack).Id;
            while (!match.Frame().Notices.Any(notice => notice.Id == ran)) System.Threading.Thread.Sleep(4);
            // Offline nothing stays predicted, so these stand in for two frames of a network's.
            var (unsettled, bytes) = (match.Frame().Unsettled, new Proto.ByteBuffer());
            unsettled.Hear(new[] { Told(7, EventStatus.Predicted, bytes), Told(8, EventStatus.Predicted, bytes) }, Array.Empty<Notice>());
            bytes.Clear();
            unsettled.Hear(new[] { Told(7, EventStatus.Confirmed, bytes), Told(9, EventStatus.Predicted, bytes) }, Array.Empty<Notice>());
            ulong waiting = match.Command(Dodge).Id;

            match.Orphan(Errors.Kicked.New());
            Native.Library.ReleaseAll(); // as a session that closes takes its battles along
            Frame<Arena> last = match.Frame();
            Equal("8 Cancelled 08, 9 Cancelled 09", string.Join(", ", last.Events.Select(e => $"{e.Id.Tick} {e.Status} {Hex(e.Data)}")));
            Equal((waiting, Dodge, Fate.Ended), last.Notices.Select(notice => (notice.Id, notice.Kind, notice.Fate)).Single());
            Equal((0, 0), (match.Frame().Events.Count, match.Frame().Notices.Count));
        }

        public static void OfflineACompiledModulePlaysAsTheBuiltInGameDoes()
        {
            string Play(Simulation simulation)
            {
                using Duel match = simulation.Offline(Fight, new Setup(5, 1), tickRate: 120);
                simulation.Dispose();
                var (events, story) = (new Events(), new List<string>());
                for (; story.Count < 4; System.Threading.Thread.Sleep(4))
                {
                    foreach (BattleEvent e in match.Frame().Events.Where(e => e.Status == EventStatus.Confirmed))
                        story.Add($"{e.Id.Tick} {events.Decode(e.Kind, e.Data)} {Hex(e.Data)}");
                }
                Equal((2, 0, true), (match.Frame().Current.Fighters.Count, match.Place, match.Seat == null));
                Receipt first = match.Command(Attack);
                Equal((true, Refusal.Excluded), (first.Accepted, match.Command(Dodge).Refusal));
                return string.Join(", ", story.Take(4));
            }
            Equal(Play(Simulation.BuiltIn()), Play(Simulation.LoadAsync(Module("fight")).Result));
        }

        public static void APlayerAHotUpdatedOneAndASpectatorAgreeWithGoWithoutGarbage()
        {
            var stage = new Stage();
            using Simulation builtIn = Simulation.BuiltIn(), older = Simulation.Load(Module("older"), interpret: true);
            Player me = new Player(stage.Client(), builtIn, new BattleOptions { MinDelay = -1 }), spectator = new Player(stage.Client(), builtIn, default);
            var ann = new Player(stage.Client(options => options.Token = "ann"), older, new BattleOptions { HotUpdate = true, Interpret = true });
            stage.Run(ann.Client.Connect());
            Challenge(stage, me);
            stage.Run(spectator.Client.Connect());
            Seat stand = stage.Run(spectator.Client.Join("town"));
            // The server may not have noted the match yet.
            stage.Until(() => Accepts(stage, stand, new Raw()));
            stage.Until(() => spectator.Match != null && ann.Match != null);

            long garbage = 0, frames = 0;
            stage.Until(() =>
            {
                bool warm = me.Match!.Stats.Confirmed > 60 && me.Notices > 0;
                long before = GC.GetAllocatedBytesForCurrentThread();
                me.Client.Poll();
                bool over = me.Play();
                if (warm && !over) (garbage, frames) = (garbage + GC.GetAllocatedBytesForCurrentThread() - before, frames + 1);
                return over & ann.Play() & spectator.Play();
            });
            Equal((0L, true), (garbage, frames > 0), $"bytes in {frames} frames");
            string hash = stage.ReadLine();
            foreach (Player player in new[] { me, ann, spectator })
            {
                (Outcome outcome, BattleStats stats) = (player.Match!.Outcome(), player.Match.Stats);
                Equal((hash, outcome.Hash, 0ul), ($"hash {stats.Hash:x16} after {stats.HashTicks} ticks", stats.Hash, stats.Resyncs));
                Equal((Ending.Finished, true), (outcome.Ending, new Events().Decode(outcome.Result.Kind, outcome.Result.Data) == EventKind.Result));
                Equal((0, player.Commands), (player.Predicted.Count, player.Notices), "open predictions, and notices");
            }
            Equal((0, 2, -1, 0), (me.Match!.Place, ann.Match!.Place, spectator.Match!.Place, spectator.Commands));
            True(me.Corrections > 0 && me.Hits > 0 && me.Match.Stats.CommandsRun > 0, $"{me.Corrections} corrections and {me.Hits} hits");
        }

        public static void AnotherBuildIsRefusedAndAClosedSessionEndsItsMatch()
        {
            var stage = new Stage();
            using Simulation builtIn = Simulation.BuiltIn(), older = Simulation.Load(Module("older"), interpret: true);
            Player me = new Player(stage.Client(), builtIn, default), ann = new Player(stage.Client(options => options.Token = "ann"), builtIn, default);
            EvenstepException? refusal = null;
            ann.Listener.Failed += error => refusal = error;
            stage.Run(ann.Client.Connect());
            Challenge(stage, me);
            stage.Until(() => ann.Match != null);
            ann.Client.Close(keepSeats: true);
            ann.Listener.Simulation = older;
            stage.Run(ann.Client.Connect());
            stage.Until(() => refusal != null);
            Equal(Errors.WrongBuild.Key, refusal!.Key);
            me.Match!.Frame();
            me.Client.Close();
            Equal((BattlePhase.Over, Refusal.NotPlaying, 3), (me.Match.Frame().Phase, me.Match.Command(Attack).Refusal, me.Match.Frame().Current.Fighters.Count));
            Fails(Errors.LoggedOut, () => me.Match.Outcome());
        }

        private static byte[] Module(string name) => File.ReadAllBytes(Path.Combine(Stage.Built, name + ".wasm"));

        /// <summary>Walks through the door to the server's Go client.</summary>
        private static void Challenge(Stage stage, Player me)
        {
            using World<Raw> world = me.Client.WatchWorld(new Raw());
            stage.Run(me.Client.Connect());
            Seat seat = stage.Run(me.Client.Join("town"));
            stage.Until(() => world.Entities.Count == 2 && world.Map != null);
            Entity<Raw> rival = world.Entities.Single(e => !e.IsSelf);
            var target = new Raw("\b");
            target.Bytes.Varint(rival.Id);
            stage.Until(() => world.Self!.Pose.Point.Distance(rival.Pose.Point) < 2 ? Accepts(stage, seat, target) : !world.Self.Pose.Moving && !world.WalkTo(rival.Pose.Point));
            stage.Until(() => me.Match != null);
        }

        private static bool Accepts(Stage stage, Seat seat, Raw target)
        {
            try { return stage.Run(seat.Call(Raw.Start, target)) != null; }
            catch (EvenstepException error) when (error.Key == "fight.too_far") { return false; }
        }

        private sealed class Player
        {
            public readonly Client Client;
            public readonly BattleListener<Arena, Input> Listener;
            public readonly HashSet<EventId> Predicted = new HashSet<EventId>(1024);
            public Duel? Match;
            public int Commands, Notices, Corrections, Hits;
            private readonly Events events = new Events();
            private readonly Input input = Game.NewInput();
            private readonly Smoother smoother = new Smoother();

            public Player(Client client, Simulation simulation, BattleOptions options)
            {
                (Client, Listener) = (client, client.ListenForBattles(simulation, Fight, options));
                Listener.Seated += match => Match = match;
            }

            /// <summary>Does what a game does in a frame, and reports whether the match is over.</summary>
            public bool Play()
            {
                Frame<Arena> frame = Match!.Frame();
                foreach (BattleEvent e in frame.Events)
                {
                    bool known = e.Status == EventStatus.Predicted ? Predicted.Add(e.Id) : Predicted.Remove(e.Id);
                    True(known || e.Status == EventStatus.Confirmed, "an event is predicted once, and before it is cancelled");
                    if (events.Decode(e.Kind, e.Data) == EventKind.Hit && e.Status == EventStatus.Confirmed) Hits++;
                }
                Notices += frame.Notices.Count;
                if (frame.Mispredicted is Arena shown)
                {
                    True(shown.Tick == frame.Corrected!.Tick, "a correction is of one tick");
                    smoother.Correct(shown.Fighters[1].Position.X.Value, frame.Corrected.Fighters[1].Position.X.Value);
                    Corrections++;
                }
                True(frame.Blend >= 0 && frame.Blend <= 1 && frame.Current.Tick - frame.Previous.Tick <= 1, "the states are neighbours");
                input.Stick = (byte)(1 + frame.Tick % 32);
                Match.SetHeld(input);
                if (frame.Tick > 5 * (ulong)Commands && frame.Tick < 180 && Match.Command(Attack).Accepted) Commands++;
                return frame.Phase == BattlePhase.Over;
            }
        }
    }
}
