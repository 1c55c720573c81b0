#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    /// <summary>A list of spots from a time on: a move of the player's, or a leg of an entity in view.</summary>
    internal sealed class Figure
    {
        public const int MaxPathSpots = 64, MaxLegSpots = 24;

        public readonly List<Spot> Spots;
        public long Time;
        /// <summary>Of a leg, in units a second.</summary>
        public int Speed;
        /// <summary>Null if the body faces where it goes.</summary>
        public byte? Facing;
        /// <summary>It is one spot of a stream: a claim or a sample.</summary>
        public bool Stream;
        /// <summary>More of the stream will follow.</summary>
        public bool Moving;

        public Figure(int capacity) => Spots = new List<Spot>(capacity);

        /// <summary>Where a leg has its body at a time.</summary>
        public WorldPose Pose(double t)
        {
            double left = Math.Max(t - Time, 0) * Speed / 1000;
            byte facing = Facing ?? 0;
            for (int i = 1; i < Spots.Count; i++)
            {
                Spot a = Spots[i - 1], b = Spots[i];
                facing = Facing ?? Facings.Towards(a, b, facing);
                double length = a.Length(b);
                if (left < length) return new WorldPose(a.Point.Lerp(b.Point, left / length), Facings.Radians(facing), t >= Time && Speed > 0);
                left -= length;
            }
            return new WorldPose(Spots[Spots.Count - 1].Point, Facings.Radians(facing), Moving);
        }
    }
}
