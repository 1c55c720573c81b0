#nullable enable
using System;
using System.Buffers.Binary;
using Evenstep.Proto;

namespace Evenstep.Wire
{
    /// <summary>Collects the frames of one write.</summary>
    internal sealed class FrameWriter
    {
        public const int HeaderSize = 20, Magic = 0x474D, Version = 1;

        private static readonly uint[] crcTable = MakeCrcTable();

        private Packet open;
        private int start;

        public FrameWriter(int capacity = 0) => Bytes.Reserve(capacity);

        public ByteBuffer Bytes { get; } = new ByteBuffer();

        /// <summary>Goes into the next frame, and is 0 from then on.</summary>
        public ulong Ack { get; set; }

        /// <summary>The sequence number that a header holds for a message's number.</summary>
        public static uint Shorten(ulong number) => (uint)((number - 1) % uint.MaxValue + 1);

        public static uint Crc(byte[] bytes, int from, int to)
        {
            uint crc = uint.MaxValue;
            for (int i = from; i < to; i++) crc = crcTable[(crc ^ bytes[i]) & 0xFF] ^ crc >> 8;
            return ~crc;
        }

        public void Write(in Packet packet, uint sequence, ReadOnlySpan<byte> body)
        {
            Begin(packet).Write(body);
            End(sequence);
        }

        public void Write(uint id, ProtoMessage message)
        {
            message.WriteTo(Begin(new Packet { Id = id }));
            End();
        }

        /// <summary>Returns where to append the body, before <see cref="End"/>.</summary>
        public ByteBuffer Begin(in Packet packet)
        {
            open = packet;
            (open.Ack, Ack) = (Ack, 0);
            start = Bytes.Length;
            Bytes.Append(HeaderSize);
            open.WriteEnvelope(Bytes);
            return Bytes;
        }

        public void End(uint sequence = 0)
        {
            Span<byte> header = Bytes.Array.AsSpan(start, HeaderSize);
            BinaryPrimitives.WriteUInt16LittleEndian(header, Magic);
            header[2] = Version;
            header[3] = (byte)(open.Flags | (open.EnvelopeSize > 0 ? Packet.EnvelopeFlag : 0));
            BinaryPrimitives.WriteUInt32LittleEndian(header.Slice(4), open.Id);
            BinaryPrimitives.WriteUInt32LittleEndian(header.Slice(8), sequence);
            BinaryPrimitives.WriteInt32LittleEndian(header.Slice(12), Bytes.Length - start - HeaderSize);
            BinaryPrimitives.WriteUInt32LittleEndian(header.Slice(16), Crc(Bytes.Array, start + HeaderSize, Bytes.Length));
        }

        private static uint[] MakeCrcTable()
        {
            var table = new uint[256];
            for (uint i = 0; i < table.Length; i++)
            {
                table[i] = i;
                for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xEDB88320;
            }
            return table;
        }
    }
}
