#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Proto;

namespace Evenstep
{
    /// <summary>
    /// A player's link to a server, which resumes by itself until it is closed or refused for good.
    /// Use it from one thread, and call <see cref="Poll"/> there every frame: callbacks run and tasks complete inside it.
    /// </summary>
    public sealed partial class Client : IDisposable
    {
        private static readonly DateTime Epoch = new DateTime(1970, 1, 1, 0, 0, 0, DateTimeKind.Utc);
        private static readonly long LatestMicros = (DateTime.MaxValue - Epoch).Ticks / 10;

        private readonly Login login;
        private readonly Calls calls;
        private readonly Transfers transfers;
        private readonly ByteBuffer encoded = new ByteBuffer();
        private readonly List<(TaskCompletionSource<bool> Done, CancellationToken Cancel)> connecting = new List<(TaskCompletionSource<bool>, CancellationToken)>();
        private bool polling, disposed;
        /// <summary>Counts changes of state. A callback may close the client, which makes the news after it stale.</summary>
        private int era;

        /// <summary>Makes a managed session.</summary>
        public Client(ClientOptions options) : this(options, new Managed.ManagedBackend(options)) { }

        internal Client(ClientOptions options, IBackend backend, Func<long>? clock = null)
        {
            Backend = backend;
            Clock = clock ?? SteadyClock.Micros;
            stateChanged = new(Report);
            retrying = new(Report);
            resynced = new(Report);
            refused = new(Report);
            showError = new(Report);
            joined = new(Report);
            left = new(Report);
            polled = new(Report);
            failed = new(Log);
            login = new Login(options, Report);
            calls = new Calls(this);
            transfers = new Transfers(this);
        }

        public ClientState State { get; private set; }

        /// <summary>Why the client is resuming or closed.</summary>
        public EvenstepException? Reason { get; private set; }

        /// <summary>Who logged in last, or empty.</summary>
        public string UserId { get; private set; } = "";

        /// <summary>The server's schema version as of the last login, or 0.</summary>
        public uint ServerVersion { get; private set; }

        /// <summary>The server's clock, in UTC; the local one until the server has been reached.</summary>
        public DateTime ServerTime => Backend.ServerMicros is long micros && micros > 0 ? Epoch.AddTicks(Math.Min(micros, LatestMicros) * 10) : DateTime.UtcNow;

        public Quality Quality => Backend.Quality;

        internal IBackend Backend { get; }

        /// <summary>A steady local clock, in microseconds.</summary>
        internal Func<long> Clock { get; }

        internal bool HasSession => State == ClientState.Connected || State == ClientState.Resuming;

        /// <summary>How many realtime or soft messages were dropped for a reason.</summary>
        public long Dropped(DropReason reason) => Backend.Dropped(reason);

        /// <summary>Whether the server is new enough for messages of this type.</summary>
        public bool Supports<T>(WireType<T> type) where T : class => type.Info.Since <= ServerVersion;

        /// <summary>Logs in, and keeps trying until refused for good, cancelled or closed. A closed client may connect again.</summary>
        public Task Connect(CancellationToken cancel = default)
        {
            if (disposed) throw new ObjectDisposedException(nameof(Client));
            if (cancel.IsCancellationRequested) return Task.FromCanceled(cancel);
            if (State == ClientState.Connected) return Task.CompletedTask;
            var done = new TaskCompletionSource<bool>();
            if (State == ClientState.Idle || State == ClientState.Closed)
            {
                Backend.Connect(login.Begin());
                Enter(ClientState.Connecting, null);
            }
            connecting.Add((done, cancel));
            return done.Task;
        }

        /// <summary>Runs the callbacks and completes the tasks that are due. It never waits for the network.</summary>
        public void Poll()
        {
            if (polling) throw new InvalidOperationException("Poll was called from a callback of Poll.");
            polling = true;
            try
            {
                AnnounceState();
                Backend.Poll(this);
                login.Poll(Backend);
                PollConnecting();
                calls.Poll();
                transfers.Poll();
                polled.Raise(listener => listener());
            }
            finally { polling = false; }
        }

        /// <summary>Closes the connection but keeps the session, for when the app goes to the background.</summary>
        public void Pause() => Backend.SetPaused(true);

        /// <summary>Undoes <see cref="Pause"/>, and reconnects at once.</summary>
        public void Resume() => Backend.SetPaused(false);

        /// <summary>For a change of network: retries at once, or drops the connection unless the server answers within 3 s.</summary>
        public void Wake() => Backend.Wake();

        /// <summary>Deletes the credential, so that the next <see cref="Connect"/> uses the token or makes a new guest.</summary>
        public void ForgetCredential() => login.Keep(null);

        /// <summary>
        /// Logs out, or with <paramref name="keepSeats"/> leaves the seats for the next login. What is pending fails before it returns.
        /// </summary>
        public void Close(bool keepSeats = false)
        {
            if (State == ClientState.Idle || State == ClientState.Closed) return;
            Backend.Close(!keepSeats);
            End((keepSeats ? Errors.Disconnected : Errors.LoggedOut).New());
        }

        /// <summary>Closes for good, gives the goodbye up to half a second to leave, and ends the threads.</summary>
        public void Dispose()
        {
            if (disposed) return;
            disposed = true;
            Close();
            Backend.Dispose();
        }

        private void Enter(ClientState state, EvenstepException? reason)
        {
            (State, Reason) = (state, reason);
            era++;
        }

        private void End(EvenstepException reason)
        {
            Enter(ClientState.Closed, reason);
            // Everything is taken out first, since any continuation may connect again.
            var waiting = connecting.ToArray();
            connecting.Clear();
            var gone = ResetSeats(Array.Empty<Sys.Seat>());
            Action failCalls = calls.TakeAll(reason, true), failTransfers = transfers.TakeAll(reason);
            AnnounceState();
            foreach (Seat seat in gone) AnnounceLeft(seat, reason);
            failCalls();
            failTransfers();
            foreach (var waiter in waiting) waiter.Done.TrySetException(reason);
        }

        private void PollConnecting()
        {
            for (int i = 0; i < connecting.Count; i++)
            {
                var (done, cancel) = connecting[i];
                if (!cancel.IsCancellationRequested) continue;
                connecting.RemoveAt(i--);
                if (connecting.Count == 0 && State == ClientState.Connecting) Close(keepSeats: true);
                done.TrySetCanceled(cancel);
            }
        }
    }
}
