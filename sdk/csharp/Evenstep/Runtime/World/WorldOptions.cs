#nullable enable
using System;
using System.Collections.Generic;
using System.IO;

namespace Evenstep.Worlds
{
    /// <summary>Why the server overruled the player's movement.</summary>
    public enum Cause
    {
        /// <summary>A request was illegal.</summary>
        Corrected = 1,
        /// <summary>A stall outlasted the server's window.</summary>
        Late,
        /// <summary>A door closed in the way.</summary>
        Blocked,
        Teleported,
        /// <summary>Or made busy.</summary>
        Stunned,
        KnockedBack,
        /// <summary>The game walked, stopped or freed the player.</summary>
        Led,
    }

    /// <summary>Terrain, which must agree with the server's. It runs on the game's thread and must not use the world.</summary>
    public interface INavigator
    {
        /// <summary>Whether one can walk straight from a to b or, if they are equal, stand there.</summary>
        bool Clear(WorldPoint a, WorldPoint b);

        /// <summary>Adds the start, each turn and the goal to <paramref name="route"/>, or returns false if there is no way.</summary>
        bool Route(WorldPoint from, WorldPoint to, List<WorldPoint> route);
    }

    /// <summary>Keeps packed maps between runs, by a hash of 32 hex digits. What it returns is checked.</summary>
    public interface IMapCache
    {
        byte[]? Get(string hash);

        void Set(string hash, byte[] packed);
    }

    /// <summary>Keeps each map as a file in a folder, which it makes when needed.</summary>
    public sealed class MapFolder : IMapCache
    {
        private readonly string folder;

        public MapFolder(string folder) => this.folder = folder;

        public byte[]? Get(string hash) => File.Exists(PathOf(hash)) ? File.ReadAllBytes(PathOf(hash)) : null;

        public void Set(string hash, byte[] packed)
        {
            Directory.CreateDirectory(folder);
            File.WriteAllBytes(PathOf(hash), packed);
        }

        private string PathOf(string hash) => Path.Combine(folder, hash + ".map");
    }

    /// <summary>A world reads these once, when it is made.</summary>
    public sealed class WorldOptions
    {
        /// <summary>Packed maps that the game ships with, which need no download. They must not change.</summary>
        public List<byte[]> Maps { get; } = new List<byte[]>();

        /// <summary>Where downloaded maps are kept between runs. The last eight are kept in memory anyway.</summary>
        public IMapCache? MapCache { get; set; }

        /// <summary>Returns the terrain of a world that has no grid.</summary>
        public Func<Seat, INavigator>? Navigator { get; set; }
    }
}
