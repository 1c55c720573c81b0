#nullable enable
using System;

namespace Evenstep.Managed
{
    /// <summary>An upload for the game's thread: it takes the lock, and wakes the writer.</summary>
    internal sealed class GuardedUpload : IUpload
    {
        private readonly Driver driver;
        private readonly IUpload upload;

        public GuardedUpload(Driver driver, IUpload upload) => (this.driver, this.upload) = (driver, upload);

        public int Room
        {
            get { lock (driver.Gate) return upload.Room; }
        }

        public long Received
        {
            get { lock (driver.Gate) return upload.Received; }
        }

        public void Write(ReadOnlySpan<byte> bytes)
        {
            lock (driver.Gate)
            {
                upload.Write(bytes);
                driver.Current?.Flush();
            }
        }

        public void End()
        {
            lock (driver.Gate)
            {
                upload.End();
                driver.Current?.Flush();
            }
        }

        public void Cancel()
        {
            lock (driver.Gate)
            {
                upload.Cancel();
                driver.Current?.Flush();
            }
        }

        public bool Done(out EvenstepException? error)
        {
            lock (driver.Gate) return upload.Done(out error);
        }
    }

    /// <summary>A download for the game's thread: it takes the lock, and wakes the writer.</summary>
    internal sealed class GuardedDownload : IDownload
    {
        private readonly Driver driver;
        private readonly IDownload download;

        public GuardedDownload(Driver driver, IDownload download) => (this.driver, this.download) = (driver, download);

        public void Prefix(ReadOnlySpan<byte> bytes)
        {
            lock (driver.Gate) download.Prefix(bytes);
        }

        public int Read(Span<byte> into)
        {
            lock (driver.Gate)
            {
                driver.Current?.Flush();
                return download.Read(into);
            }
        }

        public void Finish(EvenstepException? error)
        {
            lock (driver.Gate)
            {
                download.Finish(error);
                driver.Current?.Flush();
            }
        }
    }
}
