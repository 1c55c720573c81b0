#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>What waits for the game's thread. Bodies stay compressed here, so that the bound is one on memory.</summary>
    internal sealed class Mailbox
    {
        /// <summary>About what a message takes beside its record.</summary>
        private const int EntryBytes = 80;
        private const int MaxRealtimeBytes = 256 * 1024;

        private int newsBytes;

        /// <summary>A packet with the id 0 stands for the next of <see cref="News"/>.</summary>
        public PacketQueue Ordered { get; } = new PacketQueue();

        public Queue<Action<IBackendEvents>> News { get; } = new Queue<Action<IBackendEvents>>();

        /// <summary>Apart, so that a game that does not poll loses the oldest of them instead of stalling the rest.</summary>
        public PacketQueue Realtime { get; } = new PacketQueue();

        public long Size => Weight(Ordered) + newsBytes;

        /// <summary>Adds a rare event, which holds about so many bytes.</summary>
        public void Tell(Action<IBackendEvents> news, int bytes = 256)
        {
            Ordered.Add(default, default);
            News.Enqueue(news);
            newsBytes += bytes;
        }

        /// <summary>Returns how many older messages made room.</summary>
        public int Add(in Packet packet, ReadOnlySpan<byte> body)
        {
            (packet.Class == MessageClass.Realtime ? Realtime : Ordered).Add(packet, body);
            int dropped = 0;
            for (; Weight(Realtime) > MaxRealtimeBytes; dropped++) Realtime.RemoveFirst(1);
            return dropped;
        }

        public void Clear()
        {
            Ordered.Clear();
            Realtime.Clear();
            News.Clear();
            newsBytes = 0;
        }

        private static long Weight(PacketQueue queue) => queue.Size + (long)EntryBytes * queue.Count;
    }
}
