#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>Within a slot, a newer realtime or soft message replaces an older one.</summary>
    internal readonly struct Slot : IEquatable<Slot>
    {
        public readonly ulong Seat;
        private readonly ulong key;
        private readonly uint id;

        public Slot(in Packet packet) => (Seat, id, key) = (packet.Seat, packet.Id, packet.Key);

        public bool Equals(Slot other) => Seat == other.Seat && key == other.key && id == other.id;

        public override bool Equals(object? other) => other is Slot slot && Equals(slot);

        public override int GetHashCode() => unchecked((Seat.GetHashCode() * 486187739 + (int)id) * 486187739 + key.GetHashCode());

        public static List<Slot> OfSeat<T>(Dictionary<Slot, T> slots, ulong seat) => new List<Slot>(slots.Keys).FindAll(slot => slot.Seat == seat);
    }

    /// <summary>Lets only the newest realtime and soft messages through.</summary>
    internal sealed class LatestFilter
    {
        private const int MaxSlots = 8192, KeylessWindow = 1024;

        private readonly Dictionary<Slot, ulong> realtime = new Dictionary<Slot, ulong>(), soft = new Dictionary<Slot, ulong>();
        private readonly ulong[] keyless = new ulong[KeylessWindow];
        private ulong highestKeyless, highestRealtime, floor;

        /// <summary>Returns why to drop the message, or null.</summary>
        public DropReason? Admit(in Packet packet)
        {
            ulong stamp = packet.Stamp;
            if (!packet.Keyed)
            {
                ref ulong seen = ref keyless[stamp % KeylessWindow];
                if (stamp == 0 || seen == stamp || stamp + KeylessWindow <= highestKeyless) return DropReason.Stale;
                highestKeyless = Math.Max(highestKeyless, seen = stamp);
                return null;
            }
            var slot = new Slot(packet);
            var slots = packet.Class == MessageClass.Soft ? soft : realtime;
            if (!slots.TryGetValue(slot, out ulong last) && slots.Count >= MaxSlots)
            {
                if (slots == soft) return DropReason.TooManyKeys;
                realtime.Clear();
                floor = highestRealtime;
            }
            if (stamp <= last || slots == realtime && stamp <= floor) return DropReason.Stale;
            slots[slot] = stamp;
            if (slots == realtime) highestRealtime = Math.Max(highestRealtime, stamp);
            return null;
        }

        public void ForgetSeat(ulong seat)
        {
            foreach (Slot slot in Slot.OfSeat(realtime, seat)) realtime.Remove(slot);
            foreach (Slot slot in Slot.OfSeat(soft, seat)) soft.Remove(slot);
        }
    }
}
