#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Proto;

namespace Evenstep
{
    /// <summary>One membership of one room. The same object lasts through resumes and resyncs.</summary>
    public sealed class Seat
    {
        private readonly Client client;
        private readonly Dictionary<uint, HeldView> views = new Dictionary<uint, HeldView>();

        internal Seat(Client client, Sys.Seat seat)
        {
            this.client = client;
            (Number, RoomId, Kind, InviteCode) = (seat.Number, seat.RoomId, seat.Kind, seat.InviteCode);
        }

        public ulong Number { get; }
        public string RoomId { get; }
        public string Kind { get; }
        /// <summary>Empty unless the room is private.</summary>
        public string InviteCode { get; }
        /// <summary>From then on, sends and calls fail as <see cref="Errors.NoSeat"/>.</summary>
        public bool Ended { get; internal set; }

        internal bool Announced { get; set; }

        public void Send<T>(INotify<T> message) where T : class => client.Post(this, message.WireType, (T)message);

        public void Send<T>(NotifyType<T> type, T message) where T : class => client.Post(this, type, message);

        public Task<TResponse> Call<TRequest, TResponse>(IRequest<TRequest, TResponse> request, CancellationToken cancel = default, CallOptions options = default)
            where TRequest : class where TResponse : class => client.Ask(this, request.WireType, (TRequest)request, cancel, options);

        public Task<TResponse> Call<TRequest, TResponse>(RequestType<TRequest, TResponse> type, TRequest request, CancellationToken cancel = default, CallOptions options = default)
            where TRequest : class where TResponse : class => client.Ask(this, type, request, cancel, options);

        /// <summary>Gives up the seat. It does nothing if the seat has ended.</summary>
        public Task Leave(CancellationToken cancel = default)
        {
            if (Ended) return Task.CompletedTask;
            return client.Call(new Sys.RoomLeaveReq { Seat = Number }, cancel, new CallOptions { Quiet = true }).Then(call =>
                // If the room ended the seat first, that is as good.
                call.Exception?.InnerException is EvenstepException error && error.Is(Errors.NoSeat) ? null : call.GetAwaiter().GetResult());
        }

        /// <summary>
        /// The newest value of a view, or null until one arrives, also after a resync. The next update overwrites
        /// the object, so clone it to keep it, and do not change it.
        /// </summary>
        public T? View<T>(ViewType<T> type) where T : class
        {
            if (!views.ContainsKey(type.Info.Id)) (client.Backend as Native.NativeBackend)?.FetchView(this, type.Info);
            return views.TryGetValue(type.Info.Id, out var view) && (view.Sealed || !type.Info.Sealed) ? view.Value(type) : null;
        }

        /// <summary>Returns null for a change to a view that is not held. A bad update drops the view and throws.</summary>
        internal HeldView? Update(uint id, ReadOnlySpan<byte> update, bool isSealed)
        {
            if (!views.TryGetValue(id, out var view))
            {
                if (update.Length > 0 && update.At(0) != 0) return null;
                views[id] = view = new HeldView();
            }
            try { view.Update(update, isSealed); }
            catch (FormatException)
            {
                DropView(id);
                throw;
            }
            return view;
        }

        internal void DropView(uint id) => views.Remove(id);

        internal void DropViews() => views.Clear();
    }

    /// <summary>A message of the game, for a room's New or Join hook.</summary>
    public sealed class RoomArgs
    {
        private RoomArgs(Sys.Args wire) => Wire = wire;

        internal Sys.Args Wire { get; }

        public static RoomArgs Of<T>(INotify<T> message) where T : class => Of(message.WireType, (T)message);

        public static RoomArgs Of<T>(WireType<T> type, T message) where T : class
        {
            if (type.Info.Sealed) throw Errors.SealingRequired.With("message", type.Info.Name);
            var body = new ByteBuffer();
            type.Codec.Encode(message, body);
            return new RoomArgs(new Sys.Args { Id = type.Info.Id, Body = body.Span.ToArray() });
        }
    }

    public sealed class RoomInfo
    {
        internal RoomInfo(Sys.RoomInfo room) =>
            (Id, Kind, Label, Members, Capacity, Locked) = (room.Id, room.Kind, room.Label, (int)room.Members, (int)room.Capacity, room.Locked);

        public string Id { get; }
        public string Kind { get; }
        public string Label { get; }
        public int Members { get; }
        public int Capacity { get; }
        public bool Locked { get; }
    }
}
