#nullable enable
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    /// <summary>
    /// Which open cells are connected. No step cuts a corner, so it is enough to join each run of open
    /// cells in a row to those that it touches in the row above.
    /// </summary>
    internal sealed class Regions
    {
        private readonly Lines rows;
        private readonly List<int> starts = new List<int>(), ends = new List<int>(), parents = new List<int>(), firstOfRow = new List<int>();

        public Regions(Lines rows) => this.rows = rows;

        /// <summary>Says that the cells have changed.</summary>
        public void Forget() => firstOfRow.Clear();

        /// <summary>Names the region of an open cell.</summary>
        public int Of(int x, int y)
        {
            if (firstOfRow.Count == 0) Survey();
            int run = firstOfRow[y];
            while (ends[run] <= x) run++;
            return Root(run);
        }

        private void Survey()
        {
            starts.Clear();
            ends.Clear();
            parents.Clear();
            for (int y = 0, above = 0; y < rows.Count; y++)
            {
                int first = starts.Count;
                firstOfRow.Add(first);
                for (int x = rows.Next(y, 0, true); x < rows.Length;)
                {
                    int end = rows.Next(y, x, false), run = starts.Count;
                    starts.Add(x);
                    ends.Add(end);
                    parents.Add(run);
                    while (above < first && ends[above] <= x) above++;
                    for (int other = above; other < first && starts[other] < end; other++) parents[Root(run)] = Root(other);
                    x = rows.Next(y, end, true);
                }
                above = first;
            }
        }

        private int Root(int run)
        {
            while (parents[run] != run) run = parents[run] = parents[parents[run]];
            return run;
        }
    }
}
