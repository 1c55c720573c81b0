#nullable enable
namespace Evenstep.Worlds
{
    /// <summary>
    /// A map's rows, or its columns, as bits, so that a straight run is scanned 32 cells at a time.
    /// A border of blocked cells ends every scan. Shifts rely on their counts being taken modulo 32.
    /// </summary>
    internal sealed class Lines
    {
        public readonly int Count, Length;

        private readonly int stride;
        private readonly uint[] words;

        /// <summary>Every cell is blocked, unless a copy says otherwise.</summary>
        public Lines(int count, int length, Lines? copy = null)
        {
            (Count, Length, stride) = (count, length, length + 2 + 31 >> 5);
            words = new uint[(count + 2) * stride + 1];
            copy?.words.CopyTo(words, 0);
        }

        /// <summary>The line and the place may be in the border.</summary>
        public bool IsOpen(int line, int place) => (words[WordOf(line, place)] >> place + 1 & 1) != 0;

        public void Set(int line, int place, bool open)
        {
            if (open) words[WordOf(line, place)] |= 1u << place + 1;
            else words[WordOf(line, place)] &= ~(1u << place + 1);
        }

        /// <summary>
        /// The distance from an open cell to the next one that is just past an obstacle on a line beside,
        /// or 0 if an obstacle on this line comes first. The step is 1 or -1.
        /// </summary>
        public int Jump(int line, int place, int step)
        {
            int first = (line + 1) * stride, from = place + 1 + step;
            uint mask = step > 0 ? ~0u << from : ~0u >> ~from;
            for (int i = first + (from >> 5); ; i += step, mask = ~0u)
            {
                uint stops = (~words[i] | Openings(i - stride, step) | Openings(i + stride, step)) & mask;
                if (stops == 0) continue;
                int bit = step > 0 ? Lowest(stops) : Highest(stops);
                return (words[i] >> bit & 1) != 0 ? ((i - first) * 32 + bit - place - 1) * step : 0;
            }
        }

        /// <summary>The first place from this one on that is open, or blocked; at most the line's length.</summary>
        public int Next(int line, int place, bool open)
        {
            int first = (line + 1) * stride;
            uint mask = ~0u << place + 1;
            for (int i = place + 1 >> 5; i < stride; i++, mask = ~0u)
            {
                uint found = (open ? words[first + i] : ~words[first + i]) & mask;
                if (found != 0) return i * 32 + Lowest(found) - 1;
            }
            return Length;
        }

        private static int Lowest(uint bits) => Highest(bits & ~(bits - 1));

        private static int Highest(uint bits)
        {
            int bit = 0;
            for (int half = 16; half > 0; half >>= 1)
            {
                if (bits >> bit + half != 0) bit += half;
            }
            return bit;
        }

        private int WordOf(int line, int place) => (line + 1) * stride + (place + 1 >> 5);

        /// <summary>The open cells of a word that follow a blocked one. Carries between lines are border, so 0.</summary>
        private uint Openings(int i, int step) =>
            words[i] & ~(step > 0 ? words[i] << 1 | (i > 0 ? words[i - 1] >> 31 : 0) : words[i] >> 1 | words[i + 1] << 31);
    }
}
