#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep.Native
{
    internal sealed class NativeUpload : IUpload
    {
        private const int PieceBytes = 32 * 1024;

        private readonly ulong task;
        /// <summary>What the library had no room for.</summary>
        private readonly ByteBuffer waiting = new ByteBuffer();
        private bool done;
        private EvenstepException? failure;

        public NativeUpload(ulong task) => this.task = task;

        public long Received { get; set; }

        public int Room
        {
            get
            {
                if (waiting.Length > 0 && Abi.evenstep_upload_write(task, ref waiting.Span.First(), waiting.Length, out nint taken) == Abi.Status.Ok)
                    waiting.DropFront((int)taken);
                return waiting.Length == 0 ? PieceBytes : 0;
            }
        }

        public void Write(ReadOnlySpan<byte> bytes) => waiting.Write(bytes);

        // Nothing waits, since the source is read only while there is room.
        public void End() => Abi.evenstep_upload_end(task);

        public void Cancel() => Abi.evenstep_task_cancel(task);

        public void Ended(EvenstepException? error) => (done, failure) = (true, error);

        public bool Done(out EvenstepException? error)
        {
            error = failure;
            return done;
        }
    }

    internal sealed class NativeDownload : IDownload
    {
        /// <summary>Reached only if a handler has stopped reading and does not return.</summary>
        private const int MaxWaitingBytes = 16 << 20;

        private readonly ulong task;
        private readonly ByteBuffer waiting = new ByteBuffer();
        private ByteBuffer? prefix = new ByteBuffer();
        private int read;
        private bool done;
        private EvenstepException? failure;

        public NativeDownload(ulong task) => this.task = task;

        public void Prefix(ReadOnlySpan<byte> bytes) => prefix!.Write(bytes);

        public void Add(Abi.Bytes bytes)
        {
            if (failure != null) return;
            if (read > 0) waiting.DropFront(read);
            read = 0;
            waiting.Write(bytes);
            if (waiting.Length > MaxWaitingBytes) Finish(Errors.TooSlow.New());
        }

        public void Ended(EvenstepException? error) => (done, failure) = (true, failure ?? error);

        public int Read(Span<byte> into)
        {
            if (failure != null) throw failure;
            if (prefix != null && !done) Abi.evenstep_download_accept(task, ref prefix.Span.First(), prefix.Length).Check();
            prefix = null;
            int count = Math.Min(into.Length, waiting.Length - read);
            waiting.Span.Slice(read, count).CopyTo(into);
            read += count;
            return count == 0 && done ? -1 : count;
        }

        public void Finish(EvenstepException? error)
        {
            failure ??= error;
            if (!done) Abi.evenstep_task_cancel(task);
        }
    }
}
