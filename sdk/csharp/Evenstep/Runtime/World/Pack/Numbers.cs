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

        public static byte Byte(this ref ProtoReader reader) => reader.Take(1).At(0);

        public static long UpTo(this ref ProtoReader reader, long limit)
        {
            ulong value = reader.UInt64();
            return value <= (ulong)limit ? (long)value : throw new FormatException($"The number {value} is over its limit of {limit}.");
        }

        public static long Within(this ref ProtoReader reader, long limit)
        {
            long zigzag = reader.UpTo(2 * limit);
            return zigzag >> 1 ^ -(zigzag & 1);
        }

        public static Spot SpotAfter(this ref ProtoReader reader, Spot from, bool height) =>
            new Spot(reader.Coord(from.X), reader.Coord(from.Y), height ? reader.Coord(from.Z) : from.Z);

        public static void Zigzag(this ByteBuffer output, long value) => output.Varint(unchecked((ulong)(value << 1 ^ value >> 63)));

        private static int Coord(this ref ProtoReader reader, int from)
        {
            long value = from + reader.Within(2 * Spot.MaxCoord);
            return Math.Abs(value) <= Spot.MaxCoord ? (int)value : throw new FormatException("A coordinate is out of range.");
        }
    }
}
