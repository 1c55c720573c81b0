#nullable enable
using System;
using System.Threading;
using Evenstep.Net;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    /// <summary>
    /// A thread that dials and reads, and one that writes. They block, because the asynchronous APIs make garbage.
    /// Neither touches the session unless this is the driver's current connection.
    /// </summary>
    internal sealed class Connection
    {
        private const int LingerMilliseconds = 1000;

        private readonly Driver driver;
        private readonly Link link;
        private readonly Thread reader;
        private readonly AutoResetEvent wanted = new AutoResetEvent(false);
        // These need the driver's gate.
        private bool opened;
        private FrameWriter? goodbye;
        private Timer? linger;

        public Connection(Driver driver, Link link)
        {
            (this.driver, this.link) = (driver, link);
            reader = driver.Threads.Start("reader", Read, link);
        }

        /// <summary>Has the writer look for work.</summary>
        public void Flush() => wanted.Set();

        /// <summary>Writes some last frames and closes, within a second. It needs the gate.</summary>
        public void Finish(Action<FrameWriter> write)
        {
            if (opened) write(goodbye = new FrameWriter());
            linger = new Timer(_ => link.Abort(), null, opened ? LingerMilliseconds : 0, Timeout.Infinite);
            Flush();
        }

        private void Read()
        {
            try
            {
                link.Open();
                if (!Begin()) return;
                var buffer = new byte[32 * 1024];
                // It reads on after the end: closing with bytes unread resets the connection, which may cost the goodbye.
                for (int count; (count = link.Read(buffer)) > 0;)
                {
                    lock (driver.Gate)
                    {
                        if (driver.Current == this) driver.Receive(buffer.AsSpan(0, count));
                        while (driver.Current == this && driver.Congested) Monitor.Wait(driver.Gate);
                    }
                }
                Fail(null);
            }
            catch (Exception cause) { Fail(cause); }
            finally { link.Abort(); }
        }

        private bool Begin()
        {
            lock (driver.Gate)
            {
                if (driver.Current != this) return false;
                driver.Session.Opened(driver.Clock());
                driver.Threads.Start("writer", Write, link);
                return opened = true;
            }
        }

        private void Write()
        {
            try
            {
                var output = new FrameWriter(96 * 1024);
                while (Fill(output, out int sleep))
                {
                    if (output.Bytes.Length > 0) link.Write(output.Bytes.Array, output.Bytes.Length);
                    else wanted.WaitOne(sleep);
                }
                link.Write(goodbye!.Bytes.Array, goodbye.Bytes.Length);
                link.EndWriting();
                reader.Join(LingerMilliseconds);
            }
            catch (Exception cause)
            {
                // The reader may be about to find the server's reason.
                reader.Join(100);
                Fail(cause);
            }
            finally
            {
                link.Abort();
                lock (driver.Gate) linger?.Dispose();
            }
        }

        private bool Fill(FrameWriter output, out int sleep)
        {
            output.Bytes.Clear();
            sleep = 0;
            lock (driver.Gate)
            {
                if (driver.Current != this) return false;
                long now = driver.Clock();
                driver.Session.Write(output, now);
                sleep = Driver.Milliseconds(driver.Session.WriteDue, now);
                return true;
            }
        }

        private void Fail(Exception? cause)
        {
            lock (driver.Gate)
            {
                if (driver.Current == this) driver.Lose(cause == null ? Errors.Disconnected.New() : Errors.Disconnected.With("cause", cause.Message, cause));
            }
        }
    }
}
