using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using Evenstep.Battles;
using Evenstep.Native;
using FightSim;
using static Evenstep.Tests.Check;
using Input = FightSim.Input;

namespace Evenstep.Tests
{
    internal static class PeerTests
    {
        private static readonly BattleOptions Local = new BattleOptions { Peers = true, Loopback = true };

        public static void GoCAndCSharpPlayDirectlyAndARelayOnlyPlayerThroughTurn()
        {
            var stage = new Stage();
            var start = new ProcessStartInfo(Path.Combine(Stage.Built, "peers"), "\"brawl 3 1\" 221 \"direct direct turn\"")
            {
                UseShellExecute = false, RedirectStandardOutput = true, Environment = { ["TCP"] = stage["TCP"] },
            };
            Process c = Process.Start(start)!;
            Runner.Defer(() => { if (!c.HasExited) c.Kill(); });
            var open = new Player(stage, "brawl 3 2", Local, PeerPath.Direct, PeerPath.Direct, PeerPath.Turn);
            var hidden = new Player(stage, "brawl 3 3", new BattleOptions { Kind = "brawl", Peers = true, Loopback = true, RelayOnly = true },
                PeerPath.Turn, PeerPath.Turn, PeerPath.Turn);
            string report = Finish(stage, "direct direct turn", open, hidden);
            stage.Until(() => c.HasExited);
            Equal((0, report), (c.ExitCode, c.StandardOutput.ReadLine()));
            open.Match!.Dispose();
            Equal("0 1 3", string.Join(" ", open.Match.Peers.Where(peer => peer.Sent > 0).Select(peer => peer.Place)));
        }

        public static void WithOneWhoHasNotAskedAllPlayThroughTheServer()
        {
            var stage = new Stage();
            Finish(stage, "", new Player(stage, "hasty 2 1", Local), new Player(stage, "hasty 2 2", default));
        }

        public static void MisuseHasAClearError()
        {
            using Simulation fight = Simulation.BuiltIn();
            var options = new ClientOptions("tcp://127.0.0.1:1", 1);
            using Client native = NativeClient.Create(options), managed = new Client(options);
            True(Throws<ArgumentException>(() => native.ListenForBattles(fight, BattleTests.Fight, new BattleOptions { RelayOnly = true })).Message.Contains("need Peers"), "it names the remedy");
            Throws<NotSupportedException>(() => managed.ListenForBattles(fight, BattleTests.Fight, Local));
        }

        /// <summary>Plays the match, and returns what the Go client says of it.</summary>
        private static string Finish(Stage stage, string pathsOfGo, params Player[] players)
        {
            // The match waits for the first frames, so a slow machine has time to connect.
            stage.Until(() => players.All(player => player.Match != null && player.IsOnItsPaths()));
            stage.Until(() => players.Count(player => player.Play()) == players.Length);
            stage.Until(() => players.All(player => player.Report != null));
            foreach (Player player in players)
            {
                (Outcome outcome, BattleStats stats) = (player.Match!.Outcome(), player.Match.Stats);
                Equal(player.Report, $"hash {stats.Hash:x16} after {stats.HashTicks} ticks, paths [{pathsOfGo}]");
                Equal((Ending.Finished, stats.Hash, 0ul, true, 0L), (outcome.Ending, outcome.Hash, stats.Resyncs, player.PlayedOnItsPaths, player.Garbage));
            }
            return players[0].Report!;
        }

        private sealed class Player
        {
            public Match<Arena, Input>? Match;
            public string? Report;
            public bool PlayedOnItsPaths;
            public long Garbage;
            private readonly PeerPath[] wanted;
            private readonly Input input = Game.NewInput();

            public Player(Stage stage, string lobby, BattleOptions options, params PeerPath[] wanted)
            {
                this.wanted = wanted;
                using Simulation fight = Simulation.BuiltIn();
                Client client = stage.Client();
                client.ListenForBattles(fight, BattleTests.Fight, options).Seated += match => Match = match;
                client.On(Raw.Notice, (notice, _) => Report = notice.ToString());
                stage.Run(client.Connect());
                client.Send(Raw.Lobby, new Raw(lobby));
            }

            public bool IsOnItsPaths()
            {
                ArraySegment<Peer> peers = Match!.Peers;
                bool all = peers.Count == wanted.Length;
                for (int i = 0; all && i < peers.Count; i++)
                {
                    True(peers[i].Path <= wanted[i], "a relay-only player has no direct path");
                    all = peers[i].Path == wanted[i] && peers[i].Rtt > TimeSpan.Zero && peers[i].ConnectTime > TimeSpan.Zero;
                }
                return all;
            }

            public bool Play()
            {
                Frame<Arena> frame = Match!.Frame();
                input.Stick = (byte)(1 + frame.Tick % 31);
                Match.SetHeld(input);
                long before = GC.GetAllocatedBytesForCurrentThread();
                PlayedOnItsPaths |= IsOnItsPaths() && frame.Phase == BattlePhase.Playing;
                Garbage += GC.GetAllocatedBytesForCurrentThread() - before;
                return frame.Phase == BattlePhase.Over;
            }
        }
    }
}
