#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>
    /// <c>| head u8 | count varint? | facing u8? | for each spot: X zigzag, Y zigzag, Z zigzag? |</c>
    /// In cells, the spots but the first and the last are middles of cells, and take a byte each if they are near.
    /// </summary>
    internal static class Figures
    {
        private const int CountMask = 0x0F, HasHeight = 0x10, HasFacing = 0x20, IsStream = 0x40;
        /// <summary>One bit, which means the first in a stream and the second elsewhere.</summary>
        private const int IsMoving = 0x80, InCells = 0x80;
        /// <summary>Half a byte that says that a varint follows.</summary>
        private const int FarCells = 15;
        private const int Unit = (int)Spot.Unit;

        public static void Write(ByteBuffer output, Figure figure, Spot from)
        {
            var spots = figure.Spots;
            bool cells = spots.Count > 2, height = false;
            for (int i = 1; i < spots.Count - 1; i++) cells &= spots[i].Is(Middle(spots[i], spots[0].Z));
            foreach (Spot spot in spots) height |= spot.Z != from.Z;
            int head = (height ? HasHeight : 0) | (figure.Facing != null ? HasFacing : 0) | (cells ? InCells : 0);
            if (figure.Stream) head |= figure.Moving ? IsStream | IsMoving : IsStream;
            output.Byte(spots.Count <= CountMask ? head | spots.Count : head);
            if (spots.Count > CountMask) output.Varint((ulong)spots.Count);
            if (figure.Facing is byte facing) output.Byte(facing);
            for (int i = 0; i < spots.Count; from = spots[i++])
            {
                if (cells && i > 0 && i < spots.Count - 1) WriteCell(output, Middle(from, 0), spots[i]);
                else output.SpotAfter(from, spots[i], height);
            }
        }

        public static void Read(ref ProtoReader reader, Figure figure, int maxSpots)
        {
            int head = reader.Byte();
            long count = (head & CountMask) != 0 ? head & CountMask : reader.UpTo(maxSpots);
            figure.Facing = (head & HasFacing) != 0 ? reader.Byte() : (byte?)null;
            figure.Stream = (head & IsStream) != 0;
            figure.Moving = figure.Stream && (head & IsMoving) != 0;
            if (count == 0 || figure.Stream && count != 1) throw new FormatException("A figure has the wrong number of spots.");
            figure.Spots.Clear();
            Spot spot = default;
            for (int i = 0; i < count; i++)
            {
                bool cell = (head & InCells) != 0 && i > 0 && i < count - 1;
                figure.Spots.Add(spot = cell ? ReadCell(ref reader, Middle(spot, spot.Z)) : reader.SpotAfter(spot, (head & HasHeight) != 0));
            }
        }

        private static Spot Middle(Spot spot, int z) => new Spot((spot.X & -Unit) + Unit / 2, (spot.Y & -Unit) + Unit / 2, z);

        private static void WriteCell(ByteBuffer output, Spot from, Spot to)
        {
            ulong x = Numbers.Zigzag((to.X - from.X) / Unit), y = Numbers.Zigzag((to.Y - from.Y) / Unit);
            output.Byte((int)(Math.Min(x, FarCells) | Math.Min(y, FarCells) << 4));
            if (x >= FarCells) output.Varint(x - FarCells);
            if (y >= FarCells) output.Varint(y - FarCells);
        }

        private static Spot ReadCell(ref ProtoReader reader, Spot from)
        {
            static int Coord(ref ProtoReader rest, int start, long half) =>
                Numbers.Coord(start + Unit * Numbers.Unzigzag(half < FarCells ? half : half + rest.UpTo(4 * Spot.MaxCoord / Unit)));
            int halves = reader.Byte();
            return new Spot(Coord(ref reader, from.X, halves & 0x0F), Coord(ref reader, from.Y, halves >> 4), from.Z);
        }
    }
}
