#nullable enable
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    /// <summary>A binary heap of cell numbers: the lowest estimate first and, among equals, the lowest number.</summary>
    internal sealed class Frontier
    {
        private const int CellBits = 24;

        private readonly List<ulong> heap = new List<ulong>();

        public int Count => heap.Count;

        public void Clear() => heap.Clear();

        /// <summary>An estimate on the largest map is below 2³⁹.</summary>
        public void Push(long estimate, int cell)
        {
            ulong entry = (ulong)estimate << CellBits | (uint)cell;
            int gap = heap.Count;
            heap.Add(entry);
            for (; gap > 0 && heap[(gap - 1) / 2] > entry; gap = (gap - 1) / 2) heap[gap] = heap[(gap - 1) / 2];
            heap[gap] = entry;
        }

        public int Pop()
        {
            int count = heap.Count - 1, gap = 0;
            ulong first = heap[0], last = heap[count];
            for (int child = 1; child < count; child = 2 * gap + 1)
            {
                if (child + 1 < count && heap[child + 1] < heap[child]) child++;
                if (heap[child] >= last) break;
                heap[gap] = heap[child];
                gap = child;
            }
            heap[gap] = last;
            heap.RemoveAt(count);
            return (int)(first & (1 << CellBits) - 1);
        }
    }
}
