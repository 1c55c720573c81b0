#nullable enable
using System;

namespace Evenstep.Battles
{
    /// <summary>Hides the jump that a correction makes in one drawn value, such as a fighter's x. Draw the value plus <see cref="Offset"/>.</summary>
    public sealed class Smoother
    {
        private readonly double halfLife, snap;
        private double left;

        /// <summary>The offset halves in <paramref name="halfLife"/> seconds. Beyond <paramref name="snap"/> the jump is shown after all.</summary>
        public Smoother(double halfLife = 0.05, double snap = double.PositiveInfinity)
        {
            if (!(halfLife > 0) || !(snap >= 0)) throw new ArgumentOutOfRangeException(halfLife > 0 ? nameof(snap) : nameof(halfLife));
            (this.halfLife, this.snap) = (halfLife, snap);
        }

        /// <summary>Takes the value in a frame's Mispredicted and Corrected.</summary>
        public void Correct(double mispredicted, double corrected)
        {
            left += mispredicted - corrected;
            if (!(Math.Abs(left) <= snap) || double.IsInfinity(left)) left = 0;
        }

        /// <summary>Lets some seconds pass, and returns what to add to the value.</summary>
        public double Offset(double seconds)
        {
            if (seconds > 0) left *= Math.Pow(2, -seconds / halfLife);
            return left;
        }
    }
}
