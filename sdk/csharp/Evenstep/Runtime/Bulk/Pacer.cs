#nullable enable
using System.Collections.Generic;
using static System.Math;

namespace Evenstep.Bulk
{
    /// <summary>What the pacer must be told again when a chunk has arrived.</summary>
    internal struct Departure
    {
        public long At;
        public int Size;
        public double Window;
    }

    /// <summary>
    /// Decides when chunks leave: the twin of internal/bulk/pacer.go, which explains each constant.
    /// Every time is in microseconds.
    /// </summary>
    internal sealed class Pacer
    {
        private const double Target = 8000, MinJitter = 5000, MaxJitter = 40_000, Stall = 100_000, Together = 500;
        private const double MinWindow = 1024, Hurry = 1.25, PacingGain = 1.2;
        private const long ChunkTime = 4000, Period = 10_000_000, Pause = 32_000, ForgetAfter = 2_000_000;
        private const int CalmRounds = 6;

        /// <summary>The lowest value of this period and of the one before.</summary>
        private sealed class Lowest
        {
            private double current = double.PositiveInfinity, earlier = double.PositiveInfinity;

            public double Value => Min(current, earlier);

            public void Add(double sample) => current = Min(current, sample);

            public void EndPeriod() => (earlier, current) = (current, double.PositiveInfinity);
        }

        private readonly Lowest baseDelay = new Lowest(), baseRtt = new Lowest();
        private readonly List<double> delays = new List<double>(), sorted = new List<double>(), falls = new List<double>(new double[7]);
        private double window = 4096, rtt = 100_000, lastQueue, roundRtt = double.PositiveInfinity;
        private long inFlight, next, active, periodEnd, roundStart, lastArrival;
        private bool full, stalled;
        private int calm = CalmRounds;

        public Pacer(long now) => (active, periodEnd, roundStart) = (now, now + Period, now);

        /// <summary>When the next chunk may leave; never, while that waits for an ack.</summary>
        public long Ready => inFlight >= window ? long.MaxValue : next;

        public int ChunkSize => (int)Max(Min(Min(Rate * ChunkTime, window / 4), Window.MaxChunk), 2 * Window.ShortChunk);

        private double Rate => PacingGain * window / Max(rtt, 1);

        /// <summary>Whether it has been idle for so long that the path may be another.</summary>
        public bool Outdated(long now) => inFlight == 0 && now - active > ForgetAfter;

        public Departure Send(int size, long now)
        {
            inFlight += size;
            full |= 2 * inFlight >= window;
            active = now;
            next = Max(next, now - ChunkTime) + (long)(size / Rate);
            if (now >= periodEnd)
            {
                // The pause empties our own queue, or it would pass for the path's delay.
                periodEnd = now + Period;
                next += Pause;
                baseDelay.EndPeriod();
                baseRtt.EndPeriod();
            }
            return new Departure { At = now, Size = size, Window = window };
        }

        /// <summary>Takes a chunk whose ack will not come.</summary>
        public void Forget(in Departure departure) => inFlight -= departure.Size;

        /// <summary>Takes a chunk that arrived by <paramref name="then"/>, on the receiver's clock.</summary>
        public void Arrive(in Departure departure, long then, long now)
        {
            double delay = then - departure.At;
            inFlight -= departure.Size;
            active = now;
            baseDelay.Add(delay);
            baseRtt.Add(now - departure.At);
            roundRtt = Min(roundRtt, now - departure.At);
            // Chunks that waited for a lost packet come together, and only the first of them counts.
            stalled |= delay - baseDelay.Value > Stall;
            if (!stalled || delays.Count == 0 || then - lastArrival > Together) delays.Add(delay);
            lastArrival = then;
            if (departure.At < roundStart) return;
            EndRound(departure.Window);
            delays.Clear();
            (roundStart, roundRtt, full, stalled) = (now, double.PositiveInfinity, false, false);
        }

        private double Quantile(List<double> values, double share)
        {
            sorted.Clear();
            foreach (double value in values) sorted.Add(value);
            sorted.Sort();
            return sorted[(int)(sorted.Count * share)];
        }

        /// <summary>Goes by how far the delay falls within a typical round, since a rise could be our own doing.</summary>
        private double Jitter()
        {
            if (!stalled)
            {
                double fall = 0, peak = double.NegativeInfinity;
                foreach (double delay in delays) fall = Max(fall, (peak = Max(peak, delay)) - delay);
                falls.RemoveAt(0);
                falls.Add(fall);
            }
            return Min(Max(Quantile(falls, 0.5) - MinJitter, 0), MaxJitter);
        }

        private double Fit(double queue) => (baseRtt.Value + Target) / Max(baseRtt.Value + queue, 1);

        /// <summary>Sets the window, given the one that the round's chunks left under.</summary>
        private void EndRound(double used)
        {
            double above = Quantile(delays, 0.25) - baseDelay.Value;
            double queue = Max(above - Jitter(), 0), lasting = Min(queue, lastQueue);
            rtt = Min(roundRtt, 2 * rtt + Target);
            lastQueue = queue;
            calm = above > Target / 4 || stalled ? 0 : calm + 1;
            // One late round may be a retransmission, and costs a fifth at most.
            if (queue > Target) window = Min(window, used * Max(Min(Fit(lasting), Max(Fit(queue), 1 / Hurry)), 0.5));
            else if (full) window = calm >= CalmRounds ? window * Hurry : Max(window, used * Min(Fit(queue), Hurry));
            window = Min(Max(Floor(window), MinWindow), Window.MaxOpen * Window.Size);
        }
    }
}
