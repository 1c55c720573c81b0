#nullable enable
using System;

namespace Evenstep.Worlds
{
    /// <summary>A place, in cells. Z is the height above the ground, so Unity's (x, y, z) is (X, Z, Y).</summary>
    public readonly struct WorldPoint : IEquatable<WorldPoint>
    {
        public WorldPoint(double x, double y, double z = 0) => (X, Y, Z) = (x, y, z);

        public double X { get; }
        public double Y { get; }
        public double Z { get; }

        public static bool operator ==(WorldPoint a, WorldPoint b) => a.X == b.X && a.Y == b.Y && a.Z == b.Z;

        public static bool operator !=(WorldPoint a, WorldPoint b) => !(a == b);

        /// <summary>The distance over the ground, as the server counts it.</summary>
        public double Distance(WorldPoint to)
        {
            double dx = to.X - X, dy = to.Y - Y;
            return Math.Sqrt(dx * dx + dy * dy);
        }

        public bool Equals(WorldPoint other) => X.Equals(other.X) && Y.Equals(other.Y) && Z.Equals(other.Z);

        public override bool Equals(object? other) => other is WorldPoint point && Equals(point);

        public override int GetHashCode() => (X, Y, Z).GetHashCode();

        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z})");

        internal WorldPoint Plus(WorldPoint by, double times = 1) => new WorldPoint(X + by.X * times, Y + by.Y * times, Z + by.Z * times);

        internal WorldPoint Minus(WorldPoint other) => Plus(other, -1);

        internal WorldPoint Lerp(WorldPoint to, double share) => Plus(to.Minus(this), share);
    }

    /// <summary>Where a body is at one moment.</summary>
    public readonly struct WorldPose
    {
        public WorldPose(WorldPoint point, double facing = 0, bool moving = false) => (Point, Facing, Moving) = (point, facing, moving);

        public WorldPoint Point { get; }
        /// <summary>In radians from the X axis towards the Y axis, from -π to π.</summary>
        public double Facing { get; }
        public bool Moving { get; }

        internal WorldPose At(WorldPoint point) => new WorldPose(point, Facing, Moving);
    }
}
