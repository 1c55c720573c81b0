#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>An entity in view: its encoded state, and its motion, smoothed.</summary>
    internal sealed class Replica
    {
        /// <summary>How far a stream is carried on beyond its newest sample.</summary>
        private const double ExtrapolateMs = 200;
        /// <summary>Bounds the allowance for a stream's way through the network.</summary>
        private const double MaxLatenessMs = 400;

        /// <summary>A sample of a time, and when it is to be shown.</summary>
        private readonly struct Key
        {
            public readonly WorldPose Pose;
            public readonly double At, Time;

            public Key(WorldPose pose, double at, double time) => (Pose, At, Time) = (pose, at, time);
        }

        public readonly ulong Id;
        public readonly ByteBuffer State = new ByteBuffer();
        public bool Busy, Distant;

        private Figure leg = new Figure(Figure.MaxLegSpots);
        private long told;
        private Blend blend;

        /// <summary>Of a stream, from the one last passed.</summary>
        private readonly List<Key> keys = new List<Key>(8);
        /// <summary>Cells a millisecond between the last two samples, and the same as far as it may be carried on.</summary>
        private WorldPoint heading, coast;
        private double lateness;

        public Replica(ulong id) => Id = id;

        /// <summary>In cells a second.</summary>
        public double Speed => leg.Speed / Spot.Unit;

        public WorldPose Pose(double t) => leg.Stream ? KeyAt(t).Pose : blend.Apply(leg.Pose(t), t);

        /// <summary>Names what <see cref="Pose"/> shows, for the server to rewind to.</summary>
        public ulong Sight(double t)
        {
            long shown = (long)(leg.Stream ? KeyAt(t).Time : t);
            return (ulong)(Math.Min(Math.Max(shown, 0), Numbers.MaxTime) << 16 | Math.Min(Math.Max(shown - told, 0), 0xFFFF));
        }

        /// <summary>Takes a new leg, and leaves the old one in its place to be reused. With jump, it is shown at once.</summary>
        public void Follow(ref Figure next, long updateTime, double period, double now, bool jump, INavigator nav)
        {
            Figure before = leg;
            Key shown = before.Spots.Count == 0 ? default : before.Stream ? KeyAt(now) : new Key(Pose(now), now, next.Time - period);
            (leg, next, told, blend) = (next, before, updateTime, default);
            if (!leg.Stream)
            {
                keys.Clear();
                if (!jump) blend = new Blend(shown.Pose.Point, leg.Pose(now).Point, Speed, now);
                return;
            }
            bool repeat = before.Stream && before.Time == leg.Time && before.Moving == leg.Moving && before.Spots[0].Is(leg.Spots[0]);
            if (repeat) return;
            double late = Math.Min(now - leg.Time, MaxLatenessMs);
            if (!jump || lateness == 0) lateness = Math.Max(late, lateness + (late - lateness) / 16);
            WorldPoint place = TakeHeading(before, shown.Pose.Point, nav);
            AddKey(shown, leg.Pose(leg.Time).At(place), jump ? now : leg.Time + period + lateness, now);
        }

        /// <summary>Returns where to show the new sample. A body that was carried on too far waits, and does not step back.</summary>
        private WorldPoint TakeHeading(Figure before, WorldPoint shown, INavigator nav)
        {
            WorldPoint place = leg.Spots[0].Point, last = before.Stream ? before.Spots[0].Point : place;
            bool goesOn = before.Stream && leg.Moving;
            bool overshot = goesOn && Ahead(last, place) >= 0 && Ahead(shown, place) < 0;
            double span = last.Distance(place);
            if (!goesOn) heading = default;
            else if (span > 0)
            {
                double perMs = Math.Min(1.0 / Math.Max(leg.Time - before.Time, 1), Speed / 1000 / span);
                heading = new WorldPoint((place.X - last.X) * perMs, (place.Y - last.Y) * perMs);
            }
            coast = overshot || last == place || !nav.Clear(place, place.Plus(heading, ExtrapolateMs)) ? default : heading;
            return overshot ? new WorldPoint(shown.X, shown.Y, place.Z) : place;
        }

        private double Ahead(WorldPoint from, WorldPoint to) => (to.X - from.X) * heading.X + (to.Y - from.Y) * heading.Y;

        private void AddKey(Key shown, WorldPose pose, double at, double now)
        {
            for (int i = keys.Count - 1; i >= 0; i--)
            {
                if (keys[i].At <= now || keys[i].At >= at) keys.RemoveAt(i);
            }
            if (at > now) keys.Insert(0, shown);
            keys.Add(new Key(pose, Math.Max(at, now), leg.Time));
        }

        private Key KeyAt(double t)
        {
            if (t < keys[0].At) return keys[0];
            for (int i = 1; i < keys.Count; i++)
            {
                if (t >= keys[i].At) continue;
                Key from = keys[i - 1], to = keys[i];
                WorldPose a = from.Pose, b = to.Pose;
                double share = (t - from.At) / (to.At - from.At);
                double facing = Facings.Wrap(a.Facing + share * Facings.Wrap(b.Facing - a.Facing));
                return new Key(new WorldPose(a.Point.Lerp(b.Point, share), facing, a.Point != b.Point), t, from.Time + share * (to.Time - from.Time));
            }
            Key last = keys[keys.Count - 1];
            double beyond = t - last.At;
            WorldPoint point = last.Pose.Point.Plus(coast, Math.Min(beyond, ExtrapolateMs));
            return new Key(new WorldPose(point, last.Pose.Facing, coast != default && beyond < ExtrapolateMs), t, last.Time + beyond);
        }
    }
}
