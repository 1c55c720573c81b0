#nullable enable
using System;
using System.Buffers.Binary;
using System.Text;

namespace Evenstep.Proto
{
    /// <summary>Reads protobuf's wire format, for generated code. Bad input is a <see cref="FormatException"/>.</summary>
    public ref struct ProtoReader
    {
        private const int StartGroup = 3, EndGroup = 4;
        private const int MaxComparedBytes = 1024;

        private readonly ReadOnlySpan<byte> input;
        private int limit, depth;
        internal int Position;

        internal ProtoReader(ReadOnlySpan<byte> input)
        {
            this.input = input;
            limit = input.Length;
            Position = depth = 0;
        }

        public bool More => Position < limit;

        public uint Tag()
        {
            ulong tag = UInt64();
            if (tag < 8 || tag > uint.MaxValue) throw new FormatException("A field's number is out of range.");
            return (uint)tag;
        }

        public ulong UInt64()
        {
            ulong value = 0;
            for (int shift = 0; shift < 64 && More; shift += 7)
            {
                byte next = input.At(Position++);
                if (shift == 63 && next > 1) break;
                value |= (ulong)(next & 0x7F) << shift;
                if (next < 0x80) return value;
            }
            throw new FormatException("A varint is cut short or too long.");
        }

        public bool Bool() => UInt64() != 0;
        public int Int32() => unchecked((int)UInt64());
        public long Int64() => unchecked((long)UInt64());
        public uint UInt32() => unchecked((uint)UInt64());
        public int SInt32() => (int)Unzigzag(UInt32());
        public long SInt64() => Unzigzag(UInt64());
        public uint Fixed32() => BinaryPrimitives.ReadUInt32LittleEndian(Take(4));
        public ulong Fixed64() => BinaryPrimitives.ReadUInt64LittleEndian(Take(8));
        public int SFixed32() => BinaryPrimitives.ReadInt32LittleEndian(Take(4));
        public long SFixed64() => BinaryPrimitives.ReadInt64LittleEndian(Take(8));
        public float Float() => BitConverter.Int32BitsToSingle(SFixed32());
        public double Double() => BitConverter.Int64BitsToDouble(SFixed64());

        /// <summary>Returns the string that was here last time, if it is the same.</summary>
        public string String(ref Spares<string> spares)
        {
            var bytes = Take(UInt64());
            string? old = spares.Next;
            return spares.Use(bytes.IsEmpty ? "" : old != null && Spells(bytes, old) ? old : Encoding.UTF8.GetString(bytes));
        }

        public ReadOnlyMemory<byte> Bytes(ref Spares<byte[]> spares)
        {
            var bytes = Take(UInt64());
            byte[] array = spares.Next ?? Array.Empty<byte>();
            if (array.Length < bytes.Length) array = new byte[Math.Max(bytes.Length, 2 * array.Length)];
            bytes.CopyTo(spares.Use(array));
            return new ReadOnlyMemory<byte>(array, 0, bytes.Length);
        }

        public T Fresh<T>(ref Spares<T> spares, Func<T> create) where T : ProtoMessage
        {
            T message = spares.Use(spares.Next ?? create());
            message.Clear();
            return message;
        }

        public T Message<T>(T into) where T : ProtoMessage
        {
            int outer = Enter();
            Descend();
            while (More) into.Read(ref this, Position, Tag());
            depth--;
            Leave(outer);
            return into;
        }

        public T Group<T>(T into, uint tag) where T : ProtoMessage
        {
            Descend();
            for (int start = Position; ; start = Position)
            {
                uint next = Tag();
                if (next == tag + 1) break;
                into.Read(ref this, start, next);
            }
            depth--;
            return into;
        }

        /// <summary>Narrows the input to a value that follows its length. <see cref="Leave"/> takes the result.</summary>
        public int Enter()
        {
            int outer = limit, size = Take(UInt64()).Length;
            limit = Position;
            Position -= size;
            return outer;
        }

        public void Leave(int outer) => limit = outer;

        public void Skip(uint tag)
        {
            switch (tag & 7)
            {
                case 0: UInt64(); break;
                case 1: Take(8); break;
                case 2: Take(UInt64()); break;
                case 5: Take(4); break;
                case StartGroup:
                    Descend();
                    for (uint next; (next = Tag()) != tag + 1;) Skip(next);
                    depth--;
                    break;
                case EndGroup: throw new FormatException("A group ends that did not begin.");
                default: throw new FormatException("A field has an unknown wire type.");
            }
        }

        internal ReadOnlySpan<byte> Take(ulong count)
        {
            if (count > (ulong)(limit - Position)) throw new FormatException("A value is cut short.");
            Position += (int)count;
            return input.Slice(Position - (int)count, (int)count);
        }

        internal ReadOnlySpan<byte> Rest() => Take((ulong)(limit - Position));

        internal ReadOnlySpan<byte> Since(int start) => input.Slice(start, Position - start);

        private void Descend()
        {
            if (++depth > ProtoMessage.MaxDepth) throw new FormatException("The message is nested over 100 deep.");
        }

        private static long Unzigzag(ulong value) => (long)(value >> 1) ^ -(long)(value & 1);

        private static bool Spells(ReadOnlySpan<byte> bytes, string text)
        {
            if (bytes.Length > MaxComparedBytes || text.Length > bytes.Length) return false;
            Span<char> chars = stackalloc char[bytes.Length];
            return chars.Slice(0, Encoding.UTF8.GetChars(bytes, chars)).SequenceEqual(text.AsSpan());
        }
    }
}
