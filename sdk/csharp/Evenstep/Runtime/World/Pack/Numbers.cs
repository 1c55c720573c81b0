#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>The bounded numbers of the world's layouts. One beyond its bound is a <see cref="FormatException"/>.</summary>
    internal static class Numbers
    {
        public const long MaxCount = (1L << 53) - 1, MaxTime = (1L << 37) - 1;
        public const int MaxSpeed = 1 << 20;

        public static ulong Zigzag(long value) => unchecked((ulong)(value << 1 ^ value >> 63));

        public static long Unzigzag(long value) => value >> 1 ^ -(value & 1);

        public static int Coord(long value) => Math.Abs(value) <= Spot.MaxCoord ? (int)value : throw new FormatException("A coordinate is out of range.");

        public static byte Byte(this ref ProtoReader reader) => reader.Take(1).At(0);

        public static long UpTo(this ref ProtoReader reader, long limit)
        {
            ulong value = reader.UInt64();
            return value <= (ulong)limit ? (long)value : throw new FormatException($"The number {value} is over its limit of {limit}.");
        }

        public static long Within(this ref ProtoReader reader, long limit) => Unzigzag(reader.UpTo(2 * limit));

        public static Spot SpotAfter(this ref ProtoReader reader, Spot from, bool height) =>
            new Spot(reader.CoordAfter(from.X), reader.CoordAfter(from.Y), height ? reader.CoordAfter(from.Z) : from.Z);

        public static void Zigzag(this ByteBuffer output, long value) => output.Varint(Zigzag(value));

        public static void SpotAfter(this ByteBuffer output, Spot from, Spot spot, bool height)
        {
            output.Zigzag(spot.X - from.X);
            output.Zigzag(spot.Y - from.Y);
            if (height) output.Zigzag(spot.Z - from.Z);
        }

        private static int CoordAfter(this ref ProtoReader reader, int from) => Coord(from + reader.Within(2 * Spot.MaxCoord));
    }
}
