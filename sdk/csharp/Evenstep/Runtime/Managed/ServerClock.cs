#nullable enable
using System;

namespace Evenstep.Managed
{
    /// <summary>Estimates the server's clock from heartbeats. Every time is in microseconds.</summary>
    internal sealed class ServerClock
    {
        private const long Step = 1_000_000, SlewDivisor = 20;

        private readonly (long RoundTrip, long Offset)[] samples = new (long, long)[8];
        private long count;
        /// <summary>The offset in force at the local time <c>at</c>, on its way to <c>target</c>.</summary>
        private long offset, at, target;

        /// <summary>The newest sample's.</summary>
        public long RoundTrip { get; private set; }

        /// <summary>Takes a reading of the server's clock, made <paramref name="held"/> after it got what left at <paramref name="echo"/>.</summary>
        public void Sample(long now, long serverTime, long echo, long held)
        {
            long roundTrip = now - echo - held;
            if (roundTrip < 0) return;
            long measured = serverTime + roundTrip / 2 - now;
            (offset, at, RoundTrip) = (OffsetAt(now), now, roundTrip);
            if (count == 0 || Math.Abs((double)measured - offset) > Step + roundTrip / 2) (count, offset) = (0, measured);
            samples[count++ % samples.Length] = (roundTrip, measured);
            // The quickest trip spent the least time in queues, which are what make a path uneven.
            var best = (RoundTrip: roundTrip, Offset: measured);
            for (int i = 0; i < Math.Min(count, samples.Length); i++)
            {
                if (samples[i].RoundTrip < best.RoundTrip) best = samples[i];
            }
            target = best.Offset;
        }

        /// <summary>0 until there is a sample.</summary>
        public long Read(long now) => count == 0 ? 0 : now + OffsetAt(now);

        private long OffsetAt(long now)
        {
            long reach = Math.Max(0, now - at) / SlewDivisor;
            return offset + Math.Max(-reach, Math.Min(reach, target - offset));
        }
    }
}
