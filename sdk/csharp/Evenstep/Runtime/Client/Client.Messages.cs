#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Proto;

namespace Evenstep
{
    /// <summary>Gets a body that is borrowed until it returns. The seat is null unless a room sent it.</summary>
    internal delegate void BodyHandler(ReadOnlySpan<byte> body, Seat? seat);

    public sealed partial class Client
    {
        private sealed class Subscriber
        {
            public readonly MessageInfo Info;
            public BodyHandler? Handler;

            public Subscriber(MessageInfo info, BodyHandler handler) => (Info, Handler) = (info, handler);
        }

        private readonly Dictionary<uint, Listeners<Subscriber>> subscribers = new Dictionary<uint, Listeners<Subscriber>>();

        /// <summary>
        /// Queues a notify by its class, also while resuming, or throws <see cref="EvenstepException"/>.
        /// The message is encoded at once, so it may be reused.
        /// </summary>
        public void Send<T>(INotify<T> message) where T : class => Post(null, message.WireType, (T)message);

        public void Send<T>(NotifyType<T> type, T message) where T : class => Post(null, type, message);

        /// <summary>
        /// Sends a request; the response is the caller's to keep. Once it is accepted, a deadline, a cancellation,
        /// a resync or the end of the session fails it as <see cref="Errors.OutcomeUnknown"/>.
        /// </summary>
        public Task<TResponse> Call<TRequest, TResponse>(IRequest<TRequest, TResponse> request, CancellationToken cancel = default, CallOptions options = default)
            where TRequest : class where TResponse : class => Ask(null, request.WireType, (TRequest)request, cancel, options);

        public Task<TResponse> Call<TRequest, TResponse>(RequestType<TRequest, TResponse> type, TRequest request, CancellationToken cancel = default, CallOptions options = default)
            where TRequest : class where TResponse : class => Ask(null, type, request, cancel, options);

        /// <summary>Listens until the result is disposed. The message is borrowed until the handler returns: clone it to keep it.</summary>
        public IDisposable On<T>(NotifyType<T> type, Action<T, Seat?> handler) where T : class
        {
            MissingJsonCodec<T>.Refuse(type.Codec);
            T? spare = null;
            return OnBody(type.Info, (body, seat) => handler(spare = Decode(type.Info, type.Codec, body, spare), seat));
        }

        /// <summary>Listens for changes of a view, which is the object that <see cref="Seat.View"/> returns.</summary>
        public IDisposable On<T>(ViewType<T> type, Action<T, Seat> handler) where T : class => OnBody(type.Info, (_, seat) =>
        {
            if (seat?.View(type) is T view) handler(view, seat);
        });

        /// <summary>Listens for the undecoded bodies of a notify, or of a whole view.</summary>
        internal IDisposable OnBody(MessageInfo info, BodyHandler handler)
        {
            RequireBulk(info, false);
            (Backend as Native.NativeBackend)?.Subscribe(info);
            if (!subscribers.TryGetValue(info.Id, out var list)) subscribers[info.Id] = list = new Listeners<Subscriber>(Report);
            var subscriber = new Subscriber(info, handler);
            list.Add(subscriber);
            return new Subscription(() =>
            {
                subscriber.Handler = null;
                list.Remove(subscriber);
            });
        }

        /// <summary>
        /// Uploads a stream, which is read inside <see cref="Poll"/> and left open. It completes, through reconnects,
        /// once the server has checked the bytes and its handler has returned.
        /// </summary>
        public Task Transfer<T>(INotify<T> description, Stream source, CancellationToken cancel = default, Action<long>? progress = null) where T : class =>
            Transfer(description.WireType, (T)description, source, cancel, progress);

        public Task Transfer<T>(NotifyType<T> type, T description, Stream source, CancellationToken cancel = default, Action<long>? progress = null) where T : class
        {
            RequireBulk(type.Info, true);
            if (cancel.IsCancellationRequested) return Task.FromCanceled(cancel);
            try { return transfers.Upload(type.Info, Encode(null, type, description), source, cancel, progress); }
            catch (EvenstepException error) { return Task.FromException(error); }
        }

        /// <summary>
        /// Handles the downloads that a bulk notify describes, in place of any earlier handler. The description is the
        /// handler's to keep. An <see cref="EvenstepException"/> from it goes to the server, any other as internal.
        /// </summary>
        public IDisposable OnBulk<T>(NotifyType<T> type, Func<T, Download, Task> handler) where T : class
        {
            MissingJsonCodec<T>.Refuse(type.Codec);
            RequireBulk(type.Info, true);
            (Backend as Native.NativeBackend)?.Subscribe(type.Info);
            return transfers.Handle(type.Info.Id, (body, download) =>
            {
                if (type.Info.Direction == MessageDirection.ToServer) throw Errors.WrongDirection.With("message", type.Info.Name);
                return handler(Decode(type.Info, type.Codec, body, null), download);
            });
        }

        internal void Post<T>(Seat? seat, NotifyType<T> type, T message) where T : class
        {
            RequireBulk(type.Info, false);
            ulong key = type.Key?.Invoke(message) ?? 0;
            Backend.Send(type.Info, seat?.Number ?? 0, 0, key, Encode(seat, type, message));
        }

        internal Task<TResponse> Ask<TRequest, TResponse>(Seat? seat, RequestType<TRequest, TResponse> type, TRequest request, CancellationToken cancel, CallOptions options)
            where TRequest : class where TResponse : class
        {
            if (cancel.IsCancellationRequested) return Task.FromCanceled<TResponse>(cancel);
            try { return calls.Start(seat, type.Info, Encode(seat, type, request), type.ResponseCodec, cancel, options); }
            catch (Exception error) { return Task.FromException<TResponse>(error); }
        }

        internal static T Decode<T>(MessageInfo info, ICodec<T> codec, ReadOnlySpan<byte> body, T? spare) where T : class
        {
            try { return codec.Decode(body, spare); }
            catch (Exception cause) { throw Errors.BadBody.With("message", info.Name, cause); }
        }

        private ReadOnlySpan<byte> Encode<T>(Seat? seat, WireType<T> type, T message) where T : class
        {
            if (type.Info.Id >> 24 == 0) throw new ArgumentException($"{type.Info} is in module 0, which is Evenstep's own.");
            if (type.Info.Direction == MessageDirection.ToClient) throw Errors.WrongDirection.With("message", type.Info.Name);
            if (seat != null && seat.Ended) throw Errors.NoSeat.New();
            if (!HasSession) throw Errors.NoSession.New();
            encoded.Clear();
            type.Codec.Encode(message, encoded);
            return encoded.Span;
        }

        private static void RequireBulk(MessageInfo info, bool bulk)
        {
            if (info.Class == MessageClass.Bulk == bulk) return;
            throw new ArgumentException(bulk ? $"{info} is not BULK; use Send and On." : $"{info} is BULK; use Transfer and OnBulk.");
        }

        void IBackendEvents.Push(uint id, ulong number, ReadOnlySpan<byte> body, bool isSealed)
        {
            Seat? seat = FindSeat(number);
            if (seat == null && number != 0) return;
            if (MessageInfo.KindOf(id) == Kind.View)
            {
                HeldView? view;
                try { view = seat?.Update(id, body, isSealed); }
                catch (FormatException cause)
                {
                    Report(Errors.BadBody.With("id", $"0x{id:X8}", cause));
                    return;
                }
                if (view == null) return;
                body = view.Body;
                isSealed = view.Sealed;
            }
            if (!subscribers.TryGetValue(id, out var list)) return;
            int then = era;
            foreach (Subscriber subscriber in list.All)
            {
                if (era != then) return;
                try
                {
                    if (subscriber.Info.Direction == MessageDirection.ToServer) throw Errors.WrongDirection.With("message", subscriber.Info.Name);
                    if (subscriber.Info.Sealed && !isSealed) throw Errors.SealingRequired.With("message", subscriber.Info.Name);
                    subscriber.Handler?.Invoke(body, seat);
                }
                catch (Exception error) { Report(error); }
            }
        }

        void IBackendEvents.Unreadable(uint id, ulong seat, EvenstepException reason)
        {
            FindSeat(seat)?.DropView(id);
            Report(reason);
        }
    }
}
