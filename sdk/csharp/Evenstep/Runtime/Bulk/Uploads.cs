#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Managed;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Bulk
{
    /// <summary>The transfers that a session sends, which share one pacer and take turns.</summary>
    internal sealed class Uploads
    {
        private const long ShortPeriod = 20_000;

        private readonly Queue<Outgoing> waiting = new Queue<Outgoing>();
        private readonly List<Outgoing> open = new List<Outgoing>();
        private ulong last;
        private int turn;
        private long shortAt;

        public Uploads(Outbox outbox) => Outbox = outbox;

        public Outbox Outbox { get; }

        public Pacer Pacer { get; private set; } = new Pacer(0);

        /// <summary>When a chunk may next be written.</summary>
        public long Due
        {
            get
            {
                long due = long.MaxValue;
                foreach (Outgoing upload in open) due = Math.Min(due, DueOf(upload));
                return due;
            }
        }

        public Outgoing Add(Sys.BulkOffer offer)
        {
            var upload = new Outgoing(this, offer);
            waiting.Enqueue(upload);
            Offer();
            return upload;
        }

        public void ReceiveDone(Sys.BulkDone done)
        {
            if (!(Find(done.Transfer) is Outgoing upload)) return;
            upload.Finish(done.Error == null ? null : EvenstepException.From(done.Error));
            open.Remove(upload);
            Offer();
        }

        public void ReceiveAck(ReadOnlySpan<byte> body, long now)
        {
            var reader = new ProtoReader(body);
            Find(reader.UInt64())?.ReceiveAck(reader.Int64(), reader.Int64(), reader.Int64(), now);
        }

        public void Write(FrameWriter output, int until, long now)
        {
            while (output.Bytes.Length < until && Due <= now)
            {
                Outgoing upload = open[turn = (turn + 1) % open.Count];
                if (DueOf(upload) > now) continue;
                if (Pacer.Outdated(now)) Pacer = new Pacer(now);
                int size = Math.Min(upload.Sendable, Pacer.ChunkSize);
                if (size < Window.ShortChunk) shortAt = now + ShortPeriod;
                upload.WriteChunk(output, size, now);
            }
        }

        public void Connected(long now)
        {
            foreach (Outgoing upload in open) upload.Connected(now);
            Pacer = new Pacer(now);
        }

        public void Tick(long now)
        {
            foreach (Outgoing upload in open) upload.Tick(now);
        }

        public void Interrupt()
        {
            open.AddRange(waiting);
            foreach (Outgoing upload in open) upload.Finish(Errors.TransferInterrupted.New());
            open.Clear();
            waiting.Clear();
        }

        private long DueOf(Outgoing upload) => upload.Sendable == 0 ? long.MaxValue : Math.Max(Pacer.Ready, upload.Sendable < Window.ShortChunk ? shortAt : 0);

        private void Offer()
        {
            while (open.Count < Window.MaxOpen && waiting.Count > 0)
            {
                Outgoing upload = waiting.Dequeue();
                if (upload.Done(out _)) continue;
                upload.Offer.Transfer = ++last;
                open.Add(upload);
                Outbox.Owe(Ids.BulkOffer, upload.Offer);
            }
        }

        private Outgoing? Find(ulong number)
        {
            foreach (Outgoing upload in open)
            {
                if (upload.Offer.Transfer == number) return upload;
            }
            return null;
        }
    }

    internal sealed class Outgoing : IUpload
    {
        private readonly Uploads owner;
        private readonly Window window = new Window();
        private readonly Queue<(long End, Departure Departure)> inFlight = new Queue<(long, Departure)>();
        /// <summary>Offsets: taken from the source, given to this connection, given to any, and allowed.</summary>
        private long written, cursor, sent, limit;
        private long activeAt;
        private bool accepted, live, ended, done;
        private EvenstepException? result;

        public Outgoing(Uploads owner, Sys.BulkOffer offer) => (this.owner, Offer) = (owner, offer);

        public Sys.BulkOffer Offer { get; }

        public long Received { get; private set; }

        public int Room => done || ended ? 0 : (int)Math.Min(limit - written, Window.Size);

        public int Sendable => live && !done ? (int)Math.Max(0, written - cursor) : 0;

        public void Write(ReadOnlySpan<byte> bytes)
        {
            window.Hash(bytes);
            int had = (int)Math.Max(0, Math.Min(bytes.Length, Received - written));
            if (had < bytes.Length) window.Put(written + had, bytes.Slice(had));
            written += bytes.Length;
            if (Offer.Size != 0 && (ulong)written > Offer.Size) Abort(Errors.TransferCorrupt);
        }

        public void End()
        {
            ended = true;
            if (written < Received || Offer.Size != 0 && (ulong)written != Offer.Size) Abort(Errors.TransferCorrupt);
            if (!done) owner.Outbox.Owe(Ids.BulkEnd, new Sys.BulkEnd { Transfer = Offer.Transfer, Size = (ulong)written, Sha256 = window.Sum() });
        }

        public void Cancel() => Abort(Errors.TransferCancelled);

        public bool Done(out EvenstepException? error)
        {
            error = result;
            return done;
        }

        public void Finish(EvenstepException? error)
        {
            if (!done) (done, result) = (true, error);
            if (result == null) Received = written;
            ForgetFlight();
        }

        public void Connected(long now)
        {
            (live, activeAt) = (false, now);
            ForgetFlight();
        }

        public void ReceiveAck(long received, long allowed, long arrivedAt, long now)
        {
            if (done) return;
            if (received < Received || received >= Window.MaxOffset || accepted && received > sent || allowed < Math.Max(received, limit) || allowed > received + Window.Size)
            {
                throw Errors.Protocol.With("cause", "transfer ack");
            }
            if (!live || received > Received || allowed > limit) activeAt = now;
            (Received, limit, cursor, sent) = (received, allowed, live ? Math.Max(cursor, received) : received, Math.Max(sent, received));
            accepted = live = true;
            while (inFlight.Count > 0 && inFlight.Peek().End <= received) owner.Pacer.Arrive(inFlight.Dequeue().Departure, arrivedAt, now);
        }

        public void WriteChunk(FrameWriter output, int size, long now)
        {
            ByteBuffer body = output.Begin(new Packet { Id = Ids.BulkData });
            body.Varint(Offer.Transfer);
            body.Varint((ulong)cursor);
            window.Get(cursor, body.Append(size));
            output.End();
            sent = Math.Max(sent, cursor += size);
            inFlight.Enqueue((cursor, owner.Pacer.Send(size, now)));
        }

        public void Tick(long now)
        {
            // Only a wait for the receiver counts.
            if (activeAt == 0 || Room > 0 && written <= Received) activeAt = now;
            else if (now - activeAt >= Window.Stall) Abort(Errors.TransferStalled);
        }

        private void Abort(ErrorCode reason)
        {
            if (done) return;
            Finish(reason.New());
            if (Offer.Transfer != 0) owner.Outbox.Owe(Ids.BulkCancel, new Sys.BulkCancel { Transfer = Offer.Transfer, Reason = reason.New().ToWire() });
        }

        private void ForgetFlight()
        {
            while (inFlight.Count > 0) owner.Pacer.Forget(inFlight.Dequeue().Departure);
        }
    }
}
