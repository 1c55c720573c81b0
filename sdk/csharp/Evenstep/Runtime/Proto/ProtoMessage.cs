#nullable enable
using System;

namespace Evenstep.Proto
{
    /// <summary>
    /// The base of generated messages. Parsing into a message again reuses the messages and bytes that
    /// earlier parsing put in it, so clone what must outlast that.
    /// </summary>
    public abstract class ProtoMessage
    {
        internal const int MaxDepth = 100;

        private ByteBuffer? unknown;

        public void Clear()
        {
            unknown?.Clear();
            ClearFields();
        }

        /// <summary>Replaces the contents, or throws <see cref="FormatException"/>.</summary>
        public void Parse(ReadOnlySpan<byte> bytes)
        {
            Clear();
            MergeFrom(bytes);
        }

        public void MergeFrom(ReadOnlySpan<byte> bytes)
        {
            var reader = new ProtoReader(bytes);
            while (reader.More) Read(ref reader, reader.Position, reader.Tag());
        }

        /// <summary>Appends the encoding, with the fields that parsing did not know.</summary>
        public void WriteTo(ByteBuffer output)
        {
            var writer = new ProtoWriter(output);
            Write(ref writer);
        }

        public byte[] ToByteArray()
        {
            var output = new ByteBuffer();
            WriteTo(output);
            return output.Span.ToArray();
        }

        protected void CopyFrom(ProtoMessage other) => Parse(other.ToByteArray());

        protected abstract void ClearFields();

        protected abstract void WriteFields(ref ProtoWriter w);

        /// <summary>Reads the value after a tag, or returns false if the tag is unknown.</summary>
        protected abstract bool ReadField(ref ProtoReader r, uint tag);

        internal void Write(ref ProtoWriter writer)
        {
            WriteFields(ref writer);
            if (unknown != null) writer.Raw(unknown.Span);
        }

        internal void Read(ref ProtoReader reader, int start, uint tag)
        {
            if (ReadField(ref reader, tag)) return;
            reader.Skip(tag);
            (unknown ??= new ByteBuffer()).Write(reader.Since(start));
        }
    }
}
