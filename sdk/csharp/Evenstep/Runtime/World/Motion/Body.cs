#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    /// <summary>A speed from a time on, and the odometer's reading then.</summary>
    internal readonly struct Stretch
    {
        public readonly long Time;
        public readonly int Speed;
        public readonly double Reading;

        public Stretch(long time, int speed, double reading) => (Time, Speed, Reading) = (time, speed, reading);
    }

    /// <summary>A spot that a body passes at a reading of its odometer.</summary>
    internal readonly struct Corner
    {
        public readonly Spot Spot;
        public readonly byte Facing;
        public readonly double Reading;

        public Corner(Spot spot, byte facing, double reading) => (Spot, Facing, Reading) = (spot, facing, reading);
    }

    /// <summary>Where a new path leaves a track: the last corner kept, and the earliest reading at the path's start.</summary>
    internal readonly struct Fork
    {
        public readonly int Corner;
        public readonly double Reach;

        public Fork(int corner, double reach) => (Corner, Reach) = (corner, reach);
    }

    /// <summary>
    /// Where the player has lately been and is going, in the server's arithmetic. The pace is an odometer that runs
    /// whether or not the body walks, and the track lies along its readings.
    /// </summary>
    internal sealed class Body
    {
        /// <summary>The most time that one claim can account for.</summary>
        public const int ClaimSpan = 1000;
        /// <summary>How far from its track a path may start, in units.</summary>
        private const double OffTrack = 2;

        public readonly List<Stretch> Pace = new List<Stretch>(16);
        public readonly List<Corner> Track = new List<Corner>(256);
        /// <summary>The earliest time at which a request may move the body.</summary>
        public long Floor;

        public Corner End => Track[Track.Count - 1];

        public Fork EndFork => new Fork(Track.Count - 1, End.Reading);

        public int Speed => Pace[Pace.Count - 1].Speed;

        public double Reading(double t)
        {
            Stretch stretch = Pace[StretchAt(t)];
            return stretch.Reading + Math.Max(t - stretch.Time, 0) * stretch.Speed / 1000;
        }

        public bool Arrived(double t) => Reading(t) >= End.Reading;

        public WorldPose Pose(double t)
        {
            double reading = Reading(t);
            int i = Passed(reading);
            Corner from = Track[i];
            if (i == Track.Count - 1 || reading < from.Reading) return new WorldPose(from.Spot.Point, Facings.Radians(from.Facing));
            Corner to = Track[i + 1];
            Stretch stretch = Pace[StretchAt(t)];
            WorldPoint point = from.Spot.Point.Lerp(to.Spot.Point, (reading - from.Reading) / (to.Reading - from.Reading));
            return new WorldPose(point, Facings.Radians(to.Facing), !from.Spot.Is(to.Spot) && stretch.Speed > 0 && t >= stretch.Time);
        }

        /// <summary>Fills the list with the corners yet to be passed, as far as one path holds them.</summary>
        public void Ahead(double t, List<Spot> spots)
        {
            double reading = Reading(t);
            spots.Clear();
            foreach (Corner corner in Track)
            {
                if (corner.Reading > reading && spots.Count < Figure.MaxPathSpots - 1) spots.Add(corner.Spot);
            }
        }

        /// <summary>Looks for a path's start on the track. Where that passes it twice, the time nearest to t wins.</summary>
        public Fork? Find(INavigator nav, Spot start, long t)
        {
            double reading = Reading(t), least = double.PositiveInfinity;
            Fork? best = null;
            for (int i = 0; i < Track.Count; i++)
            {
                Corner from = Track[i];
                WorldPoint near = from.Spot.Point;
                double first = from.Reading, last = i + 1 < Track.Count ? Track[i + 1].Reading : double.PositiveInfinity;
                if (i + 1 < Track.Count && !from.Spot.IsOver(Track[i + 1].Spot))
                {
                    Spot a = from.Spot, b = Track[i + 1].Spot;
                    double dx = b.X - a.X, dy = b.Y - a.Y;
                    double share = Math.Min(Math.Max(((start.X - a.X) * dx + (start.Y - a.Y) * dy) / (dx * dx + dy * dy), 0), 1);
                    near = near.Lerp(b.Point, share);
                    first = last = from.Reading + share * (last - from.Reading);
                }
                double miss = Math.Max(Math.Max(first - reading, reading - last), 0);
                if (near.Distance(start.Point) * Spot.Unit > OffTrack || miss > least || !nav.Clear(near, start.Point)) continue;
                best = new Fork(i, from.Reading + from.Spot.Length(start));
                least = miss;
            }
            return best;
        }

        /// <summary>Follows a path from a fork, leaving no earlier than the path's time.</summary>
        public void Turn(Fork fork, Figure path)
        {
            byte facing = Track[Math.Min(fork.Corner + 1, Track.Count - 1)].Facing;
            Spot start = path.Spots[0];
            EndAt(fork.Corner);
            if (!End.Spot.Is(start)) Track.Add(new Corner(start, facing, fork.Reach));
            Track.Add(new Corner(start, path.Facing ?? facing, Math.Max(fork.Reach, Reading(path.Time))));
            for (int i = 1; i < path.Spots.Count; i++) Extend(path.Spots[i], path.Facing, 0);
        }

        public void Step(Figure claim)
        {
            double begin = Reading(claim.Time - ClaimSpan);
            if (begin > End.Reading) Track.Add(new Corner(End.Spot, End.Facing, begin));
            Extend(claim.Spots[0], claim.Facing, Reading(claim.Time));
        }

        /// <summary>Ends the track short of the first wall that lies ahead at t, and says whether there was one.</summary>
        public bool Cut(INavigator nav, long t)
        {
            int current = Passed(Reading(t));
            for (int i = current; i + 1 < Track.Count; i++)
            {
                Corner from = Track[i], to = Track[i + 1];
                Spot start = from.Spot;
                if (nav.Clear(start, to.Spot)) continue;
                if (i == current)
                {
                    // The wall may be behind the body.
                    WorldPoint here = Pose(t).Point;
                    if (nav.Clear(here, to.Spot.Point)) continue;
                    start = nav.Settle(here);
                }
                Spot stop = nav.Furthest(start, to.Spot);
                Track[i + 1] = new Corner(stop, to.Facing, from.Reading + from.Spot.Length(stop));
                EndAt(i + 1);
                return true;
            }
            return false;
        }

        public void Forget(long before)
        {
            Track.RemoveRange(0, Passed(Reading(before)));
            Pace.RemoveRange(0, StretchAt(before));
        }

        private void EndAt(int corner) => Track.RemoveRange(corner + 1, Track.Count - corner - 1);

        private void Extend(Spot spot, byte? facing, double earliest)
        {
            Corner end = End;
            Track.Add(new Corner(spot, facing ?? Facings.Towards(end.Spot, spot, end.Facing), Math.Max(end.Reading + end.Spot.Length(spot), earliest)));
        }

        private int StretchAt(double t)
        {
            int i = Pace.Count - 1;
            while (i > 0 && Pace[i].Time > t) i--;
            return i;
        }

        private int Passed(double reading)
        {
            int i = Track.Count - 1;
            while (i > 0 && Track[i].Reading > reading) i--;
            return i;
        }
    }
}
