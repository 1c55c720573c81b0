#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;

namespace Evenstep
{
    public sealed partial class Client
    {
        private readonly List<Seat> seats = new List<Seat>();
        private readonly Listeners<Action<Seat>> joined;
        private readonly Listeners<Action<Seat, EvenstepException>> left;

        /// <summary>A seat began, or a login found it still held.</summary>
        public event Action<Seat> Joined { add => joined.Add(value); remove => joined.Remove(value); }

        public event Action<Seat, EvenstepException> Left { add => left.Add(value); remove => left.Remove(value); }

        /// <summary>The seats that the player holds. It changes inside <see cref="Poll"/>.</summary>
        public IReadOnlyList<Seat> Seats => seats;

        /// <summary>Takes a seat in any open room of a kind, or returns the one that the player has there.</summary>
        public Task<Seat> Join(string kind, RoomArgs? args = null, CancellationToken cancel = default) =>
            Join(new Sys.RoomJoinReq { Kind = kind, Args = args?.Wire }, cancel);

        public Task<Seat> JoinRoom(string roomId, RoomArgs? args = null, CancellationToken cancel = default) =>
            Join(new Sys.RoomJoinReq { RoomId = roomId, Args = args?.Wire }, cancel);

        public Task<Seat> JoinInvite(string inviteCode, RoomArgs? args = null, CancellationToken cancel = default) =>
            Join(new Sys.RoomJoinReq { InviteCode = inviteCode, Args = args?.Wire }, cancel);

        /// <summary>Opens a room and takes its first seat. Others join a private one by the seat's invite code.</summary>
        public Task<Seat> CreateRoom(string kind, bool isPrivate = false, RoomArgs? roomArgs = null, RoomArgs? joinArgs = null, CancellationToken cancel = default) =>
            Call(new Sys.RoomCreateReq { Kind = kind, Private = isPrivate, RoomArgs = roomArgs?.Wire, JoinArgs = joinArgs?.Wire }, cancel)
                .Then(call => Held(call.GetAwaiter().GetResult().Seat));

        /// <summary>Lists the oldest 1,000 public rooms of a kind, oldest first.</summary>
        public Task<IReadOnlyList<RoomInfo>> ListRooms(string kind, CancellationToken cancel = default)
        {
            const int MaxPages = 10; // the server's rate limit allows twice as many at once
            var rooms = new List<RoomInfo>();
            Task<IReadOnlyList<RoomInfo>> From(ulong after, int pages) => Call(new Sys.RoomListReq { Kind = kind, After = after }, cancel).Then(call =>
            {
                var page = call.GetAwaiter().GetResult();
                foreach (var room in page.Rooms) rooms.Add(new RoomInfo(room));
                return page.Next > after && pages < MaxPages ? From(page.Next, pages + 1) : Task.FromResult<IReadOnlyList<RoomInfo>>(rooms);
            }).Unwrap();
            return From(0, 1);
        }

        private Task<Seat> Join(Sys.RoomJoinReq request, CancellationToken cancel) =>
            Call(request, cancel).Then(call => Held(call.GetAwaiter().GetResult().Seat));

        private Seat Held(Sys.Seat? seat) => FindSeat(seat?.Number ?? 0) ?? throw Errors.NoSeat.New();

        private Seat? FindSeat(ulong number)
        {
            foreach (Seat seat in seats)
            {
                if (seat.Number == number) return seat;
            }
            return null;
        }

        /// <summary>Makes the seats those listed, without views, and returns the ones that ended.</summary>
        private List<Seat> ResetSeats(IReadOnlyList<Sys.Seat> listed)
        {
            var gone = new List<Seat>(seats);
            seats.Clear();
            foreach (Seat seat in gone) seat.DropViews();
            foreach (Sys.Seat held in listed)
            {
                // A server that has restarted counts its seats from 1 again, so the number alone proves nothing.
                Seat seat = gone.Find(old => old.Number == held.Number && old.RoomId == held.RoomId) ?? new Seat(this, held);
                gone.Remove(seat);
                seats.Add(seat);
            }
            foreach (Seat seat in gone) seat.Ended = true;
            return gone;
        }

        private void AnnounceJoined(Seat seat)
        {
            if (seat.Announced || seat.Ended) return;
            seat.Announced = true;
            joined.Raise(listener => listener(seat));
        }

        private void AnnounceLeft(Seat seat, EvenstepException reason)
        {
            if (seat.Announced) left.Raise(listener => listener(seat, reason));
        }

        void IBackendEvents.Joined(Sys.Seat held)
        {
            if (FindSeat(held.Number) != null) return;
            var seat = new Seat(this, held);
            seats.Add(seat);
            AnnounceJoined(seat);
        }

        void IBackendEvents.Left(ulong number, EvenstepException reason)
        {
            if (!(FindSeat(number) is Seat seat)) return;
            seats.Remove(seat);
            seat.Ended = true;
            AnnounceLeft(seat, reason);
        }
    }

    internal static class Continuations
    {
        /// <summary>Goes on in the call that completes the task. An await would leave Poll for a synchronization context.</summary>
        public static Task<TOut> Then<TIn, TOut>(this Task<TIn> task, Func<Task<TIn>, TOut> next) => task.IsCanceled
            ? Task.FromCanceled<TOut>(new CancellationToken(true))
            : task.ContinueWith(next, CancellationToken.None, TaskContinuationOptions.ExecuteSynchronously, TaskScheduler.Default);
    }
}
