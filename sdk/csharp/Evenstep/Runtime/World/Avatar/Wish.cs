#nullable enable
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    /// <summary>A path that the player has asked for.</summary>
    internal sealed class Wish
    {
        /// <summary>Without the start; none to stop.</summary>
        public readonly List<Spot> Spots = new List<Spot>(Figure.MaxPathSpots);
        public bool IsSet;
        /// <summary>To its one spot, by whatever way.</summary>
        public bool IsRoute;
        /// <summary>For the rest of the track, as it is when the request is made.</summary>
        public bool IsRest;
        public byte? Facing;

        public void Clear()
        {
            Spots.Clear();
            (IsSet, IsRoute, IsRest, Facing) = (false, false, false, null);
        }

        /// <summary>Makes it a wish to stop, which spots may then be added to.</summary>
        public void Begin()
        {
            Clear();
            IsSet = true;
        }

        public void CopyFrom(Wish other)
        {
            Spots.Clear();
            foreach (Spot spot in other.Spots) Spots.Add(spot);
            (IsSet, IsRoute, IsRest, Facing) = (other.IsSet, other.IsRoute, other.IsRest, other.Facing);
        }
    }
}
