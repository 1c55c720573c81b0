#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary><c>| head u8 | count varint? | facing u8? | for each spot: X zigzag, Y zigzag, Z zigzag? |</c></summary>
    internal static class Figures
    {
        private const int CountMask = 0x0F, HasHeight = 0x10, HasFacing = 0x20, IsStream = 0x40, IsMoving = 0x80;

        public static void Write(ByteBuffer output, Figure figure, Spot from)
        {
            int count = figure.Spots.Count;
            int head = (figure.Facing != null ? HasFacing : 0) | (figure.Stream ? IsStream : 0) | (figure.Moving ? IsMoving : 0);
            foreach (Spot spot in figure.Spots) head |= spot.Z != from.Z ? HasHeight : 0;
            output.Byte(count <= CountMask ? head | count : head);
            if (count > CountMask) output.Varint((ulong)count);
            if (figure.Facing is byte facing) output.Byte(facing);
            foreach (Spot spot in figure.Spots)
            {
                output.Zigzag(spot.X - from.X);
                output.Zigzag(spot.Y - from.Y);
                if ((head & HasHeight) != 0) output.Zigzag(spot.Z - from.Z);
                from = spot;
            }
        }

        public static void ReadLeg(ref ProtoReader reader, Figure leg)
        {
            int head = reader.Byte();
            long count = (head & CountMask) != 0 ? head & CountMask : reader.UpTo(Figure.MaxLegSpots);
            leg.Facing = (head & HasFacing) != 0 ? reader.Byte() : (byte?)null;
            leg.Stream = (head & IsStream) != 0;
            leg.Moving = (head & IsMoving) != 0;
            if (count == 0 || leg.Stream && count != 1) throw new FormatException("A leg has the wrong number of spots.");
            leg.Spots.Clear();
            for (Spot spot = default; count > 0; count--) leg.Spots.Add(spot = reader.SpotAfter(spot, (head & HasHeight) != 0));
        }
    }
}
