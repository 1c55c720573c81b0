#nullable enable
using System;
using System.Collections.Generic;
using System.Threading.Tasks;
using Evenstep.Proto;

namespace Evenstep.Native
{
    /// <summary>Takes the battles of one game, in every session of a client.</summary>
    internal interface IBattleSink
    {
        void Listen(ulong session);

        /// <summary>Returns false for another game's. It does not throw.</summary>
        bool Offer(ulong battle, in Abi.BattleInfo info, ulong seat);

        void Fail(EvenstepException error);

        /// <summary>The session is about to close, and with it its battles.</summary>
        void Orphan(EvenstepException reason);
    }

    /// <summary>A client's sessions in the library, one after another, since a closed one cannot connect again.</summary>
    internal sealed partial class NativeBackend : IBackend
    {
        private readonly Settings settings;
        private readonly Dictionary<uint, MessageInfo> subscribed = new Dictionary<uint, MessageInfo>();
        private readonly ByteBuffer view = new ByteBuffer();
        private Session? session;
        private Task? leaving;

        public NativeBackend(Settings settings) => this.settings = settings;

        public List<IBattleSink> Battles { get; } = new List<IBattleSink>();

        public bool IsOpen => session != null;

        public Abi.SessionInfo Info
        {
            get
            {
                var info = new Abi.SessionInfo { Size = Interop.SizeOf<Abi.SessionInfo>(), Flags = Abi.LinkWeak };
                if (session != null) Abi.evenstep_session_get_info(session.Handle, ref info);
                return info;
            }
        }

        public long ServerMicros => session != null && session.LoggedIn ? Info.ServerTimeUs : 0;

        public Quality Quality
        {
            get
            {
                Abi.SessionInfo info = Info;
                return new Quality(TimeSpan.FromTicks(info.RttUs * 10), info.Loss, (info.Flags & Abi.LinkLane) != 0, (info.Flags & Abi.LinkWeak) != 0);
            }
        }

        private Session Live => session ?? throw Errors.NoSession.New();

        public long Dropped(DropReason reason) =>
            throw new NotSupportedException("A native session counts its drops as one sum; use NativeStats().Dropped.");

        public void Connect(string? token)
        {
            session = new Session(settings.Open(token));
            try
            {
                foreach (MessageInfo info in subscribed.Values) Listen(info);
                foreach (IBattleSink sink in Battles) sink.Listen(session.Handle);
                Abi.evenstep_session_connect(session.Handle, 0).Check();
            }
            catch
            {
                Close(false);
                throw;
            }
        }

        public void GiveToken(string? token)
        {
            const long RetryMicros = 1_000_000;
            if (session == null) return;
            if (token == null || token.IndexOf('\0') >= 0)
            {
                session.AskAgainAt = SteadyClock.Micros() + RetryMicros;
                return;
            }
            using var pins = new Pins();
            Abi.evenstep_session_set_token(session.Handle, pins.Of(token, "The token")).Check();
        }

        public void Close(bool logOut) => Close(logOut, (logOut ? Errors.LoggedOut : Errors.Disconnected).New());

        public void Dispose()
        {
            Close(true);
            leaving?.Wait(500);
        }

        // The Go client has no pause. It notices by itself when the system has taken its sockets.
        public void SetPaused(bool paused)
        {
            if (!paused) Wake();
        }

        public void Wake()
        {
            if (session != null) Abi.evenstep_session_wake(session.Handle);
        }

        /// <summary>The library passes on only the types that it has been told of.</summary>
        public void Subscribe(MessageInfo info)
        {
            if (subscribed.TryGetValue(info.Id, out var known) && (known.Sealed || !info.Sealed)) return;
            if (session != null) Listen(info);
            subscribed[info.Id] = info;
        }

        /// <summary>Gives a seat the view that the library holds for it, if any, and has its changes come from now on.</summary>
        public void FetchView(Seat seat, MessageInfo info)
        {
            Subscribe(info);
            if (session == null || seat.Ended || !session.SeatHandles.TryGetValue(seat.Number, out ulong handle)) return;
            Abi.Type type = TypeOf(info);
            view.Clear();
            view.Byte(0);
            nint size = 1;
            Abi.Status status;
            do
            {
                view.Reserve((int)size);
                status = Abi.evenstep_seat_view(handle, ref type, ref view.Array[1], view.Array.Length - 1, out size);
            }
            while (status == Abi.Status.EBuffer);
            if (status != Abi.Status.Ok) return;
            view.Advance((int)size);
            seat.Update(info.Id, view.Span, info.Sealed);
        }

        public void Send(MessageInfo info, ulong seat, ulong call, ulong key, ReadOnlySpan<byte> body)
        {
            Session live = Live;
            ulong target = live.Handle;
            if (seat != 0 && !live.SeatHandles.TryGetValue(seat, out target)) throw Errors.NoSeat.New();
            Abi.Type type = TypeOf(info);
            if (call == 0)
            {
                Abi.evenstep_send(target, ref type, key, ref body.First(), body.Length).Check();
                return;
            }
            // Deadlines and retries are the client's, as for a managed session.
            Abi.evenstep_call(target, ref type, ref body.First(), body.Length, uint.MaxValue, out ulong task).Check();
            (live.Calls[task], live.Tasks[call]) = (call, task);
        }

        public void Abandon(ulong call)
        {
            if (session == null || !session.Tasks.Remove(call, out ulong task)) return;
            session.Calls.Remove(task);
            Abi.evenstep_task_cancel(task);
        }

        public IUpload Upload(MessageInfo info, ReadOnlySpan<byte> description, long size)
        {
            Abi.Type type = TypeOf(info);
            Abi.evenstep_upload(Live.Handle, ref type, ref description.First(), description.Length, (ulong)size, out ulong task).Check();
            return Live.Uploads[task] = new NativeUpload(task);
        }

        private static Abi.Type TypeOf(MessageInfo info)
        {
            const uint FirstOwnModule = 240;
            uint flags = (info.Sealed ? Abi.Sealed : 0) | (info.ResponseSealed ? Abi.ResponseSealed : 0) | (info.Keyless ? Abi.Keyless : 0);
            flags |= info.Compression switch { MessageCompression.From64Bytes => Abi.CompressFrom64, MessageCompression.Never => Abi.CompressNever, _ => 0 };
            flags |= info.Direction switch { MessageDirection.ToServer => Abi.ToServer, MessageDirection.ToClient => Abi.ToClient, _ => 0 };
            flags |= info.Id >> 24 >= FirstOwnModule ? Abi.OwnModule : 0;
            return new Abi.Type { Size = Interop.SizeOf<Abi.Type>(), Id = info.Id, MessageClass = (uint)info.Class, Flags = flags };
        }

        private void Listen(MessageInfo info)
        {
            Abi.Type type = TypeOf(info);
            Abi.evenstep_subscribe(Live.Handle, ref type).Check();
        }

        private void Close(bool logOut, EvenstepException reason)
        {
            if (session == null) return;
            ulong handle = session.Handle;
            session = null;
            foreach (IBattleSink sink in Battles) sink.Orphan(reason);
            // A goodbye can take two seconds, which a frame does not have.
            leaving = Task.Factory.StartNew(() => Library.Release(handle, logOut ? null : (Func<ulong, Abi.Status>)Abi.evenstep_session_abandon),
                default, TaskCreationOptions.LongRunning, TaskScheduler.Default);
        }

        /// <summary>What is known of one session, as of the last event polled.</summary>
        private sealed class Session
        {
            public readonly ulong Handle;
            /// <summary>By the seat's handle, and the handles by its number.</summary>
            public readonly Dictionary<ulong, Sys.Seat> Seats = new Dictionary<ulong, Sys.Seat>();
            public readonly Dictionary<ulong, ulong> SeatHandles = new Dictionary<ulong, ulong>();
            /// <summary>The client's number by task, and the task by that number.</summary>
            public readonly Dictionary<ulong, ulong> Calls = new Dictionary<ulong, ulong>(), Tasks = new Dictionary<ulong, ulong>();
            public readonly Dictionary<ulong, NativeUpload> Uploads = new Dictionary<ulong, NativeUpload>();
            public readonly Dictionary<ulong, NativeDownload> Downloads = new Dictionary<ulong, NativeDownload>();
            /// <summary>At a login or a resync the library tells of seats first, and the client wants them with the connection.</summary>
            public bool Listing = true;
            public bool LoggedIn;
            public long AskAgainAt;

            public Session(ulong handle) => Handle = handle;

            public ulong NumberOf(ulong seat) => Seats.TryGetValue(seat, out var held) ? held.Number : 0;
        }
    }
}
