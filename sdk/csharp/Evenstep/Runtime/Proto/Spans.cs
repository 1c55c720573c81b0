#nullable enable
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Evenstep.Proto
{
    internal static class Spans
    {
        /// <summary>Stands for the indexer, which Mono 6.8 declares in a way that today's compiler refuses.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static byte At(this ReadOnlySpan<byte> bytes, int index) => MemoryMarshal.GetReference(bytes.Slice(index, 1));
    }
}
