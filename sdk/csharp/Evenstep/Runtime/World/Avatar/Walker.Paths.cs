#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    internal sealed partial class Walker
    {
        private const double MaxPathLength = 8192 * Spot.Unit, HalfUnit = 0.5 / Spot.Unit;
        /// <summary>How long before the end of one piece of a long route the next is sent.</summary>
        private const double RenewMs = 1000;

        private static readonly WorldPoint[] Nudges =
        {
            default, new WorldPoint(-HalfUnit, -HalfUnit), new WorldPoint(HalfUnit, -HalfUnit), new WorldPoint(-HalfUnit, HalfUnit), new WorldPoint(HalfUnit, HalfUnit),
        };

        /// <summary>The order in hand, the one not yet requested, and the last that was.</summary>
        private readonly Wish asked = new Wish(), wish = new Wish(), granted = new Wish();
        private readonly List<WorldPoint> route = new List<WorldPoint>(Figure.MaxPathSpots);
        private readonly List<Spot> path = new List<Spot>(Figure.MaxPathSpots + 1);
        /// <summary>The granted route was too long for one path.</summary>
        private bool unfinished;

        private double NextPathAt => Math.Max(Math.Max(pathStamp + terms.IntervalMs, stamp + 1), body.Floor);

        public bool WalkTo(WorldPoint goal, double now)
        {
            asked.Begin();
            asked.IsRoute = true;
            asked.Spots.Add(Spot.Round(goal));
            return Ask(now);
        }

        public bool Walk(IReadOnlyList<WorldPoint> points, double now)
        {
            asked.Begin();
            // One too many is enough to be refused.
            for (int i = 0; i < points.Count && i < Figure.MaxPathSpots; i++) asked.Spots.Add(Spot.Round(points[i]));
            return Ask(now);
        }

        public bool Face(double radians, double now)
        {
            asked.Begin();
            asked.Facing = Facings.Of(radians);
            return Ask(now);
        }

        /// <summary>
        /// Ends the path at a wall that has just appeared. It asks for what is left, since the wall may be gone before
        /// the server has heard of the path.
        /// </summary>
        public void Obstructed(double now)
        {
            if (!Placed || !body.Cut(nav, (long)now)) return;
            unfinished = false;
            if (wish.IsSet || streaming || Held(now)) return;
            wish.Begin();
            wish.IsRest = true;
        }

        /// <summary>Adds the corners of the path that lie ahead.</summary>
        public void Ahead(double t, List<WorldPoint> points)
        {
            if (streaming) return;
            body.Ahead(t, path);
            foreach (Spot spot in path) points.Add(spot.Point);
        }

        /// <summary>Replaces any wish that waits for the least interval, or for a stun to end.</summary>
        private bool Ask(double now)
        {
            Advance(now);
            bool waits = !MayRequest(now);
            if (waits ? !Plan(asked, nav.Settle(Truth(now).Point), out _) : !Request(asked, now)) return false;
            if (waits) wish.CopyFrom(asked);
            (stick, placed) = (default, false);
            return true;
        }

        private bool MayRequest(double now) => now >= NextPathAt && Pending.Count < MaxPending;

        /// <summary>Wishes for the rest of a long route when that is due, or returns when it will be.</summary>
        private double Renew(double now)
        {
            if (!unfinished || wish.IsSet || body.Speed == 0) return Never;
            double left = (body.End.Reading - body.Reading(now)) / body.Speed * 1000;
            if (left > RenewMs + 1) return now + left - RenewMs;
            wish.CopyFrom(granted);
            unfinished = false;
            return Never;
        }

        /// <summary>Makes a move of a wish, and says whether there was a way.</summary>
        private bool Request(Wish wanted, double now)
        {
            long t = (long)now;
            WorldPoint shown = Pose(now).Point;
            Fork fork = ForkAt(t, out Spot start);
            if (wanted.IsRest) body.Ahead(now, wanted.Spots);
            if (!Plan(wanted, start, out bool whole)) return false;
            Figure move = NewMove(t, wanted.Facing);
            foreach (Spot spot in path) move.Spots.Add(spot);
            body.Turn(fork, move);
            Queue(move);
            granted.CopyFrom(wanted);
            wish.Clear();
            (pathStamp, unfinished) = (t, !whole);
            if (!streaming) return true;
            EndStream();
            blend = new Blend(shown, Truth(now).Point, Speed, now);
            return true;
        }

        /// <summary>Finds a spot next to where the body is that the server will find on its track.</summary>
        private Fork ForkAt(long t, out Spot start)
        {
            WorldPoint here = body.Pose(t).Point;
            for (int i = 0; i < Nudges.Length && !streaming; i++)
            {
                start = Spot.Round(here.Plus(Nudges[i]));
                if (body.Find(nav, start, t) is Fork fork) return fork;
            }
            start = body.End.Spot;
            return body.EndFork;
        }

        /// <summary>Fills the path for a wish, or for as much of a route as one move holds.</summary>
        private bool Plan(Wish wanted, Spot start, out bool whole)
        {
            whole = false;
            path.Clear();
            path.Add(start);
            if (wanted.IsRoute && !AddTurns(start, wanted.Spots[0])) return false;
            foreach (Spot spot in wanted.Spots) path.Add(spot);
            double length = 0;
            for (int i = 1; i < path.Count; i++)
            {
                if (!nav.Clear(path[i - 1], path[i])) return false;
                length += path[i - 1].Length(path[i]);
                if (i < Figure.MaxPathSpots && length <= MaxPathLength) continue;
                path.RemoveRange(i, path.Count - i);
                return wanted.IsRoute && i > 1;
            }
            return whole = true;
        }

        private bool AddTurns(Spot start, Spot goal)
        {
            route.Clear();
            if (!nav.Route(start.Point, goal.Point, route)) return false;
            for (int i = 1; i < route.Count - 1; i++)
            {
                Spot turn = nav.Settle(route[i]);
                path.Add(new Spot(turn.X, turn.Y, start.Z));
            }
            return true;
        }
    }
}
