#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>Messages in order, with copies of their bodies. It keeps its memory.</summary>
    internal sealed class PacketQueue
    {
        private struct Entry
        {
            public Packet Packet;
            public long Offset;
            public int Length;
        }

        private readonly List<Entry> entries = new List<Entry>(128);
        private readonly ByteBuffer bodies = new ByteBuffer();
        private long dropped;
        private int head;

        public PacketQueue() => bodies.Reserve(16 * 1024);

        public int Count => entries.Count - head;

        /// <summary>Of all, as records.</summary>
        public int Size { get; private set; }

        public void Add(in Packet packet, ReadOnlySpan<byte> body)
        {
            entries.Add(new Entry { Packet = packet, Offset = dropped + bodies.Length, Length = body.Length });
            bodies.Write(body);
            Size += packet.RecordSize(body.Length);
        }

        /// <summary>Returns a body that is borrowed until the queue changes.</summary>
        public ReadOnlySpan<byte> Get(int index, out Packet packet)
        {
            Entry entry = entries[head + index];
            packet = entry.Packet;
            return bodies.Span.Slice((int)(entry.Offset - dropped), entry.Length);
        }

        public void RemoveFirst(int count)
        {
            for (; count > 0; count--, head++) Size -= entries[head].Packet.RecordSize(entries[head].Length);
            int unused = Count == 0 ? bodies.Length : (int)(entries[head].Offset - dropped);
            if (head < Count && unused <= bodies.Length / 2) return;
            bodies.DropFront(unused);
            dropped += unused;
            entries.RemoveRange(0, head);
            head = 0;
        }

        public void Clear() => RemoveFirst(Count);
    }
}
