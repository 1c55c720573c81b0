#nullable enable
using System;
using System.Buffers.Binary;
using Evenstep.Proto;

namespace Evenstep.Wire
{
    /// <summary>LZ4's block format. Neither direction allocates.</summary>
    internal sealed class Lz4
    {
        private const int MinMatch = 4, MaxOffset = 65_535, HashBits = 12;
        // The format ends with literals, and starts no match near the end.
        private const int LastLiterals = 5, MatchMargin = 12;

        private readonly int[] seen = new int[1 << HashBits];

        public void Compress(ReadOnlySpan<byte> input, ByteBuffer output)
        {
            int anchor = 0;
            for (int at = 0; at + MatchMargin < input.Length;)
            {
                uint word = Word(input, at);
                ref int slot = ref seen[unchecked(word * 2654435761u) >> 32 - HashBits];
                int from = slot;
                slot = at;
                // What an earlier body left in the table is only a bad guess.
                if (from >= at || at - from > MaxOffset || Word(input, from) != word)
                {
                    at += 1 + (at - anchor >> 6);
                    continue;
                }
                int length = MinMatch;
                while (at + length < input.Length - LastLiterals && input.At(from + length) == input.At(at + length)) length++;
                WriteLiterals(input.Slice(anchor, at - anchor), length - MinMatch, output);
                BinaryPrimitives.WriteUInt16LittleEndian(output.Append(2), (ushort)(at - from));
                WriteLength(length - MinMatch, output);
                anchor = at += length;
            }
            WriteLiterals(input.Slice(anchor), 0, output);
        }

        /// <summary>Fills <paramref name="output"/> exactly, or throws <see cref="FormatException"/>.</summary>
        public static void Inflate(ReadOnlySpan<byte> input, Span<byte> output)
        {
            var reader = new ProtoReader(input);
            int at = 0;
            while (reader.More)
            {
                int token = reader.Take(1).At(0);
                int length = ReadLength(ref reader, token >> 4, output.Length - at);
                reader.Take((ulong)length).CopyTo(output.Slice(at));
                at += length;
                if (!reader.More) break;
                int offset = BinaryPrimitives.ReadUInt16LittleEndian(reader.Take(2));
                if (offset == 0 || offset > at) throw new FormatException("A match starts before the data.");
                for (int end = at + MinMatch + ReadLength(ref reader, token & 15, output.Length - at - MinMatch); at < end; at++) output[at] = output[at - offset];
            }
            if (at != output.Length) throw new FormatException("The data is shorter than stated.");
        }

        private static uint Word(ReadOnlySpan<byte> input, int at) => BinaryPrimitives.ReadUInt32LittleEndian(input.Slice(at));

        private static void WriteLiterals(ReadOnlySpan<byte> literals, int match, ByteBuffer output)
        {
            output.Byte(Math.Min(literals.Length, 15) << 4 | Math.Min(match, 15));
            WriteLength(literals.Length, output);
            output.Write(literals);
        }

        private static void WriteLength(int length, ByteBuffer output)
        {
            for (length -= 15; length >= 0; length -= 255) output.Byte(Math.Min(length, 255));
        }

        private static int ReadLength(ref ProtoReader reader, int length, int room)
        {
            for (int more = length == 15 ? 255 : 0; more == 255 && length <= room; length += more) more = reader.Take(1).At(0);
            return length <= room ? length : throw new FormatException("The data is longer than stated.");
        }
    }
}
