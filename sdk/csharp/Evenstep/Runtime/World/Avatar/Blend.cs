#nullable enable
using System;

namespace Evenstep.Worlds
{
    /// <summary>Hides a change of course: it is the error in what was shown, which fades.</summary>
    internal readonly struct Blend
    {
        private const double ShortestMs = 100, LongestMs = 600;
        // A body that is further off than it walks in SnapMs, and SnapCells, jumps.
        private const double SnapMs = 2500, SnapCells = 2;

        private readonly WorldPoint offset;
        private readonly double since, span;

        /// <summary>It fades more slowly than the body walks where it can, so that one shown too far ahead does not step back.</summary>
        public Blend(WorldPoint shown, WorldPoint truth, double speed, double now)
        {
            this = default;
            double off = shown.Distance(truth);
            if (off > speed * SnapMs / 1000 + SnapCells) return;
            (offset, since) = (shown.Minus(truth), now);
            span = speed > 0 ? Math.Min(Math.Max(1250 * off / speed, ShortestMs), LongestMs) : LongestMs;
        }

        public WorldPose Apply(WorldPose pose, double t) =>
            span > 0 && t < since + span ? pose.At(pose.Point.Plus(offset, Math.Min(1 - (t - since) / span, 1))) : pose;
    }
}
