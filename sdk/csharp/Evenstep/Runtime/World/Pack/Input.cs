#nullable enable
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>
    /// <c>| generation u8 | applied varint | missing varint |</c> and, if there are moves,
    /// <c>| epoch varint | first varint | for each: time zigzag, figure |</c>
    /// </summary>
    internal static class Input
    {
        public const int MaxBytes = 1000;

        /// <summary>Fills an empty buffer, with as many of the moves as fit.</summary>
        public static void Write(ByteBuffer output, byte generation, long applied, uint missing, long epoch, long first, List<Figure> moves)
        {
            output.Byte(generation);
            output.Varint((ulong)applied);
            output.Varint(missing);
            if (moves.Count == 0) return;
            output.Varint((ulong)epoch);
            output.Varint((ulong)first);
            long time = 0;
            Spot from = default;
            foreach (Figure move in moves)
            {
                int fitted = output.Length;
                output.Zigzag(move.Time - time);
                Figures.Write(output, move, from);
                if (output.Length > MaxBytes)
                {
                    output.Length = fitted;
                    return;
                }
                (time, from) = (move.Time, move.Spots[0]);
            }
        }
    }
}
