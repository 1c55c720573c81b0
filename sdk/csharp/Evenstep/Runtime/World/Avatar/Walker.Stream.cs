#nullable enable
using System;

namespace Evenstep.Worlds
{
    internal sealed partial class Walker
    {
        /// <summary>The time between claims as a share of a tick: short enough that a tick seldom passes without one.</summary>
        private const double ClaimShare = 0.48;
        /// <summary>The least time between a claim and the move before it.</summary>
        private const int ClaimGap = 10;

        // What drives a stream: a stick, at most 1 long, or poses from the game's own physics.
        private WorldPoint stick;
        private bool placed;
        private WorldPose place;

        /// <summary>The last move was a claim, and one that said that the body stops.</summary>
        private bool streaming, resting;
        /// <summary>When the step that is under way began, and when the stick last moved in it.</summary>
        private double claimedAt, since;
        /// <summary>How far the body was from its last claim by then.</summary>
        private WorldPoint rest;

        public bool Streams => streaming && !resting;

        private bool Driven => placed || stick != default;

        private double ClaimMs => Math.Max(terms.TickMs * ClaimShare, 2 * ClaimGap);

        public void Steer(double x, double y, double now)
        {
            double length = Math.Sqrt(x * x + y * y), scale = Math.Max(length, 1);
            WorldPoint tilt = length > 0 && !double.IsInfinity(length) ? new WorldPoint(x / scale, y / scale) : default;
            if (tilt == stick && !placed) return;
            Advance(now);
            if (streaming)
            {
                // The step so far keeps its direction.
                Spot to = Step(now, out WorldPoint beyond, out _);
                (since, rest) = (now, to.Point.Plus(beyond).Minus(body.End.Spot.Point));
            }
            Drive(tilt, null, now);
        }

        public void Place(WorldPose pose, double now)
        {
            Advance(now);
            // Going round a corner takes a claim at the corner.
            if (Streams && placed && MayClaim(now) && !nav.Clear(body.End.Spot, nav.Settle(pose.Point))) Claim(now, false);
            Drive(default, pose, now);
        }

        private void Drive(WorldPoint tilt, WorldPose? pose, double now)
        {
            if (!Driven && !Streams) claimedAt = since = now;
            (stick, placed, place) = (tilt, pose.HasValue, pose.GetValueOrDefault());
            if (!Driven) return;
            // A stream begins from a stop.
            if (streaming || body.Arrived(now)) wish.Clear();
            else wish.Begin();
            granted.Clear();
            unfinished = false;
            Advance(now);
        }

        private void EndStream() => (streaming, resting, claimedAt, since, rest) = (false, false, 0, 0, default);

        private bool MayClaim(double now) => (long)now >= Math.Max(stamp + ClaimGap, body.Floor) && Pending.Count < MaxPending;

        private double AdvanceStream(double now)
        {
            if (!Driven && !Streams && Spot.Round(rest).Is(default)) return Never;
            if (Held(now)) return body.Floor;
            if (!streaming)
            {
                // It is led by the server, or about to stop.
                if (!body.Arrived(now)) return now + ClaimGap;
                (streaming, resting, claimedAt, since) = (true, true, now, now);
            }
            // An app that was suspended has not been walking meanwhile.
            since = Math.Max(since, now - Body.ClaimSpan / 2);
            if (now >= claimedAt + ClaimMs && MayClaim(now)) Claim(now, !Driven);
            return Math.Max(claimedAt + ClaimMs, stamp + ClaimGap);
        }

        /// <summary>Ends the step that is under way.</summary>
        private void Claim(double now, bool stops)
        {
            double t = Math.Floor(now);
            Spot to = Step(t, out WorldPoint beyond, out byte facing);
            bool still = to.Is(body.End.Spot) && facing == body.End.Facing;
            // There is nothing more to claim until the game moves it.
            placed &= !still;
            (claimedAt, since, rest) = (t, Math.Max(since, t), beyond);
            if (still && resting) return;
            resting = stops || still;
            Figure move = NewMove((long)t, facing);
            move.Spots.Add(to);
            (move.Stream, move.Moving) = (true, !resting);
            body.Step(move);
            Queue(move);
        }

        /// <summary>Where the step that is under way has led by t, and what rounding left over.</summary>
        private Spot Step(double t, out WorldPoint beyond, out byte facing)
        {
            Corner end = body.End;
            beyond = default;
            facing = placed ? Facings.Of(place.Facing) : Driven ? Facings.Of(Math.Atan2(stick.Y, stick.X)) : end.Facing;
            if (placed) return nav.Settle(place.Point);
            // Distance that the server has yet to grant, as after a slow-down, is paid off at half speed.
            // A claim that was only rounded up is no debt.
            double reading = body.Reading(t), earned = Math.Max(reading - body.Reading(since), 0);
            double affordable = reading + 1 - end.Reading - Math.Max(rest.Distance(default) * Spot.Unit - 1, 0);
            double cells = Math.Min(earned, Math.Max(affordable, earned / 2)) / Spot.Unit;
            WorldPoint from = end.Spot.Point.Plus(rest), want = from.Plus(stick, cells);
            Spot to = Spot.Round(want);
            if (!nav.Clear(end.Spot, to)) return Slide(end.Spot, Spot.Round(from), cells);
            beyond = want.Minus(to.Point);
            return to;
        }

        /// <summary>Goes along a wall, the way that gets further, or else creeps up to it.</summary>
        private Spot Slide(Spot end, Spot from, double cells)
        {
            if (!nav.Clear(end, from)) from = end;
            Spot best = from;
            for (double share = 1; share > 0.1 && best.Is(from); share /= 2)
            {
                for (int axis = 0; axis < 2; axis++)
                {
                    Spot to = Spot.Round(from.Point.Plus(axis == 0 ? new WorldPoint(stick.X, 0) : new WorldPoint(0, stick.Y), cells * share));
                    if (from.Length(to) > from.Length(best) && nav.Clear(end, to)) best = to;
                }
            }
            return best;
        }

        private WorldPose StreamPose(double t)
        {
            if (placed) return place;
            Spot to = Step(Math.Min(t, since + Body.ClaimSpan / 2), out WorldPoint beyond, out byte facing);
            return new WorldPose(to.Point.Plus(beyond), Facings.Radians(facing), Driven && (!resting || !to.Is(body.End.Spot)));
        }
    }
}
