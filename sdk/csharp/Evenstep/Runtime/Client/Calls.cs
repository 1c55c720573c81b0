#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using Evenstep.Proto;

namespace Evenstep
{
    /// <summary>Pairs responses with the requests in flight, and tries idempotent ones again.</summary>
    internal sealed class Calls
    {
        private const long DefaultTimeoutMicros = 30_000_000;
        private const int MaxTries = 5;

        private abstract class Pending
        {
            public MessageInfo Info = null!;
            public Seat? Seat;
            /// <summary>Kept only if it may be sent again.</summary>
            public byte[]? Body;
            public CancellationToken Cancel;
            public long Deadline, RetryAt;
            public int Tries;
            public bool Quiet, MayHaveRun;
            /// <summary>Of the last try, during the pause before the next.</summary>
            public EvenstepException? Failure;

            public abstract void Complete(ReadOnlySpan<byte> body);

            public abstract void Fail(Exception error);
        }

        private sealed class Pending<T> : Pending where T : class
        {
            public readonly TaskCompletionSource<T> Done = new TaskCompletionSource<T>();
            public ICodec<T> Codec = null!;

            public override void Complete(ReadOnlySpan<byte> body)
            {
                try { Done.TrySetResult(Client.Decode(Info, Codec, body, null)); }
                catch (EvenstepException error) { Fail(error); }
            }

            public override void Fail(Exception error) => Done.TrySetException(error);
        }

        private readonly Client client;
        private readonly Random random = new Random();
        private readonly Dictionary<ulong, Pending> pending = new Dictionary<ulong, Pending>();
        private readonly List<ulong> due = new List<ulong>();
        private ulong last;

        public Calls(Client client) => this.client = client;

        public Task<T> Start<T>(Seat? seat, MessageInfo info, ReadOnlySpan<byte> body, ICodec<T> codec, CancellationToken cancel, CallOptions options) where T : class
        {
            MissingJsonCodec<T>.Refuse(codec);
            long timeout = options.Timeout.Ticks;
            var call = new Pending<T>
            {
                Info = info, Seat = seat, Codec = codec, Cancel = cancel, Quiet = options.Quiet,
                Body = info.Idempotent ? body.ToArray() : null,
                Deadline = timeout < 0 ? long.MaxValue : client.Clock() + (timeout == 0 ? DefaultTimeoutMicros : timeout / 10),
            };
            Try(call, body);
            return call.Done.Task;
        }

        public void Answer(ulong number, ReadOnlySpan<byte> body) => TakeInFlight(number)?.Complete(body);

        public void Refuse(ulong number, EvenstepException error)
        {
            if (!(TakeInFlight(number) is Pending call) || Postpone(call, error)) return;
            if (!call.Quiet) client.Show(error);
            call.Fail(error);
        }

        /// <summary>Gives up what is in flight, and returns what fails it. A resync leaves the retries.</summary>
        public Action TakeAll(EvenstepException? cause, bool ended)
        {
            var failing = new List<Pending>();
            foreach (var entry in new List<KeyValuePair<ulong, Pending>>(pending))
            {
                if (!ended && entry.Value.Failure != null) continue;
                pending.Remove(entry.Key);
                client.Backend.Abandon(entry.Key);
                if (ended || !Postpone(entry.Value, Errors.OutcomeUnknown.New())) failing.Add(entry.Value);
            }
            return () => failing.ForEach(call => GiveUp(call, cause));
        }

        public void Poll()
        {
            if (pending.Count == 0) return;
            long now = client.Clock();
            due.Clear();
            foreach (var entry in pending)
            {
                Pending call = entry.Value;
                if (now >= call.Deadline || call.Cancel.IsCancellationRequested || call.Failure != null && now >= call.RetryAt) due.Add(entry.Key);
            }
            foreach (ulong number in due)
            {
                if (!pending.Remove(number, out var call)) continue;
                client.Backend.Abandon(number);
                if (call.Cancel.IsCancellationRequested) GiveUp(call, new OperationCanceledException(call.Cancel));
                else if (now >= call.Deadline) GiveUp(call, Errors.Timeout.New());
                else Try(call, call.Body);
            }
        }

        private void Try(Pending call, ReadOnlySpan<byte> body)
        {
            call.Tries++;
            call.Failure = null;
            try
            {
                if (call.Seat != null && call.Seat.Ended) throw Errors.NoSeat.New();
                client.Backend.Send(call.Info, call.Seat?.Number ?? 0, ++last, 0, body);
                pending[last] = call;
            }
            catch (EvenstepException error)
            {
                if (error.Is(Errors.NoSession) || !Postpone(call, error)) call.Fail(call.MayHaveRun ? Errors.OutcomeUnknown.New(error) : error);
            }
        }

        private bool Postpone(Pending call, EvenstepException error)
        {
            call.MayHaveRun |= error.Is(Errors.OutcomeUnknown);
            call.RetryAt = client.Clock() + Backoff.Micros(call.Tries, random);
            if (call.Body == null || error.Type != ErrorType.System || call.Tries >= MaxTries || call.RetryAt >= call.Deadline) return false;
            call.Failure = error;
            pending[++last] = call;
            return true;
        }

        private Pending? TakeInFlight(ulong number) =>
            pending.TryGetValue(number, out var call) && call.Failure == null && pending.Remove(number) ? call : null;

        private static void GiveUp(Pending call, Exception? cause) =>
            call.Fail(call.Failure != null && !call.MayHaveRun ? call.Failure : Errors.OutcomeUnknown.New(cause));
    }
}
