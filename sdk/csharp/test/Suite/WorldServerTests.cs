using System;
using System.Collections.Generic;
using System.Linq;
using Evenstep.Worlds;
using Tsfixture;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    /// <summary>The world against the Go server, whose meadow has a wall at x = 10 with a door at y = 2.</summary>
    internal static class WorldServerTests
    {
        private static readonly WorldPoint Start = new WorldPoint(6.5, 6.5), Door = new WorldPoint(10, 2), Beyond = new WorldPoint(13.5, 6.5);

        private sealed class Player
        {
            public readonly Rig Rig;
            public readonly World<Creature> World;
            public readonly List<string> Log = new List<string>();
            public readonly List<Cause> Causes = new List<Cause>();

            /// <summary>Enters a new meadow, or that of another player.</summary>
            public Player(Player? beside = null, string scheme = "tcp", int port = 0)
            {
                Rig = new Rig(scheme, port);
                World = Rig.Client.WatchWorld(() => new Creature());
                World.Arrived += seat => Log.Add($"world {seat.Kind}");
                World.Entered += entity => Log.Add($"enter {entity.Id}");
                World.Left += entity => Log.Add($"leave {entity.Id}");
                World.Changed += (entity, before) =>
                {
                    if (before != entity.State) Log.Add($"change {entity.Id} {before.Health} {entity.State.Health}");
                };
                World.Displaced += Causes.Add;
                Rig.Connect().Run(beside == null ? Rig.Client.CreateRoom("meadow") : Rig.Client.JoinRoom(beside.World.Seat!.RoomId));
                Rig.Until(() => World.Self != null);
            }

            public Entity<Creature> Self => World.Self!;

            public MeddleRsp Meddle(string what, WorldPoint p = default) => Rig.Run(World.Seat!.Call(new MeddleReq { What = what, X = p.X, Y = p.Y }));

            /// <summary>Waits until the player stands where the server has it, and checks that it has raised no signal.</summary>
            public WorldPoint Rest(WorldPoint? place = null)
            {
                Rig.Until(() =>
                {
                    if (Self.Pose.Moving || !Near(Self, place ?? Self.Pose.Point)) return false;
                    MeddleRsp told = Meddle("");
                    Equal("", string.Join(" ", told.Signals), "signals");
                    return !Self.Pose.Moving && Near(Self, new WorldPoint(told.X, told.Y));
                });
                return Self.Pose.Point;
            }

            public void Displace(string what, WorldPoint p = default)
            {
                int count = Causes.Count;
                Meddle(what, p);
                Rig.Until(() => Causes.Count > count);
            }
        }

        public static void AWalkGoesRoundAWallAndIsSeenByAnother()
        {
            Player ann = new Player(), bob = new Player(ann, "ws");
            bob.Rig.Until(() => bob.World.Entities.Count == 2);
            var seen = bob.World.Entities.Find(ann.Self.Id)!;
            Equal((7u, 0u, 100u, 16.0, false), (ann.Self.State.Gold, seen.State.Gold, seen.State.Health, seen.Speed, seen.IsSelf));
            Equal((false, false, true), (ann.World.WalkTo(new WorldPoint(10.5, 6.5)), ann.World.Walk(new[] { Beyond }), ann.World.WalkTo(Beyond)));
            ann.Rest(Beyond);
            bob.Rig.Until(() => seen.Pose.Point == Beyond);
            var shot = bob.Rig.Run(bob.World.Seat!.Call(new MeddleReq { What = "shoot", Target = seen.Id, Sight = seen.Sight }));
            Equal(Beyond, new WorldPoint(shot.X, shot.Y));

            ann.World.Face(Math.PI / 2);
            ann.Meddle("hurt");
            bob.Rig.Until(() => seen.Pose.Facing == Math.PI / 2 && bob.Log.Contains($"change {seen.Id} 100 99"));
            Equal(("a walker of the meadow", 0), (seen.State.Name, ann.Causes.Count));
            ann.Rig.Client.Close();
            bob.Rig.Until(() => seen.HasLeft);
            Equal((0, 1, Beyond), (ann.World.Entities.Count, bob.World.Entities.Count, seen.Pose.Point));
        }

        public static void AStickSlidesAlongAWallAndPlacedPosesAreBelieved()
        {
            Player ann = new Player(), bob = new Player(ann);
            ann.World.Steer(1, 0.6);
            ann.Rig.Until(() => Near(ann.Self, new WorldPoint(10, 12), 0.3));
            ann.World.Steer(0, 0);
            WorldPoint place = ann.Rest();
            for (int frame = 0; frame < 20; frame++)
            {
                ann.World.Place(new WorldPose(place = new WorldPoint(place.X - 0.05, place.Y - 0.05, 1)));
                Wait(ann, 16);
            }
            ann.Rest(place);
            bob.Rig.Until(() => bob.World.Entities.Find(ann.Self.Id) is { } seen && Near(seen, place) && seen.Pose.Point.Z == 1);
            Equal(0, ann.Causes.Count);
        }

        public static void ADoorThatClosesEndsThePathBeforeIt()
        {
            var ann = new Player();
            var route = new List<WorldPoint>();
            int doors = 0;
            ann.World.MapChanged += () => doors++;
            ann.Meddle("speed");
            ann.Rig.Until(() => ann.Self.Speed == 0);
            ann.World.WalkTo(Beyond);
            ann.Rig.Until(() =>
            {
                ann.World.GetRoute(route);
                return route.Count > 2 && route.Last() == Beyond;
            });
            ann.Meddle("close", Door);
            ann.Rig.Until(() => doors == 1);
            Equal((false, false), (ann.World.Map!.IsOpen(Door.X, Door.Y), ann.World.WalkTo(Beyond)));
            ann.Meddle("speed", new WorldPoint(16, 0));
            ann.Rig.Until(() => Near(ann.Self, new WorldPoint(9.5, 2.5), 0.5));
            True(ann.Rest().X < 10, "the player stands before the door");
            True(!new Player(ann).World.Map!.IsOpen(Door.X, Door.Y), "a newcomer finds the door closed");
            ann.Meddle("open", Door);
            ann.Rig.Until(() => ann.World.WalkTo(Beyond));
            ann.Rest(Beyond);
        }

        public static void AStunATeleportAndAKnockBackOverruleThePlayer()
        {
            var ann = new Player();
            ann.World.WalkTo(Beyond);
            ann.Displace("stun");
            WorldPoint held = ann.Rest();
            True(ann.World.WalkTo(new WorldPoint(1, 1)), "an order waits for the stun's end");
            ann.Meddle("hurt");
            ann.Rig.Until(() => ann.Self.State.Health == 99);
            ann.Rest(held);
            ann.Displace("recover");
            ann.Displace("teleport", new WorldPoint(15.5, 9.5));
            Equal(new WorldPoint(15.5, 9.5), ann.Self.Pose.Point);
            ann.Displace("knock back", new WorldPoint(17.5, 9.5));
            ann.Rest(new WorldPoint(17.5, 9.5));
            Equal("Stunned Led Teleported KnockedBack", string.Join(" ", ann.Causes));
        }

        public static void AClaimThroughAWallIsOneSignalAndOneCorrection()
        {
            var ann = new Player();
            ann.Displace("teleport", new WorldPoint(9.5, 6.5));
            ann.World.Place(new WorldPose(new WorldPoint(11.5, 6.5)));
            ann.Rig.Until(() => ann.Causes.Contains(Cause.Corrected) && Near(ann.Self, new WorldPoint(9.5, 6.5)));
            Equal("in_wall", string.Join(" ", ann.Meddle("").Signals));
        }

        public static void ARestlessButHonestPlayerRaisesNoSignal()
        {
            var ann = new Player();
            var random = new Random(5);
            for (int i = 0; i < 80; i++)
            {
                double choice = random.NextDouble(), a = random.NextDouble(), b = random.NextDouble();
                if (choice < 0.5) ann.World.WalkTo(new WorldPoint(a * 20, b * 12));
                else if (choice < 0.85) ann.World.Steer(a * 2 - 1, b * 2 - 1);
                else if (choice < 0.92) ann.World.Face(a * 7);
                else ann.Meddle("speed", new WorldPoint(4 + a * 12, 0));
                // Now and then a frame is long.
                Wait(ann, i % 20 == 19 ? 250 : random.Next(50), polls: i % 20 != 19);
            }
            ann.Meddle("speed", new WorldPoint(16, 0));
            ann.Rig.Until(() => ann.World.WalkTo(Start));
            ann.Rest(Start);
            Equal(0, ann.Causes.Count);
        }

        public static void TravelFetchesTheNextMapInPieces()
        {
            var ann = new Player();
            ulong id = ann.Self.Id;
            // The seat may end before the answer.
            _ = ann.World.Seat!.Call(new MeddleReq { What = "travel" });
            ann.Rig.Until(() => ann.World.Seat?.Kind == "cave");
            Equal($"world meadow|enter {id}|leave {id}|world cave", string.Join("|", ann.Log.Take(4)));
            Equal((512, "a walker of the cave", true), (ann.World.Map!.Width, ann.Self.State.Name, ann.World.WalkTo(new WorldPoint(10.5, 12.5))));
            ann.Rest(new WorldPoint(10.5, 12.5));
        }

        public static void AWalkGoesOnThroughACutAndTheViewCatchesUp()
        {
            var proxy = new Proxy();
            Player ann = new Player(port: proxy.Port), bob = new Player(ann);
            ann.Rig.Until(() => ann.World.Entities.Count == 2);
            proxy.Silence();
            ann.World.WalkTo(Beyond);
            bob.World.WalkTo(new WorldPoint(2, 2));
            bob.Meddle("hurt");
            ann.Rig.Until(() => Near(ann.Self, Beyond));
            proxy.Cut();
            ann.Rest(Beyond);
            ann.Rig.Until(() => ann.World.Entities.Find(bob.Self.Id) is { } seen && Near(seen, new WorldPoint(2, 2)) && seen.State.Health == 99);
            Equal($"world meadow|enter {ann.Self.Id}|enter {bob.Self.Id}|change {bob.Self.Id} 100 99", string.Join("|", ann.Log));
            Equal(("Connecting, Connected, Resuming, Connected", 0), (ann.Rig.Story, ann.Causes.Count));
        }

        private static bool Near(Entity<Creature> entity, WorldPoint place, double cells = 0.02) => entity.Pose.Point.Distance(place) <= cells;

        /// <summary>Paces a player's input. No outcome depends on how long it really takes.</summary>
        private static void Wait(Player player, int ms, bool polls = true)
        {
            long end = SteadyClock.Micros() + ms * 1000;
            Rig.Await(() => SteadyClock.Micros() >= end, polls ? player.Rig.Client : null);
        }
    }
}
