#nullable enable
using System;
using System.Threading;
using Evenstep.Net;

namespace Evenstep.Managed
{
    /// <summary>
    /// Keeps a <see cref="Managed.Session"/> connected: it dials, watches deadlines on a thread of its own, and retries.
    /// Every member needs <see cref="Gate"/>.
    /// </summary>
    internal sealed class Driver
    {
        /// <summary>A connection that lasts this long has worked.</summary>
        private const long Stable = 1_000_000;
        private const long LongestSleep = 1_000_000, Late = 1_000_000;

        public readonly object Gate;
        public readonly Session Session;
        public readonly Func<long> Clock;
        public readonly Threads Threads;

        private readonly Settings settings;
        private readonly AutoResetEvent alarm = new AutoResetEvent(false);
        private readonly Random random = new Random(Guid.NewGuid().GetHashCode());
        private int retries, failures;
        private long retryAt, establishedAt;
        private bool paused;

        public Driver(object gate, Settings settings, Session session, Func<long> clock, Threads threads, bool paused)
        {
            (Gate, this.settings, Session, Clock, Threads, this.paused) = (gate, settings, session, clock, threads, paused);
            threads.Start("timers", Watch);
        }

        public Connection? Current { get; private set; }

        public bool Ended { get; private set; }

        /// <summary>Whether the game has left so much unpolled that reading must wait.</summary>
        public bool Congested => Session.Mailbox.Size >= settings.MaxInboxBytes;

        public static int Milliseconds(long until, long now) => (int)Math.Max(1, (Math.Min(until - now, LongestSleep) + 999) / 1000);

        /// <summary>Takes the bytes of the current connection.</summary>
        public void Receive(ReadOnlySpan<byte> bytes)
        {
            long now = Clock();
            try { Session.Receive(bytes, now); }
            catch (EvenstepException reason)
            {
                Lose(reason);
                return;
            }
            if (Session.Established && establishedAt == 0) establishedAt = now;
            Current?.Flush();
        }

        /// <summary>Gives up the current connection, and retries unless the server has refused for good.</summary>
        public void Lose(EvenstepException reason, bool flush = false)
        {
            long now = Clock();
            bool worked = establishedAt != 0;
            // Getting in is not enough to reset the pause, or a fault that follows every resume would spin.
            if (worked && now - establishedAt >= Stable) retries = 0;
            if (!worked && !paused) failures++;
            HangUp(reason, false, flush);
            if (Session.Refused)
            {
                Ended = true;
                Session.Mailbox.Tell(events => events.Ended(reason));
                return;
            }
            long delay = Math.Max(Backoff.Micros(retries++, random), Backoff.Asked(reason, random));
            retryAt = now + delay;
            TimeSpan pause = paused ? Timeout.InfiniteTimeSpan : TimeSpan.FromTicks(delay * 10);
            Session.Mailbox.Tell(events => events.Retrying(reason, pause));
        }

        public void SetPaused(bool value)
        {
            paused = value;
            if (!paused) Wake();
            else if (Current != null) Lose(Errors.Disconnected.With("cause", "paused"), flush: true);
        }

        public void Wake()
        {
            if (Current != null) Session.Pulse.Doubt(Clock());
            Current?.Flush();
            (retries, retryAt) = (0, 0);
            alarm.Set();
        }

        /// <summary>Ends the session. Its connection goes on to say goodbye.</summary>
        public void Stop(bool logOut)
        {
            Ended = true;
            HangUp((logOut ? Errors.LoggedOut : Errors.Disconnected).New(), logOut, true);
        }

        private void HangUp(EvenstepException reason, bool final, bool flush)
        {
            Current?.Finish(output => Session.Goodbye(output, reason, final, flush, Clock()));
            (Current, establishedAt) = (null, 0);
            Session.Disconnected();
            Monitor.PulseAll(Gate);
            alarm.Set();
        }

        private void Watch()
        {
            for (long expected = long.MaxValue; ;)
            {
                int sleep;
                lock (Gate)
                {
                    if (Ended) return;
                    long now = Clock();
                    sleep = Milliseconds(Check(now, now - Late > expected), now);
                    expected = now + sleep * 1000L;
                }
                alarm.WaitOne(sleep);
            }
        }

        /// <summary>Returns when to check again.</summary>
        private long Check(long now, bool overslept)
        {
            if (Current == null)
            {
                if (paused || Congested) return long.MaxValue;
                if (now < retryAt) return retryAt;
                Session.Dialling(now);
                Current = new Connection(this, new Link(settings.Urls[failures % settings.Urls.Length], failures / settings.Urls.Length, settings.ValidateCertificate));
            }
            // Silence proves nothing while the socket is not read, or just after the process was frozen.
            if (Congested) Session.Pulse.Heard(now);
            if (overslept) Session.Pulse.Doubt(now);
            Session.Tick(now);
            Current.Flush();
            if (now < Session.Pulse.Deadline) return Session.Pulse.Deadline;
            Lose(Errors.Timeout.New());
            return retryAt;
        }
    }
}
