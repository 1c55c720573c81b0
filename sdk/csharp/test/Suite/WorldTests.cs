using System;
using System.Collections.Generic;
using System.Linq;
using Evenstep.Worlds;
using Tsfixture;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class WorldTests
    {
        private static readonly WorldPoint Start = new WorldPoint(6.5, 6.5), Beyond = new WorldPoint(13.5, 6.5);

        public static void OrdersNeedAWorldAndFiniteNumbers()
        {
            var server = new Puppet();
            var world = server.World;
            server.Welcome(Puppet.Meadow);
            True(!world.WalkTo(Start) && !world.Stop() && !world.Face(1) && !world.Steer(1, 0) && !world.Place(default), "no order is taken before the first update");
            True(world.Seat == null && world.Map == null && world.Self == null, "nothing is shown before the first update");
            server.Spawn();
            Throws<ArgumentException>(() => world.WalkTo(new WorldPoint(double.NaN, 1)));
            Throws<ArgumentException>(() => world.Walk(new[] { new WorldPoint(1, 1, double.PositiveInfinity) }));
            Throws<ArgumentException>(() => world.Steer(0, double.NaN));
            Throws<ArgumentException>(() => world.Place(new WorldPose(Start, double.NaN)));
            True(!world.WalkTo(new WorldPoint(1e300, -1e300)) && !world.Walk(Enumerable.Repeat(Start, 64).ToList()), "a far goal and 64 points are refused");
            Equal(0, server.Moves);
            True(world.Walk(Enumerable.Repeat(Start, 63).ToList()), "63 points are taken");
        }

        public static void AStateIsOneObjectAndBeforeIsBorrowed()
        {
            var server = new Puppet().Arrive();
            Creature state = server.World.Self!.State;
            var log = new List<string>();
            server.World.Changed += (entity, before) => log.Add($"{before.Name} {before.Health} {entity.State.Health} {before == state} {entity.Busy}");
            server.Begin().Change(Puppet.Own, Puppet.State, new Creature { Health = 99 }, field: 2).Deliver();
            server.Begin().Change(Puppet.Own, Puppet.State, new Creature { Health = 99 }, field: 2).Deliver();
            server.Begin().Change(Puppet.Own, Puppet.Busy).Deliver();
            server.Begin().Change(Puppet.Own, Puppet.State, new Creature(), field: 2).Deliver();
            Equal("ann 100 99 False False|ann 99 99 True True|ann 99 0 False False", string.Join("|", log));
            True(state == server.World.Self.State && state.Name == "ann", "the state is the same object, and keeps its other fields");
        }

        public static void AListenerMayThrowOrCloseAndEveryEntityStillLeavesOnce()
        {
            var server = new Puppet().Arrive();
            var log = new List<string>();
            server.World.Entered += _ => throw new InvalidOperationException();
            server.World.Entered += entity =>
            {
                log.Add($"+{entity.Id} of {server.World.Entities.Count}");
                server.Client.Close();
            };
            server.World.Left += entity => log.Add($"-{entity.Id} at {entity.Pose.Point.X}");
            server.Begin().Change(9, Puppet.Enter, new Creature()).Change(5, Puppet.Enter, new Creature(), x: 128).Deliver();
            Equal("+9 of 3|+5 of 0|-1 at 6.5|-5 at 2|-9 at 1", string.Join("|", log));
            Equal(2, server.Failures.Count);
            True(server.World.Seat == null, "the player is in no world");
        }

        public static void ABadUpdateChangesNothingAndABadStateIsEmpty()
        {
            var server = new Puppet().Arrive();
            server.Begin().Change(Puppet.Own, Puppet.State, new Creature { Health = 1 }, field: 2).Change(7, Puppet.Leg).Deliver();
            server.Frame();
            Equal((100u, 1L, 1), (server.World.Self!.State.Health, server.Acknowledged, server.Failures.Count));
            server.Begin().Change(Puppet.Own, Puppet.State).Raw(new byte[] { 3, 0, 0x0A, 0x7F }).Deliver();
            server.Frame();
            Equal(("", 3L, 2), (server.World.Self.State.Name, server.Acknowledged, server.Failures.Count));
        }

        public static void MangledUpdatesAreRefusedOrHarmless()
        {
            var random = new Random(1);
            int refused = 0;
            for (int round = 0; round < 3000; round++)
            {
                var server = new Puppet().Arrive();
                for (int i = 0; i < 4; i++)
                {
                    server.Begin();
                    for (int changes = random.Next(4); changes > 0; changes--)
                    {
                        int flags = random.Next(2) == 0 ? Puppet.Enter : random.Next(64);
                        server.Change((ulong)random.Next(1, 4), flags, (flags & Puppet.State) != 0 ? new Creature { Gold = 1 } : null, random.Next(2), sample: random.Next(2) == 0);
                    }
                    server.Raw(Enumerable.Range(0, random.Next(2) * random.Next(9)).Select(_ => (byte)random.Next(16)).ToArray()).Deliver();
                    server.Frame();
                    foreach (var entity in server.World.Entities) True(!double.IsNaN(entity.Pose.Point.X), "a pose is a number");
                }
                True(server.Failures.All(failure => failure is FormatException), "every failure is one of format");
                refused += server.Failures.Count;
            }
            True(refused > 1000 && refused < 11_000, "some updates are refused and some are not");
        }

        public static void SlowFramesKeepTheSpeedAndAnswerOnceWithoutAStall()
        {
            var server = new Puppet().Arrive();
            server.World.Steer(-0.2, 0);
            for (int frame = 0; frame < 10; frame++)
            {
                long inputs = server.Inputs;
                server.Now += 500;
                for (int age = 500; age > 0; age -= 100) server.Begin(age).Deliver();
                server.Frame(0);
                Equal((inputs + 1, server.Number), (server.Inputs, server.Acknowledged));
            }
            True(server.Where.Distance(new WorldPoint(1.5, 6.5)) < 0.02, "the player has walked 5 cells");
            Equal(0, server.Reports.Count);
        }

        public static void AMoveLeavesAtOnceAndIsRepeatedUntilHeard()
        {
            var server = new Puppet().Arrive();
            long inputs = server.Inputs;
            server.World.WalkTo(Beyond);
            Equal((inputs + 1, 1L), (server.Inputs, server.Moves));
            for (int frame = 0; frame < 20; frame++) server.Frame(20);
            Equal(inputs + 5, server.Inputs);
            server.Begin().Deliver();
            for (int frame = 0; frame < 20; frame++) server.Frame(20);
            Equal(inputs + 6, server.Inputs);
        }

        public static void StallsAndPullBacksAreReportedOnceASecond()
        {
            var server = new Puppet().Arrive();
            server.World.Walk(new[] { new WorldPoint(0.5, 6.5) });
            for (int frame = 0; frame < 50; frame++) server.Frame(20);
            server.Begin(own: Start, cause: Cause.Corrected).Deliver();
            server.Frame();
            Equal((1000u, 320u), (server.Reports.Single().StallMs.Single(), server.Reports[0].PullBack.Single()));
            server.Begin(own: new WorldPoint(2.5, 6.5), cause: Cause.Corrected).Deliver();
            server.Frame(999);
            Equal(1, server.Reports.Count);
            server.Frame(1);
            Equal(256u, server.Reports[1].PullBack.Single());
        }

        public static void SteadyPlayMakesNoGarbage()
        {
            var server = new Puppet().Arrive();
            var world = server.World;
            var wound = new Creature();
            var door = new Sys.WorldCells();
            var route = new List<WorldPoint>();
            long changes = 0, walks = 0, displaced = 0;
            double drawn = 0;
            world.Changed += (entity, before) => changes += entity.State.Health - before.Health;
            world.Displaced += _ => displaced++;
            server.Begin();
            for (ulong id = 2; id < 52; id++) server.Change(id, Puppet.Enter, new Creature { Name = $"wolf {id}", Health = 1000 });
            server.Deliver();

            void Play(int frames)
            {
                for (int frame = 0; frame < frames; frame++)
                {
                    int phase = frame % 600;
                    if (phase == 599) server.Begin(own: Start, cause: Cause.Teleported).Deliver();
                    else if (frame % 4 == 0)
                    {
                        wound.Health++;
                        server.Begin(age: 20);
                        for (ulong id = 2; id < 52; id++) server.Change(id, Puppet.Leg | Puppet.State, wound, 2, 64 + frame % 400, id % 2 == 0);
                        server.Deliver();
                    }
                    if (phase == 20 || phase == 30)
                    {
                        (phase == 20 ? door.Opened : door.Blocked).Clear();
                        (phase == 20 ? door.Blocked : door.Opened).Add(2 * 4096 + 10);
                        server.Push(door);
                    }
                    server.Frame();
                    if (phase < 200 && phase % 7 == 0) walks += world.WalkTo(new WorldPoint(13.5, 0.5 + phase % 11)) ? 1 : 0;
                    else if (phase == 200) world.Stop();
                    else if (phase == 210) world.Face(1);
                    else if (phase > 220 && phase < 500) world.Steer(Math.Cos(phase / 40.0), Math.Sin(phase / 40.0));
                    else if (phase >= 500) world.Place(new WorldPose(server.Where, phase));
                    world.GetRoute(route);
                    foreach (var entity in world.Entities) drawn += entity.Pose.Point.X + entity.Sight % 2 + entity.State.Name.Length;
                }
            }

            wound.Health = 1000;
            Play(1200);
            (changes, walks, displaced) = (0, 0, 0);
            long start = GC.GetAllocatedBytesForCurrentThread();
            Play(3000);
            long played = GC.GetAllocatedBytesForCurrentThread();
            GC.KeepAlive(new byte[1]);
            True(GC.GetAllocatedBytesForCurrentThread() > played, "the meter sees an allocation");
            Equal(0, played - start);
            Equal((750L * 50, 5L, 0), (changes, displaced, server.Failures.Count));
            True(walks > 100 && drawn > 0, "the player has walked");
        }
    }
}
