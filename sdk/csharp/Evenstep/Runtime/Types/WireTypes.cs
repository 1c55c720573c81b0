#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep
{
    /// <summary>A generated notify, which knows its own type.</summary>
    public interface INotify<T> where T : class
    {
        NotifyType<T> WireType { get; }
    }

    /// <summary>A generated request, which knows its own type.</summary>
    public interface IRequest<TRequest, TResponse> where TRequest : class where TResponse : class
    {
        RequestType<TRequest, TResponse> WireType { get; }
    }

    /// <summary>Ties an id to a class and its codec.</summary>
    public abstract class WireType<T> where T : class
    {
        private protected WireType(MessageInfo info, ICodec<T> codec) => (Info, Codec) = (info, codec);

        public MessageInfo Info { get; }
        public ICodec<T> Codec { get; }
    }

    public sealed class NotifyType<T> : WireType<T> where T : class
    {
        /// <summary><paramref name="key"/> says which older realtime or soft messages a newer one replaces.</summary>
        public NotifyType(MessageInfo info, ICodec<T> codec, Func<T, ulong>? key = null) : base(info.Require(Kind.Notify), codec) => Key = key;

        internal Func<T, ulong>? Key { get; }

        /// <summary>The same message as another class, such as one of Google.Protobuf.</summary>
        public NotifyType<TOther> With<TOther>(ICodec<TOther> codec, Func<TOther, ulong>? key = null) where TOther : class
        {
            if (Key != null && key == null) throw new ArgumentException($"{Info} has a key; pass a function that reads it.", nameof(key));
            return new NotifyType<TOther>(Info, codec, key);
        }
    }

    public sealed class ViewType<T> : WireType<T> where T : class
    {
        public ViewType(MessageInfo info, ICodec<T> codec) : base(info.Require(Kind.View), codec) { }

        /// <summary>The same view as another class, such as one of Google.Protobuf.</summary>
        public ViewType<TOther> With<TOther>(ICodec<TOther> codec) where TOther : class => new ViewType<TOther>(Info, codec);
    }

    public sealed class RequestType<TRequest, TResponse> : WireType<TRequest> where TRequest : class where TResponse : class
    {
        public RequestType(MessageInfo info, ICodec<TRequest> codec, ICodec<TResponse> responseCodec) : base(info.Require(Kind.Request), codec) =>
            ResponseCodec = responseCodec;

        public ICodec<TResponse> ResponseCodec { get; }

        /// <summary>The same call with other classes, such as those of Google.Protobuf.</summary>
        public RequestType<TIn, TOut> With<TIn, TOut>(ICodec<TIn> codec, ICodec<TOut> responseCodec) where TIn : class where TOut : class =>
            new RequestType<TIn, TOut>(Info, codec, responseCodec);
    }
}
