#nullable enable
using System;

namespace Evenstep.Worlds
{
    /// <summary>A point as it travels, in units.</summary>
    internal readonly struct Spot
    {
        /// <summary>How many units a cell has.</summary>
        public const double Unit = 64;
        public const int MaxCoord = 1 << 24;

        public readonly int X, Y, Z;

        public Spot(int x, int y, int z) => (X, Y, Z) = (x, y, z);

        public WorldPoint Point => new WorldPoint(X / Unit, Y / Unit, Z / Unit);

        public static Spot Round(WorldPoint p) => new Spot(Floor(p.X * Unit + 0.5), Floor(p.Y * Unit + 0.5), Floor(p.Z * Unit + 0.5));

        public static int Floor(double units) => double.IsNaN(units) ? 0 : (int)Math.Min(Math.Max(Math.Floor(units), -MaxCoord), MaxCoord);

        public bool Is(Spot other) => IsOver(other) && Z == other.Z;

        public bool IsOver(Spot other) => X == other.X && Y == other.Y;

        /// <summary>The distance over the ground, in units.</summary>
        public double Length(Spot to) => Point.Distance(to.Point) * Unit;
    }

    /// <summary>Directions in 256ths of a turn.</summary>
    internal static class Facings
    {
        public static double Wrap(double radians) => Math.IEEERemainder(radians, 2 * Math.PI);

        public static byte Of(double radians) => (byte)(Spot.Floor(Wrap(radians) * 128 / Math.PI + 0.5) & 0xFF);

        public static double Radians(byte facing) => unchecked((sbyte)facing) * Math.PI / 128;

        public static byte Towards(Spot a, Spot b, byte soFar) => a.IsOver(b) ? soFar : Of(Math.Atan2(b.Y - a.Y, b.X - a.X));
    }

    /// <summary>What a navigator says of spots.</summary>
    internal static class Terrain
    {
        /// <summary>How far short of a wall a body is stopped, in units.</summary>
        private const double WallGap = Spot.Unit / 4;

        public static bool Clear(this INavigator nav, Spot a, Spot b) => nav.Clear(a.Point, b.Point);

        /// <summary>The spot nearest to a point that no wall parts from it.</summary>
        public static Spot Settle(this INavigator nav, WorldPoint p)
        {
            Spot near = Spot.Round(p);
            return nav.Clear(p, near.Point) ? near : new Spot(Spot.Floor(p.X * Spot.Unit), Spot.Floor(p.Y * Spot.Unit), near.Z);
        }

        /// <summary>b if the way there is clear, and otherwise a spot a little short of the first wall.</summary>
        public static Spot Furthest(this INavigator nav, Spot a, Spot b)
        {
            if (nav.Clear(a, b)) return b;
            double length = a.Length(b), open = 0, shut = length;
            Spot At(double units) => Spot.Round(a.Point.Lerp(b.Point, units / length));
            while (shut - open > 1)
            {
                double middle = (open + shut) / 2;
                if (nav.Clear(a, At(middle))) open = middle;
                else shut = middle;
            }
            for (; open > WallGap; open -= WallGap)
            {
                if (nav.Clear(a, At(open - WallGap))) return At(open - WallGap);
            }
            return a;
        }
    }
}
