#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Managed;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Bulk
{
    /// <summary>The transfers that a session receives.</summary>
    internal sealed class Downloads
    {
        private readonly Outbox outbox;
        private readonly List<Incoming> open = new List<Incoming>();

        public Downloads(Outbox outbox) => this.outbox = outbox;

        public Incoming ReceiveOffer(Sys.BulkOffer offer, long now)
        {
            if (open.Count >= Window.MaxOpen || offer.Size >= Window.MaxOffset || Find(offer.Transfer) != null) throw Errors.Abuse.With("cause", "transfer offer");
            var download = new Incoming(this, offer.Transfer, (long)offer.Size) { ActiveAt = now };
            open.Add(download);
            return download;
        }

        public void ReceiveEnd(Sys.BulkEnd end) => Find(end.Transfer)?.Ended(end);

        public void ReceiveCancel(Sys.BulkCancel cancel) =>
            Find(cancel.Transfer)?.Fail(cancel.Reason == null ? Errors.TransferCancelled.New() : EvenstepException.From(cancel.Reason));

        public void ReceiveChunk(ReadOnlySpan<byte> body, long now)
        {
            var reader = new ProtoReader(body);
            Find(reader.UInt64())?.ReceiveChunk(reader.Int64(), reader.Rest(), now);
        }

        public void Write(FrameWriter output)
        {
            foreach (Incoming download in open) download.WriteAck(output);
        }

        public void Connected(long now)
        {
            foreach (Incoming download in open) (download.AckDue, download.ActiveAt) = (true, now);
        }

        public void Tick(long now)
        {
            foreach (Incoming download in open) download.Tick(now);
        }

        public void Interrupt()
        {
            foreach (Incoming download in open) download.Fail(Errors.TransferInterrupted.New());
            open.Clear();
        }

        public void Finish(Incoming download, EvenstepException? error)
        {
            if (open.Remove(download)) outbox.Owe(Ids.BulkDone, new Sys.BulkDone { Transfer = download.Number, Error = error?.ToWire() });
        }

        private Incoming? Find(ulong number)
        {
            foreach (Incoming download in open)
            {
                if (download.Number == number) return download;
            }
            return null;
        }
    }

    internal sealed class Incoming : IDownload
    {
        private const int AckStep = 65_536;

        private readonly Downloads owner;
        private readonly long size;
        private readonly Window window = new Window();
        private long received, read, limit, arrivedAt;
        private bool accepted;
        private Sys.BulkEnd? end;
        private EvenstepException? failure;

        public Incoming(Downloads owner, ulong number, long size) => (this.owner, Number, this.size) = (owner, number, size);

        public ulong Number { get; }
        public bool AckDue { get; set; } = true;
        public long ActiveAt { get; set; }

        public void Ended(Sys.BulkEnd message) => end ??= message;

        public void Fail(EvenstepException reason) => failure ??= reason;

        public void Prefix(ReadOnlySpan<byte> bytes)
        {
            window.Hash(bytes);
            received = read += bytes.Length;
        }

        public int Read(Span<byte> into)
        {
            if (size != 0 && received > size || end != null && ((ulong)received > end.Size || size != 0 && end.Size != (ulong)size)) Fail(Errors.TransferCorrupt.New());
            if (failure != null) throw failure;
            accepted = true;
            if (end != null && end.Size == (ulong)read) return end.Sha256.Span.SequenceEqual(window.Sum()) ? -1 : throw (failure = Errors.TransferCorrupt.New());
            into = into.Slice(0, (int)Math.Min(into.Length, received - read));
            if (into.IsEmpty) return 0;
            window.Get(read, into);
            window.Hash(into);
            read += into.Length;
            AckDue |= read + Window.Size - limit >= AckStep;
            return into.Length;
        }

        public void Finish(EvenstepException? error) => owner.Finish(this, error);

        public void ReceiveChunk(long offset, ReadOnlySpan<byte> chunk, long now)
        {
            if (chunk.IsEmpty || chunk.Length > Window.MaxChunk || offset != received || offset + chunk.Length > limit) throw Errors.Protocol.With("cause", "transfer data");
            window.Put(offset, chunk);
            received += chunk.Length;
            (arrivedAt, ActiveAt, AckDue) = (now, now, true);
        }

        public void WriteAck(FrameWriter output)
        {
            if (!accepted || !AckDue) return;
            (AckDue, limit) = (false, read + Window.Size);
            ByteBuffer body = output.Begin(new Packet { Id = Ids.BulkAck });
            body.Varint(Number);
            body.Varint((ulong)received);
            body.Varint((ulong)limit);
            body.Varint((ulong)arrivedAt);
            output.End();
        }

        public void Tick(long now)
        {
            // Only a wait for the sender counts.
            if (!accepted || read < received || end?.Size == (ulong)read) ActiveAt = now;
            else if (now - ActiveAt >= Window.Stall && failure == null) Fail(Errors.TransferStalled.New());
        }
    }
}
