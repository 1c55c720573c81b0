#nullable enable
using System;
using System.Buffers.Binary;
using System.Text;

namespace Evenstep.Proto
{
    /// <summary>Writes protobuf's wire format, for generated code.</summary>
    public struct ProtoWriter
    {
        private readonly ByteBuffer output;
        private int depth;

        internal ProtoWriter(ByteBuffer output)
        {
            this.output = output;
            depth = 0;
        }

        public void Tag(uint tag) => output.Varint(tag);
        public void Bool(bool value) => output.Byte(value ? 1 : 0);
        public void Int32(int value) => Int64(value);
        public void Int64(long value) => output.Varint(unchecked((ulong)value));
        public void UInt32(uint value) => output.Varint(value);
        public void UInt64(ulong value) => output.Varint(value);
        public void SInt32(int value) => SInt64(value);
        public void SInt64(long value) => Int64(value << 1 ^ value >> 63);
        public void Fixed32(uint value) => BinaryPrimitives.WriteUInt32LittleEndian(output.Append(4), value);
        public void Fixed64(ulong value) => BinaryPrimitives.WriteUInt64LittleEndian(output.Append(8), value);
        public void SFixed32(int value) => BinaryPrimitives.WriteInt32LittleEndian(output.Append(4), value);
        public void SFixed64(long value) => BinaryPrimitives.WriteInt64LittleEndian(output.Append(8), value);
        public void Float(float value) => SFixed32(BitConverter.SingleToInt32Bits(value));
        public void Double(double value) => SFixed64(BitConverter.DoubleToInt64Bits(value));

        public void String(string? value)
        {
            value ??= "";
            int size = Encoding.UTF8.GetByteCount(value);
            output.Varint((ulong)size);
            output.Reserve(size);
            output.Length += Encoding.UTF8.GetBytes(value, 0, value.Length, output.Array, output.Length);
        }

        public void Bytes(ReadOnlyMemory<byte> value)
        {
            output.Varint((ulong)value.Length);
            output.Write(value.Span);
        }

        public void Message(ProtoMessage? value)
        {
            int at = Begin();
            Nested(value);
            End(at);
        }

        public void Group(ProtoMessage? value, uint tag)
        {
            Nested(value);
            Tag(tag + 1);
        }

        /// <summary>Starts a value that follows its length. <see cref="End"/> takes the result.</summary>
        public int Begin()
        {
            output.Byte(0);
            return output.Length;
        }

        public void End(int at)
        {
            int size = output.Length - at;
            int extra = ByteBuffer.VarintSize((ulong)size) - 1;
            output.Reserve(extra);
            if (extra > 0) Buffer.BlockCopy(output.Array, at, output.Array, at + extra, size);
            output.Length = at - 1;
            output.Varint((ulong)size);
            output.Length += size;
        }

        internal void Raw(ReadOnlySpan<byte> bytes) => output.Write(bytes);

        private void Nested(ProtoMessage? value)
        {
            if (++depth > ProtoMessage.MaxDepth) throw new InvalidOperationException("The message is nested over 100 deep, or contains itself.");
            value?.Write(ref this);
            depth--;
        }
    }
}
