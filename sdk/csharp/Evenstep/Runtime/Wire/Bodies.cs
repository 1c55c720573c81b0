#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep.Wire
{
    /// <summary>Compresses and inflates bodies. Each result is borrowed until the next call of the same method.</summary>
    internal sealed class Bodies
    {
        public const int Lz4Flag = 1, ZlibFlag = 3;

        private readonly ByteBuffer packed = new ByteBuffer(), inflated = new ByteBuffer();
        private readonly Lz4 lz4 = new Lz4();

        /// <summary>Compresses if that is called for and helps, and then sets the packet's flag.</summary>
        public ReadOnlySpan<byte> Compress(ref Packet packet, ReadOnlySpan<byte> body, MessageCompression when, int codec)
        {
            bool wanted = when == MessageCompression.From64Bytes ? body.Length >= 64 : when == MessageCompression.Above256Bytes && body.Length > 256;
            if (!wanted || codec == 0 || packet.Module == Ids.RoomModule || packet.Module == Ids.BulkModule) return body;
            packed.Clear();
            packed.Varint((ulong)body.Length);
            if (codec == Lz4Flag) lz4.Compress(body, packed);
            else Zlib.Compress(body, packed);
            if (packed.Length >= body.Length) return body;
            packet.Flags |= codec;
            return packed.Span;
        }

        /// <summary>Returns the original body, or throws too_large or bad_body.</summary>
        public ReadOnlySpan<byte> Inflate(Packet packet, ReadOnlySpan<byte> body, int limit)
        {
            int codec = packet.Flags & Packet.CodecMask;
            if (codec == 0) return body;
            try
            {
                var reader = new ProtoReader(body);
                ulong size = reader.UInt64();
                if (size > (ulong)limit) throw Errors.TooLarge.With("limit", limit);
                inflated.Clear();
                Span<byte> output = inflated.Append((int)size);
                if (codec == Lz4Flag) Lz4.Inflate(reader.Rest(), output);
                else Zlib.Inflate(reader.Rest(), inflated.Array, output.Length);
                return output;
            }
            catch (FormatException cause) { throw Errors.BadBody.With("cause", "compression", cause); }
        }
    }
}
