#nullable enable
using System;
using System.Security.Cryptography;

namespace Evenstep.Bulk
{
    /// <summary>The bytes of a transfer that are on their way, by offset, and the checksum of the whole. See docs/bulk.md.</summary>
    internal sealed class Window
    {
        public const int Size = 512 * 1024, MaxChunk = 16_000, ShortChunk = 256, MaxOpen = 4;
        public const long Stall = 60_000_000, MaxOffset = 1L << 53;

        private readonly IncrementalHash hash = IncrementalHash.CreateHash(HashAlgorithmName.SHA256);
        private byte[] ring = Array.Empty<byte>();

        public void Put(long offset, ReadOnlySpan<byte> bytes)
        {
            int at = (int)(offset % Size), first = Math.Min(bytes.Length, Size - at);
            // A small transfer never needs it all.
            if (ring.Length < at + first) Array.Resize(ref ring, Math.Min(Size, 4 * (at + first)));
            bytes.Slice(0, first).CopyTo(ring.AsSpan(at));
            bytes.Slice(first).CopyTo(ring);
        }

        public void Get(long offset, Span<byte> into)
        {
            int at = (int)(offset % Size), first = Math.Min(into.Length, Size - at);
            ring.AsSpan(at, first).CopyTo(into);
            ring.AsSpan(0, into.Length - first).CopyTo(into.Slice(first));
        }

        public void Hash(ReadOnlySpan<byte> bytes) => hash.AppendData(bytes);

        public byte[] Sum() => hash.GetHashAndReset();
    }
}
