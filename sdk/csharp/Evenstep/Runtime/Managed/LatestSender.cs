#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>Keeps the newest realtime message of each slot until it leaves, and the newest soft one until it is settled.</summary>
    internal sealed class LatestSender
    {
        private const int MaxSlots = 4096, MaxWaitingBytes = 1 << 20, FirstSpares = 16;
        private const long MaxWait = 1_000_000, SoftPeriod = 50_000, WeakSoftPeriod = 500_000, ResendSlack = 200_000, MaxResend = 4_000_000;

        private sealed class Entry
        {
            public readonly ByteBuffer Body = new ByteBuffer();
            public Packet Packet;
            /// <summary>When a realtime message was queued, or when a soft one is due.</summary>
            public long At;
            public long Pause;
        }

        private readonly long[] drops;
        private readonly Stack<Entry> spares = new Stack<Entry>(FirstSpares);
        private readonly Queue<Entry> waiting = new Queue<Entry>(FirstSpares);
        private readonly Dictionary<Slot, Entry> realtime = new Dictionary<Slot, Entry>(FirstSpares), soft = new Dictionary<Slot, Entry>(FirstSpares);
        private readonly Dictionary<ulong, Entry> unsettled = new Dictionary<ulong, Entry>(FirstSpares);
        private ulong stamp;
        private int waitingBytes;
        private long softAt, softDue = long.MaxValue;

        public LatestSender(long[] drops)
        {
            this.drops = drops;
            while (spares.Count < FirstSpares)
            {
                spares.Push(new Entry());
                spares.Peek().Body.Reserve(512);
            }
        }

        /// <summary>When a soft message may next be written.</summary>
        public long Due => Math.Max(softAt, softDue);

        public void Add(Packet packet, ReadOnlySpan<byte> body, long now)
        {
            bool isSoft = packet.Class == MessageClass.Soft;
            var slots = isSoft ? soft : realtime;
            var slot = new Slot(packet);
            if (packet.Keyed && slots.TryGetValue(slot, out var entry))
            {
                if (entry.Pause == 0) drops[(int)DropReason.Replaced]++;
                if (isSoft) unsettled.Remove(entry.Packet.Stamp);
                else waitingBytes -= entry.Body.Length;
            }
            else
            {
                if (isSoft && soft.Count >= MaxSlots) throw Errors.TooManyKeys.With("limit", MaxSlots);
                entry = spares.Count > 0 ? spares.Pop() : new Entry();
                if (packet.Keyed) slots[slot] = entry;
                if (!isSoft) waiting.Enqueue(entry);
            }
            packet.Stamp = ++stamp;
            (entry.Packet, entry.At, entry.Pause) = (packet, now, 0);
            entry.Body.Clear();
            entry.Body.Write(body);
            if (isSoft) (unsettled[stamp], softDue) = (entry, now);
            else waitingBytes += body.Length;
            for (; waiting.Count > MaxSlots || waitingBytes > MaxWaitingBytes; drops[(int)DropReason.Backlog]++) TakeWaiting();
        }

        public void Write(FrameWriter output, int until, long now, long roundTrip, bool weak)
        {
            while (waiting.Count > 0 && output.Bytes.Length < until)
            {
                Entry entry = TakeWaiting();
                if (now - entry.At >= MaxWait) drops[(int)DropReason.Expired]++;
                else output.Write(entry.Packet, 0, entry.Body.Span);
            }
            if (now < Due) return;
            softDue = long.MaxValue;
            foreach (var pair in soft)
            {
                Entry entry = pair.Value;
                if (entry.At <= now && output.Bytes.Length < until)
                {
                    output.Write(entry.Packet, 0, entry.Body.Span);
                    entry.Pause = Math.Min(MaxResend, entry.Pause == 0 ? 2 * roundTrip + ResendSlack : 2 * entry.Pause);
                    entry.At = now + entry.Pause;
                    softAt = now + (weak ? WeakSoftPeriod : SoftPeriod);
                }
                softDue = Math.Min(softDue, entry.At);
            }
        }

        public void Settle(ReadOnlySpan<byte> stamps)
        {
            for (var reader = new ProtoReader(stamps); reader.More;)
            {
                if (unsettled.TryGetValue(reader.UInt64(), out var entry)) Forget(entry);
            }
        }

        /// <summary>Drops the realtime messages, and has the soft ones leave first on the next connection.</summary>
        public void Disconnected()
        {
            for (; waiting.Count > 0; drops[(int)DropReason.NoPath]++) TakeWaiting();
            foreach (var pair in soft) softDue = pair.Value.At = 0;
        }

        public void ForgetSeat(ulong seat)
        {
            foreach (Slot slot in Slot.OfSeat(soft, seat)) Forget(soft[slot]);
        }

        private void Forget(Entry entry)
        {
            soft.Remove(new Slot(entry.Packet));
            unsettled.Remove(entry.Packet.Stamp);
            spares.Push(entry);
        }

        /// <summary>The entry is valid until the next <see cref="Add"/>.</summary>
        private Entry TakeWaiting()
        {
            Entry entry = waiting.Dequeue();
            if (entry.Packet.Keyed) realtime.Remove(new Slot(entry.Packet));
            waitingBytes -= entry.Body.Length;
            spares.Push(entry);
            return entry;
        }
    }
}
