#nullable enable
using System.Collections.Generic;

namespace Evenstep.Proto
{
    /// <summary>What decoding has allocated for one field, kept for the next time. For generated code.</summary>
    public struct Spares<T> where T : class
    {
        private T? first;
        private List<T>? rest;
        private int used;

        /// <summary>Lets the next decoding use everything again.</summary>
        public void Release() => used = 0;

        internal T? Next => used == 0 ? first : rest != null && used <= rest.Count ? rest[used - 1] : null;

        internal T Use(T item)
        {
            if (used == 0) first = item;
            else if (used <= (rest ??= new List<T>()).Count) rest[used - 1] = item;
            else rest.Add(item);
            used++;
            return item;
        }
    }
}
