#nullable enable
using System;
using System.Collections.Generic;
using System.Security.Cryptography;

namespace Evenstep.Worlds
{
    /// <summary>Finds maps by their hashes: in memory, among those shipped, or in the cache. Its maps must not be changed.</summary>
    internal sealed class Atlas
    {
        /// <summary>How many unpacked maps are kept for a return.</summary>
        private const int KeptMaps = 8;

        private readonly List<(string Hash, GridMap Map)> kept = new List<(string, GridMap)>();
        private readonly Dictionary<string, byte[]> shipped = new Dictionary<string, byte[]>();
        private readonly IMapCache? cache;
        private readonly Action<Exception> report;

        public Atlas(WorldOptions options, Action<Exception> report)
        {
            (cache, this.report) = (options.MapCache, report);
            foreach (byte[] packed in options.Maps) shipped[HashOf(packed)] = packed;
        }

        public static string Hex(ReadOnlySpan<byte> hash) => BitConverter.ToString(hash.ToArray()).Replace("-", "").ToLowerInvariant();

        public static string HashOf(byte[] packed)
        {
            using var sha = SHA256.Create();
            return Hex(sha.ComputeHash(packed).AsSpan(0, 16));
        }

        public GridMap? Find(string hash)
        {
            foreach (var entry in kept)
            {
                if (entry.Hash == hash) return entry.Map;
            }
            if (shipped.TryGetValue(hash, out byte[]? packed)) return Keep(hash, packed);
            // A cache that fails costs only a download.
            try { packed = cache?.Get(hash); }
            catch (Exception error) { report(error); }
            return packed != null && HashOf(packed) == hash ? Keep(hash, packed) : null;
        }

        /// <summary>Takes a download, or throws <see cref="FormatException"/>.</summary>
        public GridMap Add(string hash, byte[] packed)
        {
            if (HashOf(packed) != hash) throw new FormatException("The world's map does not match its hash.");
            GridMap map = Keep(hash, packed);
            try { cache?.Set(hash, packed); }
            catch (Exception error) { report(error); }
            return map;
        }

        private GridMap Keep(string hash, byte[] packed)
        {
            GridMap map = GridMap.Unpack(packed);
            if (kept.Count == KeptMaps) kept.RemoveAt(0);
            kept.Add((hash, map));
            return map;
        }
    }
}
