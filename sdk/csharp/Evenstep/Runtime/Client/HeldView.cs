#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep
{
    /// <summary>A view as the bytes of its fields, which needs no schema, and the message last decoded from them.</summary>
    internal sealed class HeldView
    {
        private const int MaxBytes = 16 << 20;

        private readonly HashSet<ulong> changed = new HashSet<ulong>();
        private ByteBuffer bytes = new ByteBuffer(), next = new ByteBuffer();
        private object? value, decodedAs;

        public ReadOnlySpan<byte> Body => bytes.Span;

        /// <summary>Whether every update that it is made of was sealed.</summary>
        public bool Sealed { get; private set; }

        public void Update(ReadOnlySpan<byte> update, bool isSealed)
        {
            var reader = new ProtoReader(update);
            ulong count = reader.UInt64();
            changed.Clear();
            for (ulong i = 0; i < count; i++) changed.Add(reader.UInt64());
            next.Clear();
            if (count > 0) CopyFields(bytes.Span);
            changed.Clear();
            CopyFields(reader.Rest());
            if (next.Length > MaxBytes) throw new FormatException("The view has grown beyond 16 MiB.");
            (bytes, next) = (next, bytes);
            Sealed = isSealed && (count == 0 || Sealed);
            decodedAs = null;
        }

        public T Value<T>(ViewType<T> type) where T : class
        {
            if (decodedAs != type) value = Client.Decode(type.Info, type.Codec, Body, value as T);
            decodedAs = type;
            return (T)value!;
        }

        private void CopyFields(ReadOnlySpan<byte> message)
        {
            for (var reader = new ProtoReader(message); reader.More;)
            {
                int start = reader.Position;
                uint tag = reader.Tag();
                reader.Skip(tag);
                if (!changed.Contains(tag >> 3)) next.Write(reader.Since(start));
            }
        }
    }
}
