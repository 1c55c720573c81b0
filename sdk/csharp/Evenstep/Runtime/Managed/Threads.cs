#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using Evenstep.Net;

namespace Evenstep.Managed
{
    /// <summary>
    /// The threads of one client, over all its sessions and connections. Unity's editor cannot unload its scripts
    /// while one of them blocks on a socket.
    /// </summary>
    internal sealed class Threads
    {
        private const int GoodbyeMilliseconds = 500, ExitMilliseconds = 2000;

        private readonly List<(Thread Thread, Link? Link)> started = new List<(Thread, Link?)>();
        private readonly EventHandler unloading;
        private int running;

        /// <summary><paramref name="close"/> tells the threads to end, from any thread.</summary>
        public Threads(Action close) => unloading = (sender, args) =>
        {
            close();
            End();
        };

        public Thread Start(string name, Action work, Link? link = null)
        {
            var thread = new Thread(() => Run(work)) { IsBackground = true, Name = "Evenstep " + name };
            lock (started)
            {
                started.RemoveAll(old => !old.Thread.IsAlive);
                thread.Start();
                started.Add((thread, link));
                if (running++ == 0) AppDomain.CurrentDomain.DomainUnload += unloading;
            }
            return thread;
        }

        /// <summary>Gives threads that have been told to end a moment for their goodbyes, and then cuts their links.</summary>
        public void End()
        {
            (Thread Thread, Link? Link)[] all;
            lock (started) all = started.ToArray();
            long until = SteadyClock.Micros() + GoodbyeMilliseconds * 1000;
            foreach (var (thread, _) in all) thread.Join((int)Math.Max(0, (until - SteadyClock.Micros()) / 1000));
            foreach (var (_, link) in all) link?.Abort();
            foreach (var (thread, link) in all)
            {
                if (link == null || link.Resolved) thread.Join(ExitMilliseconds);
            }
        }

        private void Run(Action work)
        {
            try { work(); }
            finally
            {
                lock (started)
                {
                    if (--running == 0) AppDomain.CurrentDomain.DomainUnload -= unloading;
                }
            }
        }
    }
}
