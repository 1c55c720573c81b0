#nullable enable
using System;
using System.IO;
using System.Threading.Tasks;

namespace Evenstep
{
    /// <summary>The bytes of a transfer from the server. Trust none of them until the task that takes them has completed.</summary>
    public sealed class Download
    {
        private readonly IDownload source;
        private readonly TaskCompletionSource<bool> copied = new TaskCompletionSource<bool>();
        private Stream? destination, prefix;
        private long limit = long.MaxValue;
        private Exception? failure;

        internal Download(IDownload source, long size) => (this.source, Size) = (source, size);

        /// <summary>Of the whole, or 0 if the sender does not know.</summary>
        public long Size { get; }

        /// <summary>How many bytes the game has, a prefix included.</summary>
        public long Offset { get; private set; }

        internal Task Handler { get; set; } = Task.CompletedTask;

        /// <summary>
        /// Writes the bytes to a stream, inside <see cref="Client.Poll"/>. A <paramref name="prefix"/> is what an earlier
        /// attempt brought: it is read to its end first, and only the rest is sent. It may be the destination itself.
        /// </summary>
        public Task CopyTo(Stream destination, Stream? prefix = null)
        {
            if (this.destination != null) throw new InvalidOperationException("A download can be read only once.");
            this.destination = destination ?? throw new ArgumentNullException(nameof(destination));
            this.prefix = prefix;
            return copied.Task;
        }

        /// <summary>Returns the whole, or fails as <see cref="Errors.TooLarge"/>.</summary>
        public Task<byte[]> ReadAll(int maxBytes = 64 << 20)
        {
            var bytes = new MemoryStream();
            CopyTo(bytes);
            limit = maxBytes;
            return copied.Task.Then(copy => copy.GetAwaiter().GetResult() ? bytes.ToArray() : Array.Empty<byte>());
        }

        /// <summary>Moves some bytes, and reports whether the transfer is over.</summary>
        internal bool Poll(byte[] buffer, Action<Exception> report)
        {
            bool refused = Handler.IsFaulted || Handler.IsCanceled;
            // What a handler leaves unread is still checked.
            if (Handler.IsCompleted) destination ??= Stream.Null;
            if (!refused && destination != null && !copied.Task.IsCompleted) Copy(destination, buffer);
            if (!Handler.IsCompleted || !refused && !copied.Task.IsCompleted) return false;
            try { Handler.GetAwaiter().GetResult(); }
            catch (Exception error) { failure = error; }
            source.Finish(failure == null ? null : failure as EvenstepException ?? Errors.Internal.New());
            if (failure != null && !(failure is EvenstepException)) report(failure);
            if (refused) copied.TrySetCanceled();
            return true;
        }

        internal void Fail(Exception error)
        {
            if (copied.Task.IsCompleted) return;
            failure = error;
            copied.TrySetException(error);
        }

        private void Copy(Stream into, byte[] buffer)
        {
            try
            {
                for (int moved = 0, count; moved < Transfers.BytesPerPoll; moved += count)
                {
                    if (Math.Max(Size, Offset) > limit) throw Errors.TooLarge.With("limit", limit);
                    if (prefix != null)
                    {
                        Offset += count = prefix.Read(buffer, 0, buffer.Length);
                        if (count == 0) prefix = null;
                        else source.Prefix(buffer.AsSpan(0, count));
                        continue;
                    }
                    count = source.Read(buffer);
                    if (count < 0) copied.TrySetResult(true);
                    if (count <= 0) return;
                    into.Write(buffer, 0, count);
                    Offset += count;
                }
            }
            catch (Exception error) { Fail(error); }
        }
    }
}
