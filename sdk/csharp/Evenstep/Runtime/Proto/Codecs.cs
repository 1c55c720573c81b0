#nullable enable
using System;

namespace Evenstep.Proto
{
    /// <summary>Turns messages of one type into bodies and back. It runs on the game's thread.</summary>
    public interface ICodec<T> where T : class
    {
        void Encode(T message, ByteBuffer output);

        /// <summary>The body is borrowed. <paramref name="spare"/> is an earlier result that may be overwritten and returned.</summary>
        T Decode(ReadOnlySpan<byte> body, T? spare);
    }

    /// <summary>The codec of generated messages.</summary>
    public sealed class ProtoCodec<T> : ICodec<T> where T : ProtoMessage
    {
        private readonly Func<T> create;

        public ProtoCodec(Func<T> create) => this.create = create;

        public void Encode(T message, ByteBuffer output) => message.WriteTo(output);

        public T Decode(ReadOnlySpan<byte> body, T? spare)
        {
            T message = spare ?? create();
            message.Parse(body);
            return message;
        }
    }

    /// <summary>Stands where the schema asks for JSON, which generated C# does not speak.</summary>
    public sealed class MissingJsonCodec<T> : ICodec<T> where T : class
    {
        private readonly string name;

        public MissingJsonCodec(string name) => this.name = name;

        public void Encode(T message, ByteBuffer output) => throw Refusal();

        public T Decode(ReadOnlySpan<byte> body, T? spare) => throw Refusal();

        /// <summary>Throws at once what decoding would throw only when a message came.</summary>
        internal static void Refuse(ICodec<T> codec)
        {
            if (codec is MissingJsonCodec<T> missing) throw missing.Refusal();
        }

        private Exception Refusal() =>
            new NotSupportedException($"{name} has the codec JSON, which generated C# lacks; pass a codec to WireType.With, or use PROTOBUF.");
    }
}
