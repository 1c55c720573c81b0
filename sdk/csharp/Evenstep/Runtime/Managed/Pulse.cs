#nullable enable
using System;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>One connection's heartbeats and its deadline. Every time is in microseconds.</summary>
    internal sealed class Pulse
    {
        private const long Probe = 3_000_000;

        private readonly Sys.Heartbeat beat = new Sys.Heartbeat();
        private readonly ServerClock clock;
        private long interval, timeout, heardAt, askAt = long.MaxValue, unechoed, unechoedAt;
        private bool answerDue;

        public Pulse(ServerClock clock, long deadline) => (this.clock, Deadline) = (clock, deadline);

        /// <summary>When the connection is given up. Until <see cref="Start"/>, a trickle of bytes does not move it.</summary>
        public long Deadline { get; set; }

        /// <summary>When a heartbeat is next to leave.</summary>
        public long Due => askAt;

        public void Start(Sys.HelloRsp hello, long now)
        {
            (interval, timeout, askAt) = (hello.HeartbeatIntervalMs * 1000L, hello.HeartbeatTimeoutMs * 1000L, now);
            Heard(now);
        }

        public void Heard(long now)
        {
            if (timeout > 0) (heardAt, Deadline) = (now, now + timeout);
        }

        public bool Overdue(long now) => now - heardAt > interval * 6 / 5;

        /// <summary>Demands a sign of life soon.</summary>
        public void Doubt(long now)
        {
            if (Deadline <= now || Deadline > now + Probe) Deadline = now + Probe;
            if (timeout > 0) askAt = now;
        }

        public void Receive(ReadOnlySpan<byte> body, long now)
        {
            beat.Parse(body);
            if (beat.EchoUs != 0) clock.Sample(now, beat.TimeUs, beat.EchoUs, beat.HeldUs);
            (unechoed, unechoedAt) = (beat.TimeUs, now);
            answerDue |= beat.Answer;
        }

        public void Write(FrameWriter output, long now)
        {
            if (!answerDue && now < askAt) return;
            beat.Clear();
            (beat.TimeUs, beat.EchoUs, beat.HeldUs, beat.Answer) = (now, unechoed, unechoed == 0 ? 0 : now - unechoedAt, now >= askAt);
            output.Write(Ids.Heartbeat, beat);
            (answerDue, unechoed, askAt) = (false, 0, now + interval);
        }
    }
}
