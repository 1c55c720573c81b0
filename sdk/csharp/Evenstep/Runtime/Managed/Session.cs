#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Bulk;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>
    /// The protocol of one session across its connections, as a state machine with no thread, lock or clock.
    /// This part carries messages; the other shakes hands.
    /// </summary>
    internal sealed partial class Session
    {
        private const int MaxLatestBytes = 32 * 1024, WriteBytes = 32 * 1024, MaxSettleBytes = 8 * 1024;

        private readonly Settings settings;
        private readonly Outbox outbox = new Outbox();
        private readonly ByteBuffer settles = new ByteBuffer();
        private readonly HashSet<ulong> seats = new HashSet<ulong>();
        private Inbox inbox = new Inbox();
        private LatestSender latest;
        private LatestFilter filter = new LatestFilter();

        public Session(Settings settings, string? token)
        {
            (this.settings, this.token) = (settings, token);
            latest = new LatestSender(settings.Drops);
            Uploads = new Uploads(outbox);
            Downloads = new Downloads(outbox);
            Pulse = new Pulse(settings.ServerClock, long.MaxValue);
            settles.Reserve(MaxSettleBytes + 10);
        }

        public Mailbox Mailbox { get; set; } = new Mailbox();
        public Uploads Uploads { get; }
        public Downloads Downloads { get; }
        public Pulse Pulse { get; private set; }

        /// <summary>Makes a download safe to use on the game's thread.</summary>
        public Func<IDownload, IDownload> Guard { get; set; } = download => download;

        /// <summary>The flag of the agreed compression, or 0.</summary>
        public int Codec { get; private set; }

        /// <summary>0 until the first login.</summary>
        public int MaxMessageBytes { get; private set; }

        /// <summary>When <see cref="Write"/> has something, if nothing else happens first.</summary>
        public long WriteDue => Established ? Math.Min(Pulse.Due, Math.Min(latest.Due, Uploads.Due)) : long.MaxValue;

        public static int BodyLimit(in Packet packet, int maxMessageBytes) => packet.IsLatest ? Math.Min(maxMessageBytes, MaxLatestBytes) : maxMessageBytes;

        public bool IsWeak(long now) => !Established || Pulse.Overdue(now);

        /// <summary>Accepts a message for delivery, or throws.</summary>
        public void Send(in Packet packet, ReadOnlySpan<byte> body, long now)
        {
            if (packet.Class == MessageClass.Realtime && !Established) settings.Drops[(int)DropReason.NoPath]++;
            // The game may not have heard yet that the seat has ended, and nothing would settle it.
            else if (packet.IsLatest && packet.Seat != 0 && !seats.Contains(packet.Seat)) settings.Drops[(int)DropReason.NoSeat]++;
            else if (packet.IsLatest) latest.Add(packet, body, now);
            else if (!outbox.TryAdd(packet, body)) throw Errors.QueueFull.New();
        }

        /// <summary>Appends what is ready to leave. Call it again until that is nothing.</summary>
        public void Write(FrameWriter output, long now, bool last = false)
        {
            output.Bytes.Write(greeting.Bytes.Span);
            greeting.Bytes.Clear();
            if (!Established) return;
            output.Ack = inbox.Ack;
            // The heartbeat goes first, so that a backlog does not count as round trip.
            Pulse.Write(output, now);
            if (settles.Length > 0) output.Write(new Packet { Id = Ids.Settle }, 0, settles.Span);
            settles.Clear();
            Downloads.Write(output);
            latest.Write(output, WriteBytes, now, settings.ServerClock.RoundTrip, IsWeak(now));
            outbox.Write(output, last ? int.MaxValue : output.Bytes.Length + WriteBytes / 2, last);
            if (!last) Uploads.Write(output, WriteBytes, now);
            if (output.Ack != 0 && inbox.AckDue) output.Write(new Packet { Id = Ids.Ack }, 0, default);
            if (output.Ack == 0) inbox.Acknowledged();
            output.Ack = 0;
        }

        /// <summary>Takes a connection's next bytes. Throwing <see cref="EvenstepException"/> ends the connection.</summary>
        public void Receive(ReadOnlySpan<byte> bytes, long now)
        {
            Pulse.Heard(now);
            frames.Push(bytes);
            try
            {
                while (frames.Next(out Packet packet, out uint sequence, out var body))
                {
                    if (packet.Id == Ids.Close) Dismissed(body);
                    else if (!Established) ShakeHands(packet, body, now);
                    else ReceiveFrame(packet, sequence, body, now);
                }
            }
            catch (FormatException cause) { throw Errors.BadFrame.New(cause); }
        }

        /// <summary>Fails the transfers that have stalled.</summary>
        public void Tick(long now)
        {
            if (!Established) return;
            Uploads.Tick(now);
            Downloads.Tick(now);
        }

        private void ReceiveFrame(in Packet frame, uint sequence, ReadOnlySpan<byte> body, long now)
        {
            outbox.Acknowledge(frame.Ack);
            bool batch = (frame.Flags & Packet.BatchFlag) != 0;
            if (!batch && frame.Module == 0)
            {
                if (frame.Id == Ids.Heartbeat) Pulse.Receive(body, now);
                else if (frame.Id == Ids.Settle) latest.Settle(body);
                else if (frame.Id == Ids.BulkData) Downloads.ReceiveChunk(body, now);
                else if (frame.Id == Ids.BulkAck) Uploads.ReceiveAck(body, now);
                return;
            }
            if (sequence != 0 || !batch && !frame.IsLatest) inbox.Expect(sequence);
            if (!batch) ReceiveMessage(frame, sequence != 0, body, now);
            while (batch && !body.IsEmpty)
            {
                var record = Packet.ReadRecord(ref body, out Packet packet);
                ReceiveMessage(packet, sequence != 0, record, now);
            }
        }

        private void ReceiveMessage(in Packet packet, bool numbered, ReadOnlySpan<byte> body, long now)
        {
            if (!numbered) ReceiveLatest(packet, body);
            else if (!inbox.Accept(packet, ref body, MaxMessageBytes)) return;
            else if (packet.Module == Ids.BulkModule) ReceiveBulk(packet, body, now);
            else if (!packet.Error && (packet.Id == Ids.RoomJoined || packet.Id == Ids.RoomLeft)) ReceiveSeat(packet.Id, body);
            else Deliver(packet, body);
        }

        private void ReceiveLatest(in Packet packet, ReadOnlySpan<byte> body)
        {
            if (packet.Id == Ids.Settle)
            {
                latest.Settle(body);
                return;
            }
            if (!packet.IsLatest || packet.IsFragment || packet.Module == 0 || MessageInfo.KindOf(packet.Id) != Kind.Notify) throw Errors.BadFrame.New();
            DropReason? drop = packet.Seat != 0 && !seats.Contains(packet.Seat) ? DropReason.NoSeat : filter.Admit(packet);
            // One that finds no room here is settled when it comes again.
            if (packet.Class == MessageClass.Soft && (drop == null || drop == DropReason.Stale) && settles.Length < MaxSettleBytes) settles.Varint(packet.Stamp);
            if (drop == null) Deliver(packet, body);
            else settings.Drops[(int)drop]++;
        }

        private void Deliver(in Packet packet, ReadOnlySpan<byte> body)
        {
            int codec = packet.Flags & Packet.CodecMask, limit = BodyLimit(packet, MaxMessageBytes);
            if ((packet.Flags & Packet.SealedFlag) != 0) TellUnreadable(packet, Errors.BadSeal.New());
            else if (codec != 0 && codec != Codec) TellUnreadable(packet, Errors.BadBody.With("cause", "codec"));
            else if (body.Length > limit) TellUnreadable(packet, Errors.TooLarge.With("limit", limit));
            else settings.Drops[(int)DropReason.Backlog] += Mailbox.Add(packet, body);
        }

        private void TellUnreadable(Packet packet, EvenstepException reason) => Mailbox.Tell(events => Unreadable(events, packet, reason));

        public static void Unreadable(IBackendEvents events, in Packet packet, EvenstepException reason)
        {
            if (MessageInfo.KindOf(packet.Id) == Kind.Response) events.CallFailed(packet.Call, Errors.OutcomeUnknown.New(reason));
            else events.Unreadable(packet.Id, packet.Seat, reason);
        }

        private void ReceiveSeat(uint id, ReadOnlySpan<byte> body)
        {
            if (id == Ids.RoomJoined)
            {
                if (Parse(new Sys.RoomJoined(), body).Seat is Sys.Seat seat && seats.Add(seat.Number)) Mailbox.Tell(events => events.Joined(seat), body.Length);
                return;
            }
            var left = Parse(new Sys.RoomLeft(), body);
            ForgetSeat(left.Seat);
            Mailbox.Tell(events => events.Left(left.Seat, left.Reason == null ? Errors.Left.New() : EvenstepException.From(left.Reason)), body.Length);
        }

        private void ForgetSeat(ulong seat)
        {
            seats.Remove(seat);
            latest.ForgetSeat(seat);
            filter.ForgetSeat(seat);
        }

        private void ReceiveBulk(in Packet packet, ReadOnlySpan<byte> body, long now)
        {
            if (packet.Error) return;
            if (outbox.Overdrawn) throw Errors.Abuse.New();
            if (packet.Id == Ids.BulkDone) Uploads.ReceiveDone(Parse(new Sys.BulkDone(), body));
            else if (packet.Id == Ids.BulkEnd) Downloads.ReceiveEnd(Parse(new Sys.BulkEnd(), body));
            else if (packet.Id == Ids.BulkCancel) Downloads.ReceiveCancel(Parse(new Sys.BulkCancel(), body));
            else if (packet.Id == Ids.BulkOffer) TellOffer(Parse(new Sys.BulkOffer(), body), now);
        }

        private void TellOffer(Sys.BulkOffer offer, long now)
        {
            Incoming download = Downloads.ReceiveOffer(offer, now);
            Mailbox.Tell(events => events.Offered(offer.Id, offer.Body.Span, (long)offer.Size, Guard(download)), offer.Body.Length);
        }

        private static T Parse<T>(T message, ReadOnlySpan<byte> body) where T : ProtoMessage
        {
            message.Parse(body);
            return message;
        }
    }
}
