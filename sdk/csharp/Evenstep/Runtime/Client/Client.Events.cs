#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep
{
    public sealed partial class Client : IBackendEvents
    {
        private readonly Listeners<Action<ClientState, EvenstepException?>> stateChanged;
        private readonly Listeners<Action<EvenstepException, TimeSpan>> retrying;
        private readonly Listeners<Action> resynced, polled;
        private readonly Listeners<Action<EvenstepException, uint, Seat?>> refused;
        private readonly Listeners<Action<EvenstepException>> showError;
        private readonly Listeners<Action<Exception>> failed;
        private int announcedEra;

        /// <summary>Resuming and Closed come with a reason.</summary>
        public event Action<ClientState, EvenstepException?> StateChanged { add => stateChanged.Add(value); remove => stateChanged.Remove(value); }

        /// <summary>A connection, or an attempt at one, failed. The next starts after the delay.</summary>
        public event Action<EvenstepException, TimeSpan> Retrying { add => retrying.Add(value); remove => retrying.Remove(value); }

        /// <summary>Messages may have been lost in both directions. Fetch again what is not in a view.</summary>
        public event Action Resynced { add => resynced.Add(value); remove => resynced.Remove(value); }

        /// <summary>The server refused a notify with this id.</summary>
        public event Action<EvenstepException, uint, Seat?> Refused { add => refused.Add(value); remove => refused.Remove(value); }

        /// <summary>The hook for localisation: an argument or logic error of a call, of a notify, or as the reason for closing.</summary>
        public event Action<EvenstepException> ShowError { add => showError.Add(value); remove => showError.Remove(value); }

        /// <summary>A callback, a codec, the credential store or RefreshToken threw. Unheard, it is logged.</summary>
        public event Action<Exception> Failed { add => failed.Add(value); remove => failed.Remove(value); }

        /// <summary>Runs at the end of every <see cref="Poll"/>.</summary>
        internal event Action Polled { add => polled.Add(value); remove => polled.Remove(value); }

        internal void Report(Exception error)
        {
            if (failed.All.Length == 0) Log(error);
            else failed.Raise(listener => listener(error));
        }

        internal void Show(EvenstepException error)
        {
            if (error.Type != ErrorType.System) showError.Raise(listener => listener(error));
        }

        private static void Log(Exception error)
        {
#if UNITY_5_3_OR_NEWER
            UnityEngine.Debug.LogException(error);
#else
            Console.Error.WriteLine(error);
#endif
        }

        private void AnnounceState()
        {
            if (announcedEra != era) RaiseState(announcedEra = era);
        }

        // Apart from its caller, since a method allocates its closures on entry.
        private void RaiseState(int then) => stateChanged.Raise(listener =>
        {
            if (era == then) listener(State, Reason);
        });

        void IBackendEvents.TokenWanted() => login.Ask();

        void IBackendEvents.Credential(string credential) => login.Keep(credential);

        void IBackendEvents.Established(string userId, uint serverVersion, IReadOnlyList<Sys.Seat>? listed)
        {
            bool resync = listed != null && HasSession;
            (UserId, ServerVersion) = (userId, serverVersion);
            Enter(ClientState.Connected, null);
            int then = era;
            var waiting = connecting.ToArray();
            connecting.Clear();
            Action? failCalls = resync ? calls.TakeAll(null, false) : null;
            var gone = listed == null ? new List<Seat>() : ResetSeats(listed);
            AnnounceState();
            if (resync && era == then) resynced.Raise(listener => listener());
            foreach (Seat seat in gone) AnnounceLeft(seat, Errors.Expired.New());
            foreach (Seat seat in seats.ToArray()) AnnounceJoined(seat);
            failCalls?.Invoke();
            foreach (var waiter in waiting) waiter.Done.TrySetResult(true);
        }

        void IBackendEvents.Retrying(EvenstepException reason, TimeSpan delay)
        {
            if (State == ClientState.Connected) Enter(ClientState.Resuming, reason);
            int then = era;
            AnnounceState();
            if (era == then) retrying.Raise(listener => listener(reason, delay));
        }

        void IBackendEvents.Ended(EvenstepException reason)
        {
            End(reason);
            Show(reason);
        }

        void IBackendEvents.Response(ulong call, ReadOnlySpan<byte> body) => calls.Answer(call, body);

        void IBackendEvents.CallFailed(ulong call, EvenstepException error) => calls.Refuse(call, error);

        void IBackendEvents.Refused(uint id, ulong seat, EvenstepException error)
        {
            refused.Raise(listener => listener(error, id, FindSeat(seat)));
            Show(error);
        }

        void IBackendEvents.Offered(uint id, ReadOnlySpan<byte> description, long size, IDownload download) =>
            transfers.Offered(id, description, size, download);
    }
}
