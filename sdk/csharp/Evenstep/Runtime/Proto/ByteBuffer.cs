#nullable enable
using System;
using System.Buffers;

namespace Evenstep.Proto
{
    /// <summary>Bytes that grow at the end. It keeps its memory when cleared.</summary>
    public sealed class ByteBuffer : IBufferWriter<byte>
    {
        internal byte[] Array = System.Array.Empty<byte>();

        public int Length { get; internal set; }

        /// <summary>What has been written, valid until the next change.</summary>
        public ReadOnlySpan<byte> Span => new ReadOnlySpan<byte>(Array, 0, Length);

        public void Clear() => Length = 0;

        public void Write(ReadOnlySpan<byte> bytes) => bytes.CopyTo(Append(bytes.Length));

        public void Advance(int count)
        {
            if (count < 0 || count > Array.Length - Length) throw new ArgumentOutOfRangeException(nameof(count));
            Length += count;
        }

        public Memory<byte> GetMemory(int sizeHint = 0)
        {
            Reserve(Math.Max(sizeHint, 1));
            return new Memory<byte>(Array, Length, Array.Length - Length);
        }

        public Span<byte> GetSpan(int sizeHint = 0) => GetMemory(sizeHint).Span;

        internal void Reserve(int count)
        {
            if (count <= Array.Length - Length) return;
            // With room to spare, so that a message which grows by a byte costs nothing.
            System.Array.Resize(ref Array, checked(Math.Max((Length + count) / 4 * 5 + 64, 2 * Array.Length)));
        }

        internal Span<byte> Append(int count)
        {
            Reserve(count);
            Length += count;
            return new Span<byte>(Array, Length - count, count);
        }

        internal void Byte(int value)
        {
            Reserve(1);
            Array[Length++] = unchecked((byte)value);
        }

        internal void Varint(ulong value)
        {
            Reserve(10);
            for (; value >= 0x80; value >>= 7) Array[Length++] = (byte)(value & 0x7F | 0x80);
            Array[Length++] = (byte)value;
        }

        internal static int VarintSize(ulong value)
        {
            int size = 1;
            for (; value >= 0x80; value >>= 7) size++;
            return size;
        }

        internal void DropFront(int count)
        {
            Buffer.BlockCopy(Array, count, Array, 0, Length - count);
            Length -= count;
        }
    }
}
