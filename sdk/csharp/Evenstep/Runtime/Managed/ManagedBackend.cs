#nullable enable
using System;
using System.Threading;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>The game thread's side of a session in managed code. No event runs under the lock.</summary>
    internal sealed class ManagedBackend : IBackend
    {
        private const int DescriptionSlack = 64;

        private readonly object gate = new object();
        private readonly Settings settings;
        private readonly Func<long> clock;
        private readonly Bodies bodies = new Bodies();
        private readonly Threads threads;
        private Mailbox taken = new Mailbox();
        private Driver? driver;
        private bool paused;

        public ManagedBackend(ClientOptions options, Func<long>? clock = null)
        {
            (settings, this.clock) = (new Settings(options), clock ?? SteadyClock.Micros);
            threads = new Threads(() => Close(logOut: false));
        }

        public long ServerMicros
        {
            get { lock (gate) return settings.ServerClock.Read(clock()); }
        }

        public Quality Quality
        {
            get { lock (gate) return new Quality(TimeSpan.FromTicks(settings.ServerClock.RoundTrip * 10), 0, false, driver?.Session.IsWeak(clock()) ?? true); }
        }

        private Driver Live => driver != null && !driver.Ended ? driver : throw Errors.NoSession.New();

        public long Dropped(DropReason reason)
        {
            lock (gate) return settings.Drops[(int)reason];
        }

        public void Connect(string? token)
        {
            var session = new Session(settings, token);
            lock (gate)
            {
                Driver started = driver = new Driver(gate, settings, session, clock, threads, paused);
                session.Guard = download => new GuardedDownload(started, download);
            }
        }

        public void GiveToken(string? token)
        {
            lock (gate)
            {
                if (driver == null || !driver.Session.GiveToken(token)) return;
                if (token == null) driver.Lose(Errors.Disconnected.With("cause", "no token"));
                driver.Current?.Flush();
            }
        }

        public void Close(bool logOut)
        {
            lock (gate) driver?.Stop(logOut);
            driver = null;
        }

        public void Dispose()
        {
            Close(true);
            threads.End();
        }

        public void SetPaused(bool value)
        {
            paused = value;
            lock (gate) driver?.SetPaused(value);
        }

        public void Wake()
        {
            lock (gate) driver?.Wake();
        }

        public void Send(MessageInfo info, ulong seat, ulong call, ulong key, ReadOnlySpan<byte> body)
        {
            if (info.Sealed || info.ResponseSealed) throw Errors.SealingRequired.With("cause", "a managed session does not seal");
            var packet = new Packet { Id = info.Id, Seat = seat, Call = call, Class = info.Class, Key = key };
            packet.Keyed = packet.IsLatest && !info.Keyless;
            lock (gate)
            {
                Session session = Live.Session;
                int limit = Session.BodyLimit(packet, session.MaxMessageBytes);
                if (body.Length > limit) throw Errors.TooLarge.With("limit", limit);
                var packed = bodies.Compress(ref packet, body, info.Compression, session.Codec);
                session.Send(packet, packed, clock());
                Live.Current?.Flush();
            }
        }

        // Nothing is kept for a call here.
        public void Abandon(ulong call) { }

        public IUpload Upload(MessageInfo info, ReadOnlySpan<byte> description, long size)
        {
            lock (gate)
            {
                int limit = Live.Session.MaxMessageBytes - DescriptionSlack;
                if (description.Length > limit) throw Errors.TooLarge.With("limit", limit);
                var upload = Live.Session.Uploads.Add(new Sys.BulkOffer { Id = info.Id, Body = description.ToArray(), Size = (ulong)size });
                Live.Current?.Flush();
                return new GuardedUpload(Live, upload);
            }
        }

        public void Poll(IBackendEvents events)
        {
            if (!(driver is Driver polled)) return;
            int limit;
            taken.Clear();
            lock (gate)
            {
                if (polled.Congested) Monitor.PulseAll(gate);
                (taken, polled.Session.Mailbox) = (polled.Session.Mailbox, taken);
                limit = polled.Session.MaxMessageBytes;
                if (polled.Ended) taken.Realtime.Clear();
            }
            Raise(polled, taken.Ordered, events, limit);
            Raise(polled, taken.Realtime, events, limit);
        }

        private void Raise(Driver polled, PacketQueue queue, IBackendEvents events, int limit)
        {
            // A callback may close the session, or even start another.
            for (int i = 0; i < queue.Count && driver == polled; i++)
            {
                var body = queue.Get(i, out Packet packet);
                if (packet.Id == 0) taken.News.Dequeue()(events);
                else Raise(packet, body, events, Session.BodyLimit(packet, limit));
            }
        }

        private void Raise(in Packet packet, ReadOnlySpan<byte> body, IBackendEvents events, int limit)
        {
            try { body = bodies.Inflate(packet, body, limit); }
            catch (EvenstepException reason)
            {
                Session.Unreadable(events, packet, reason);
                return;
            }
            Kind kind = MessageInfo.KindOf(packet.Id);
            if (kind == Kind.Response && packet.Error) events.CallFailed(packet.Call, EvenstepException.Parse(body));
            else if (kind == Kind.Response) events.Response(packet.Call, body);
            else if (packet.Error) events.Refused(packet.Id, packet.Seat, EvenstepException.Parse(body));
            else events.Push(packet.Id, packet.Seat, body, false);
        }
    }
}
