#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep.Wire
{
    internal static class Ids
    {
        public const uint HelloReq = 0x201, HelloRsp = 0x202, LoginReq = 0x301, LoginRsp = 0x302, ResumeReq = 0x401, ResumeRsp = 0x402;
        public const uint Heartbeat = 0x503, Ack = 0x603, Close = 0x703, Batch = 0x803, Settle = 0x903, BulkData = 0xB03, BulkAck = 0xC03;
        public const uint RoomJoined = 0xF0000503, RoomLeft = 0xF0000603;
        public const uint BulkOffer = 0xF1000103, BulkEnd = 0xF1000203, BulkCancel = 0xF1000303, BulkDone = 0xF1000403;
        public const uint RoomModule = 240, BulkModule = 241;
    }

    /// <summary>All of a message but its body, with the codec of its envelope. See docs/protocol.md.</summary>
    internal struct Packet
    {
        public const int CodecMask = 0x07, SealedFlag = 0x08, FragmentFlag = 0x10, BatchFlag = 0x20, EnvelopeFlag = 0x40, ReservedFlag = 0x80;
        private const uint AckBit = 0x01, CallBit = 0x02, ErrorBit = 0x04, SeatBit = 0x08, ClassBit = 0x10, KeyBit = 0x20, StampBit = 0x40;

        public uint Id;
        /// <summary>Never the envelope's.</summary>
        public int Flags;
        public ulong Ack, Call, Seat, Key, Stamp;
        public MessageClass Class;
        public bool Error, Keyed;

        public readonly uint Module => Id >> 24;
        public readonly bool IsLatest => Class == MessageClass.Realtime || Class == MessageClass.Soft;
        public readonly bool IsFragment => (Flags & FragmentFlag) != 0;

        /// <summary>Its length byte included.</summary>
        public readonly int EnvelopeSize => Mask == 0 ? 0
            : 2 + SizeOf(Ack) + SizeOf(Call) + SizeOf(Seat) + SizeOf((ulong)Class) + (Keyed ? ByteBuffer.VarintSize(Key) : 0) + SizeOf(Stamp);

        private readonly uint Mask => (Ack != 0 ? AckBit : 0) | (Call != 0 ? CallBit : 0) | (Error ? ErrorBit : 0) | (Seat != 0 ? SeatBit : 0)
            | (Class != 0 ? ClassBit : 0) | (Keyed ? KeyBit : 0) | (Stamp != 0 ? StampBit : 0);

        /// <summary>What the message counts as against the limits on queues.</summary>
        public readonly int RecordSize(int bodySize) => 5 + ByteBuffer.VarintSize((ulong)(bodySize + EnvelopeSize)) + bodySize + EnvelopeSize;

        public readonly void WriteEnvelope(ByteBuffer output)
        {
            if (Mask == 0) return;
            output.Byte(EnvelopeSize - 1);
            output.Varint(Mask);
            if (Ack != 0) output.Varint(Ack);
            if (Call != 0) output.Varint(Call);
            if (Seat != 0) output.Varint(Seat);
            if (Class != 0) output.Varint((ulong)Class);
            if (Keyed) output.Varint(Key);
            if (Stamp != 0) output.Varint(Stamp);
        }

        /// <summary>Returns the body after the envelope, or throws <see cref="FormatException"/>.</summary>
        public static ReadOnlySpan<byte> Read(uint id, int flags, ReadOnlySpan<byte> body, out Packet packet)
        {
            packet = new Packet { Id = id, Flags = flags & ~EnvelopeFlag };
            if ((flags & EnvelopeFlag) == 0) return body;
            var outer = new ProtoReader(body);
            var reader = new ProtoReader(outer.Take(outer.Take(1).At(0)));
            ulong mask = reader.UInt64();
            if ((mask & AckBit) != 0) packet.Ack = reader.UInt64();
            if ((mask & CallBit) != 0) packet.Call = reader.UInt64();
            packet.Error = (mask & ErrorBit) != 0;
            if ((mask & SeatBit) != 0) packet.Seat = reader.UInt64();
            ulong delivery = (mask & ClassBit) != 0 ? reader.UInt64() : 0;
            if (delivery > (ulong)MessageClass.Notice) throw new FormatException("The class is unknown.");
            packet.Class = (MessageClass)delivery;
            packet.Keyed = (mask & KeyBit) != 0;
            if (packet.Keyed) packet.Key = reader.UInt64();
            if ((mask & StampBit) != 0) packet.Stamp = reader.UInt64();
            return outer.Rest();
        }

        /// <summary>Reads the first record of a batch, and leaves the others in <paramref name="records"/>.</summary>
        public static ReadOnlySpan<byte> ReadRecord(ref ReadOnlySpan<byte> records, out Packet packet)
        {
            var reader = new ProtoReader(records);
            int flags = reader.Take(1).At(0);
            uint id = reader.Fixed32();
            var body = Read(id, flags, reader.Take(reader.UInt64()), out packet);
            if ((flags & (BatchFlag | ReservedFlag)) != 0 || packet.Ack != 0) throw new FormatException("A record has what only a frame may.");
            records = reader.Rest();
            return body;
        }

        private static int SizeOf(ulong value) => value == 0 ? 0 : ByteBuffer.VarintSize(value);
    }
}
