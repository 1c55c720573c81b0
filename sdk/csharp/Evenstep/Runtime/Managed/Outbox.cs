#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>Numbers outgoing messages and keeps them until they are acknowledged.</summary>
    internal sealed class Outbox
    {
        private const int PieceBytes = 16_000, NoticeWindowBytes = 32 * 1024, MaxOwed = 1024;

        /// <summary>Holds the numbers after <see cref="acknowledged"/>.</summary>
        private readonly PacketQueue numbered = new PacketQueue(), notices = new PacketQueue();
        private readonly Queue<(uint Id, byte[] Body)> owed = new Queue<(uint, byte[])>();
        /// <summary>The last number acknowledged, given to the present connection, and given to any.</summary>
        private ulong acknowledged, cursor, sent;

        public long MaxQueuedBytes { get; set; }

        /// <summary>Whether the peer asks for answers faster than it takes them.</summary>
        public bool Overdrawn => owed.Count > MaxOwed;

        public void Reset()
        {
            numbered.Clear();
            notices.Clear();
            owed.Clear();
            acknowledged = cursor = sent = 0;
        }

        /// <summary>Takes all of a message or none of it.</summary>
        public bool TryAdd(in Packet packet, ReadOnlySpan<byte> body)
        {
            var piece = new Packet { Id = packet.Id, Class = packet.Class, Flags = Packet.FragmentFlag };
            int pieces = Math.Max(0, body.Length - 1) / PieceBytes;
            long size = (long)pieces * piece.RecordSize(PieceBytes) + packet.RecordSize(body.Length - pieces * PieceBytes);
            if (numbered.Size + notices.Size + size > MaxQueuedBytes) return false;
            PacketQueue queue = packet.Class == MessageClass.Notice ? notices : numbered;
            for (int i = 0; i < pieces; i++) queue.Add(piece, body.Slice(i * PieceBytes, PieceBytes));
            queue.Add(packet, body.Slice(pieces * PieceBytes));
            return true;
        }

        /// <summary>Takes a message of the SDK's own, which waits for room instead of failing.</summary>
        public void Owe(uint id, ProtoMessage message) => owed.Enqueue((id, message.ToByteArray()));

        /// <summary>Writes what this connection has not had, until the output is about so long.</summary>
        public void Write(FrameWriter output, int until, bool last = false)
        {
            while (owed.Count > 0 && TryAdd(new Packet { Id = owed.Peek().Id }, owed.Peek().Body)) owed.Dequeue();
            while (notices.Count > 0 && (last || numbered.Size < NoticeWindowBytes && output.Bytes.Length < until))
            {
                var body = notices.Get(0, out Packet packet);
                numbered.Add(packet, body);
                notices.RemoveFirst(1);
            }
            while (cursor < acknowledged + (ulong)numbered.Count && output.Bytes.Length < until)
            {
                var body = numbered.Get((int)(cursor - acknowledged), out Packet packet);
                output.Write(packet, FrameWriter.Shorten(++cursor), body);
            }
            sent = Math.Max(sent, cursor);
        }

        public void Acknowledge(ulong number)
        {
            if (number > sent) throw Errors.Protocol.With("cause", "ack");
            if (number <= acknowledged) return;
            numbered.RemoveFirst((int)(number - acknowledged));
            acknowledged = number;
            cursor = Math.Max(cursor, number);
        }

        /// <summary>Starts a new connection after what the server has. That frees nothing: it may not have run yet.</summary>
        public void Rewind(ulong received)
        {
            if (received < acknowledged || received > sent) throw Errors.Protocol.With("cause", "resume");
            cursor = received;
        }
    }
}
