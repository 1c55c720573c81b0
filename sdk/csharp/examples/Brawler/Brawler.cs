// Walks the world of `evenstep demo` to another hero, and fights a duel.
// docs/csharp.md says how to build it.
using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Evenstep;
using Evenstep.Battles;
using Evenstep.Native;
using Evenstep.Worlds;
using EvenstepDemo;
using FightSim;

internal sealed class Brawler
{
    // As in examples/demo/fight/input.go.
    private const ushort Attack = 1;
    private const int Directions = 32;

    private readonly Client client;
    private readonly World<Being> world;
    private Match<Arena, Input>? match;

    private Brawler(Client client, Simulation simulation)
    {
        this.client = client;
        client.StateChanged += (state, reason) => Console.WriteLine($"{state} {reason?.Key}");
        world = client.WatchWorld(() => new Being());
        var readers = new Readers<Arena, Input>(Game.Layout, Game.NewState, Game.DecodeState, Game.InputSize, Game.EncodeInput);
        client.ListenForBattles(simulation, readers, new BattleOptions { HotUpdate = true }).Seated += seated => match = seated;
    }

    private static int Main(string[] args)
    {
        if (args.Length < 1 || args.Length > 2)
        {
            Console.Error.WriteLine("usage: Brawler tcp://127.0.0.1:7470 [RIVAL'S NAME]");
            return 2;
        }
        try
        {
            using Simulation simulation = Simulation.BuiltIn();
            using Client client = NativeClient.Create(new ClientOptions(args[0], Schema.Version));
            new Brawler(client, simulation).Play(args.Length > 1 ? args[1] : null);
            return 0;
        }
        catch (Exception error)
        {
            Console.Error.WriteLine(error.Message);
            return 1;
        }
    }

    private void Play(string? rivalName)
    {
        Finish(client.Connect());
        Finish(client.Join("town", RoomArgs.Of(new TownJoin { Name = "C# brawler" })));
        Until(() => world.Self != null && world.Map != null);
        Stroll();
        while (match == null) Challenge(rivalName);
        using (match) Fight(match);
    }

    private void Stroll()
    {
        WorldPoint from = world.Self!.Pose.Point, goal = from;
        for (int turn = 0; turn < 16; turn++)
        {
            goal = new WorldPoint(from.X + 3 * Math.Cos(turn), from.Y + 3 * Math.Sin(turn));
            if (world.WalkTo(goal)) break;
        }
        // The server may stop a walk, as after a stall.
        while (world.Self!.Pose.Point.Distance(goal) > 0.5 && world.WalkTo(goal)) Until(() => world.Self!.Pose.Point.Distance(goal) < 0.5, seconds: 1);
        Console.WriteLine($"walked {world.Self!.Pose.Point.Distance(from):0} cells, and sees {world.Entities.Count} entities");
    }

    /// <summary>Takes one step towards a duel with the nearest hero who is free.</summary>
    private void Challenge(string? name)
    {
        WorldPoint here = world.Self?.Pose.Point ?? default;
        Entity<Being>? rival = world.Entities
            .Where(e => !e.IsSelf && !e.Busy && e.State.Kind == EvenstepDemo.Kind.Hero && (name == null || e.State.Name == name))
            .OrderBy(e => e.Pose.Point.Distance(here)).FirstOrDefault();
        double patience = 0.5;
        if (rival != null && rival.Pose.Point.Distance(here) > 5) world.WalkTo(rival.Pose.Point);
        else if (rival != null)
        {
            try { patience = Finish(world.Seat!.Call(new FightStartReq { Target = rival.Id })).TimeoutMs / 1000.0; }
            catch (EvenstepException error) { Console.WriteLine($"refused: {error.Message}"); }
        }
        Until(() => match != null, patience);
    }

    private void Fight(Match<Arena, Input> duel)
    {
        var (events, input) = (new Events(), Game.NewInput());
        ulong nextBlow = 0, second = 0, hits = 0;
        for (; ; Pause())
        {
            Frame<Arena> frame = duel.Frame();
            foreach (BattleEvent news in frame.Events)
            {
                if (news.Status == EventStatus.Confirmed && events.Decode(news.Kind, news.Data) == EventKind.Hit && events.Hit.Attacker == duel.Place) hits++;
            }
            if (frame.Phase == BattlePhase.Over) break;
            if (frame.Phase != BattlePhase.Playing) continue;
            Fighter me = frame.Current.Fighters[duel.Place], foe = frame.Current.Fighters[1 - duel.Place];
            double x = foe.Position.X.Value - me.Position.X.Value, y = foe.Position.Y.Value - me.Position.Y.Value;
            input.Stick = (byte)(1 + ((int)Math.Round(Math.Atan2(y, x) / (2 * Math.PI) * Directions) + Directions) % Directions);
            duel.SetHeld(input);
            if (x * x + y * y < 2.5 && frame.Tick >= nextBlow && duel.Command(Attack).Accepted) nextBlow = frame.Tick + 3;
            if (frame.Tick / (ulong)duel.TickRate > second) Console.WriteLine($"second {++second}: {hits} hits, health {me.Health} to {foe.Health}");
        }
        Outcome outcome = duel.Outcome();
        BattleStats stats = duel.Stats;
        if (outcome.Ending != Ending.Finished) throw new InvalidOperationException($"The duel is {outcome.Ending}.");
        events.Decode(outcome.Result.Kind, outcome.Result.Data);
        Console.WriteLine($"winner {events.Result.Winner}, hits {hits}, rollbacks {stats.Rollbacks}, commands {stats.CommandsRun}, resyncs {stats.Resyncs}");
        Console.WriteLine($"hash {stats.Hash:x16} after {stats.HashTicks} ticks");
    }

    /// <summary>Stands for a frame of a game.</summary>
    private void Pause()
    {
        Thread.Sleep(16);
        client.Poll();
        if (client.State == ClientState.Closed) throw client.Reason!;
    }

    private void Until(Func<bool> done, double seconds = double.PositiveInfinity)
    {
        for (var watch = Stopwatch.StartNew(); !done() && watch.Elapsed.TotalSeconds < seconds;) Pause();
    }

    private void Finish(Task task)
    {
        Until(() => task.IsCompleted);
        task.GetAwaiter().GetResult();
    }

    private T Finish<T>(Task<T> task)
    {
        Finish((Task)task);
        return task.Result;
    }
}
