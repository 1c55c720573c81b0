#nullable enable
using System;

namespace Evenstep.Worlds
{
    /// <summary>
    /// The world's time in milliseconds. It follows the session's estimate of the server's clock, but never stands or
    /// runs backwards, and is never behind an update that has arrived.
    /// </summary>
    internal sealed class WorldClock
    {
        /// <summary>The pace of a clock that finds itself ahead.</summary>
        private const double Slowest = 0.8;
        /// <summary>How fast a proof wears off: well above the drift of any crystal.</summary>
        private const double Drift = 0.001;

        private double local, last = double.NegativeInfinity;
        /// <summary>Of the world's time less the local, as updates have proved.</summary>
        private double least = double.NegativeInfinity;

        public double Read(double localNow, double estimate, double atLeast)
        {
            double passed = Math.Max(localNow - local, 0);
            local = localNow;
            least = Math.Max(least - passed * Drift, atLeast - local);
            return last = Math.Max(Math.Max(estimate, local + least), last + passed * Slowest);
        }
    }
}
