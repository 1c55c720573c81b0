#nullable enable
using System;
using System.Buffers.Binary;
using System.Text;
using Evenstep.Proto;

namespace Evenstep.Wire
{
    /// <summary>Cuts one connection's bytes into frames, with the checks of docs/protocol.md in their order.</summary>
    internal sealed class FrameReader
    {
        private const int MaxSkipped = 4096, MaxRecordBytes = 16_384, Slack = 256;

        private static readonly string[] httpMethods = { "GET ", "HEAD ", "POST ", "PUT ", "DELETE ", "CONNECT ", "OPTIONS ", "TRACE ", "PATCH ", "PRI " };

        private readonly ByteBuffer buffer = new ByteBuffer();
        private int position, skipped, limit = MaxRecordBytes + Slack;
        private bool begun;

        public FrameReader() => buffer.Reserve(64 * 1024);

        public void Allow(int maxMessageBytes) => limit = Math.Max(MaxRecordBytes, maxMessageBytes) + Slack;

        /// <summary>Ends the loan of earlier bodies.</summary>
        public void Push(ReadOnlySpan<byte> bytes)
        {
            if (position > 0) buffer.DropFront(position);
            position = 0;
            buffer.Write(bytes);
        }

        /// <summary>Returns false until a whole frame has come, and throws <see cref="EvenstepException"/> for a bad one.</summary>
        public bool Next(out Packet packet, out uint sequence, out ReadOnlySpan<byte> body)
        {
            (packet, sequence) = (default, 0);
            body = default;
            if (!FindMagic()) return false;
            var header = buffer.Span.Slice(position);
            int flags = header.At(3);
            uint length = BinaryPrimitives.ReadUInt32LittleEndian(header.Slice(12));
            if (header.At(2) != FrameWriter.Version) throw Errors.Version.New();
            if ((flags & Packet.ReservedFlag) != 0) throw Errors.BadFrame.New();
            if (length > limit) throw Errors.TooLarge.With("limit", limit);
            if (header.Length < FrameWriter.HeaderSize + length) return false;
            int from = position + FrameWriter.HeaderSize;
            position = from + (int)length;
            skipped = 0;
            if (FrameWriter.Crc(buffer.Array, from, position) != BinaryPrimitives.ReadUInt32LittleEndian(header.Slice(16))) throw Errors.BadChecksum.New();
            sequence = BinaryPrimitives.ReadUInt32LittleEndian(header.Slice(8));
            try
            {
                body = Packet.Read(BinaryPrimitives.ReadUInt32LittleEndian(header.Slice(4)), flags, buffer.Span.Slice(from, (int)length), out packet);
                if ((flags & Packet.BatchFlag) != 0) CheckBatch(packet, body);
            }
            catch (FormatException cause) { throw Errors.BadFrame.New(cause); }
            return true;
        }

        private static void CheckBatch(in Packet packet, ReadOnlySpan<byte> records)
        {
            if (packet.Id != Ids.Batch || packet.Flags != Packet.BatchFlag || records.IsEmpty || records.Length > MaxRecordBytes)
            {
                throw new FormatException("The batch is malformed.");
            }
            while (!records.IsEmpty) Packet.ReadRecord(ref records, out _);
        }

        private bool FindMagic()
        {
            if (!begun && buffer.Length >= FrameWriter.HeaderSize)
            {
                begun = true;
                string start = Encoding.ASCII.GetString(buffer.Array, 0, 8);
                foreach (string method in httpMethods)
                {
                    if (start.StartsWith(method, StringComparison.Ordinal)) throw Errors.BadFrame.New();
                }
            }
            for (; begun && buffer.Length - position >= 2; position++)
            {
                if (BinaryPrimitives.ReadUInt16LittleEndian(buffer.Span.Slice(position)) == FrameWriter.Magic) break;
                if (++skipped > MaxSkipped) throw Errors.BadFrame.New();
            }
            return buffer.Length - position >= FrameWriter.HeaderSize;
        }
    }
}
