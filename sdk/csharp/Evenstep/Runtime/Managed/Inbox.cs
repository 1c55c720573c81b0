#nullable enable
using System;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>Checks the numbers of incoming messages, joins fragments and knows what to acknowledge.</summary>
    internal sealed class Inbox
    {
        private const int MinPieceBytes = 1024, SealBytes = 32, AckAfterBytes = 16_384;

        // One for each class, because control may come between the pieces of a notice.
        private readonly ByteBuffer[] joined = { new ByteBuffer(), new ByteBuffer() };
        private readonly uint[] joining = new uint[2];
        private ulong reported;
        private int unreportedBytes;

        public ulong Received { get; private set; }

        /// <summary>What to acknowledge, or 0 if there is nothing new.</summary>
        public ulong Ack => reported == Received ? 0 : Received;

        public bool AckDue => unreportedBytes >= AckAfterBytes;

        public void Acknowledged() => (reported, unreportedBytes) = (Received, 0);

        /// <summary>The last ack may have been lost with its connection.</summary>
        public void RepeatAck() => reported = 0;

        public void Expect(uint sequence)
        {
            if (sequence != FrameWriter.Shorten(Received + 1)) throw Errors.SequenceGap.New();
        }

        /// <summary>Takes the next number, and reports whether <paramref name="body"/> is now a whole message.</summary>
        public bool Accept(in Packet packet, ref ReadOnlySpan<byte> body, int maxMessageBytes)
        {
            int series = packet.Class == MessageClass.Notice ? 1 : 0;
            ByteBuffer pieces = joined[series];
            bool begun = joining[series] != 0;
            if (packet.Module == 0 || packet.IsLatest || begun && joining[series] != packet.Id) throw Errors.BadFrame.New();
            if (packet.IsFragment && body.Length < MinPieceBytes) throw Errors.BadFrame.New();
            if (!begun) pieces.Clear();
            if (pieces.Length + body.Length > maxMessageBytes + SealBytes) throw Errors.TooLarge.With("limit", maxMessageBytes);
            Received++;
            unreportedBytes += packet.RecordSize(body.Length);
            if (!begun && !packet.IsFragment) return true;
            pieces.Write(body);
            body = pieces.Span;
            joining[series] = packet.IsFragment ? packet.Id : 0;
            return !packet.IsFragment;
        }
    }
}
