#nullable enable
using System;
using System.Buffers.Binary;
using System.IO;
using System.IO.Compression;
using Evenstep.Proto;

namespace Evenstep.Wire
{
    /// <summary>RFC 1950 around <see cref="DeflateStream"/>, since .NET Standard has no ZLibStream.</summary>
    internal static class Zlib
    {
        public static void Compress(ReadOnlySpan<byte> input, ByteBuffer output)
        {
            var packed = new MemoryStream();
            using (var deflate = new DeflateStream(packed, CompressionLevel.Fastest, true)) deflate.Write(input.ToArray(), 0, input.Length);
            output.Byte(0x78);
            output.Byte(0x01);
            output.Write(packed.ToArray());
            BinaryPrimitives.WriteUInt32BigEndian(output.Append(4), Adler(input));
        }

        /// <summary>Fills exactly <paramref name="size"/> bytes, or throws <see cref="FormatException"/>.</summary>
        public static void Inflate(ReadOnlySpan<byte> input, byte[] output, int size)
        {
            if (input.Length < 6 || (input.At(0) & 0x0F) != 8 || (input.At(1) & 0x20) != 0 || BinaryPrimitives.ReadUInt16BigEndian(input) % 31 != 0)
            {
                throw new FormatException("The zlib header is wrong.");
            }
            int at = 0;
            try
            {
                using var deflate = new DeflateStream(new MemoryStream(input.Slice(2, input.Length - 6).ToArray()), CompressionMode.Decompress);
                for (int count; at < size && (count = deflate.Read(output, at, size - at)) > 0;) at += count;
                if (at < size || deflate.ReadByte() >= 0) throw new FormatException("The data has another length than stated.");
            }
            catch (Exception cause) when (cause is InvalidDataException || cause is IOException) { throw new FormatException("The data does not inflate.", cause); }
            if (Adler(output.AsSpan(0, size)) != BinaryPrimitives.ReadUInt32BigEndian(input.Slice(input.Length - 4))) throw new FormatException("The checksum is wrong.");
        }

        private static uint Adler(ReadOnlySpan<byte> bytes)
        {
            uint low = 1, high = 0;
            for (int i = 0; i < bytes.Length; i++)
            {
                low = (low + bytes.At(i)) % 65_521;
                high = (high + low) % 65_521;
            }
            return high << 16 | low;
        }
    }
}
