#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Threading;
using System.Threading.Tasks;

namespace Evenstep
{
    /// <summary>Moves bytes between the game's streams and a backend's transfers, on the game's thread.</summary>
    internal sealed class Transfers
    {
        /// <summary>Of one transfer, so that a frame stays short.</summary>
        public const int BytesPerPoll = 512 * 1024;
        private const int MaxHandlers = 8;

        public delegate Task Handler(ReadOnlySpan<byte> description, Download download);

        private sealed class Outgoing
        {
            public readonly TaskCompletionSource<bool> Done = new TaskCompletionSource<bool>();
            public IUpload Sink = null!;
            public Stream Source = null!;
            public CancellationToken Cancel;
            public Action<long>? Progress;
            public long Reported;
            public bool Ended;

            /// <summary>Once the source has ended, the server's handler may have succeeded.</summary>
            public void GiveUp(Exception cause) => Done.TrySetException(Ended ? Errors.OutcomeUnknown.New(cause) : cause);
        }

        private readonly Client client;
        private readonly Dictionary<uint, Handler> handlers = new Dictionary<uint, Handler>();
        private readonly List<Outgoing> uploads = new List<Outgoing>();
        private readonly List<Download> downloads = new List<Download>();
        private readonly Action<Exception> report;
        private byte[]? buffer;

        public Transfers(Client client) => (this.client, report) = (client, client.Report);

        private byte[] Buffer => buffer ??= new byte[32 * 1024];

        public IDisposable Handle(uint id, Handler handler)
        {
            handlers[id] = handler;
            return new Subscription(() =>
            {
                if (handlers.TryGetValue(id, out var current) && current == handler) handlers.Remove(id);
            });
        }

        public Task Upload(MessageInfo info, ReadOnlySpan<byte> description, Stream source, CancellationToken cancel, Action<long>? progress)
        {
            long size = source.CanSeek ? Math.Max(0, source.Length - source.Position) : 0;
            var upload = new Outgoing { Sink = client.Backend.Upload(info, description, size), Source = source, Cancel = cancel, Progress = progress };
            uploads.Add(upload);
            return upload.Done.Task;
        }

        public void Offered(uint id, ReadOnlySpan<byte> description, long size, IDownload source)
        {
            if (!handlers.TryGetValue(id, out var handler)) source.Finish(Errors.UnknownMessage.With("id", $"0x{id:X8}"));
            else if (downloads.Count >= MaxHandlers) source.Finish(Errors.TooManyTransfers.New());
            else
            {
                var download = new Download(source, size);
                downloads.Add(download);
                try { download.Handler = handler(description, download) ?? Task.CompletedTask; }
                catch (Exception error) { download.Handler = Task.FromException(error); }
            }
        }

        /// <summary>Forgets every transfer, and returns what fails them.</summary>
        public Action TakeAll(EvenstepException cause)
        {
            var (up, down) = (uploads.ToArray(), downloads.ToArray());
            uploads.Clear();
            downloads.Clear();
            return () =>
            {
                foreach (Outgoing upload in up) upload.GiveUp(Errors.TransferInterrupted.New(cause));
                foreach (Download download in down) download.Fail(Errors.TransferInterrupted.New(cause));
            };
        }

        public void Poll()
        {
            // By index, since a continuation may start a transfer or close the client.
            for (int i = 0; i < uploads.Count; i++)
            {
                Outgoing upload = uploads[i];
                Pump(upload);
                if (upload.Done.Task.IsCompleted && uploads.Remove(upload)) i--;
            }
            for (int i = 0; i < downloads.Count; i++)
            {
                Download download = downloads[i];
                if (download.Poll(Buffer, report) && downloads.Remove(download)) i--;
            }
        }

        private void Pump(Outgoing upload)
        {
            try
            {
                bool done = upload.Sink.Done(out var error);
                long received = upload.Sink.Received;
                if (received > upload.Reported) ShowProgress(upload, received);
                upload.Reported = received;
                if (!done) Feed(upload);
                else if (error == null) upload.Done.TrySetResult(true);
                else if (error.Is(Errors.TransferInterrupted) || error.Is(Errors.TransferStalled)) upload.GiveUp(error);
                else upload.Done.TrySetException(error);
            }
            catch (Exception error)
            {
                upload.Sink.Cancel();
                if (!upload.Ended && upload.Cancel.IsCancellationRequested) upload.Done.TrySetCanceled(upload.Cancel);
                else upload.GiveUp(error);
            }
        }

        private void ShowProgress(Outgoing upload, long received)
        {
            try { upload.Progress?.Invoke(received); }
            catch (Exception error) { report(error); }
        }

        private void Feed(Outgoing upload)
        {
            upload.Cancel.ThrowIfCancellationRequested();
            for (int moved = 0, room; !upload.Ended && moved < BytesPerPoll && (room = upload.Sink.Room) > 0;)
            {
                int count = upload.Source.Read(Buffer, 0, Math.Min(room, Buffer.Length));
                moved += count;
                upload.Ended = count == 0;
                if (upload.Ended) upload.Sink.End();
                else upload.Sink.Write(Buffer.AsSpan(0, count));
            }
        }
    }
}
