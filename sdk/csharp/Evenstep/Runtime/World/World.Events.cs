#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    public sealed partial class World<TState>
    {
        private enum Topic { Arrived, Entered, Changed, Left, Displaced, MapChanged, Failed }

        private struct Notice
        {
            public Topic Topic;
            public Seat? Seat;
            public Entity<TState>? Entity;
            public TState? Before;
            public Cause Cause;
            public Exception? Error;
        }

        private readonly Listeners<Action<Seat>> arrived;
        private readonly Listeners<Action<Entity<TState>>> entered, left;
        private readonly Listeners<Action<Entity<TState>, TState>> changed;
        private readonly Listeners<Action<Cause>> displaced;
        private readonly Listeners<Action> mapChanged;
        private readonly Listeners<Action<Exception>> failed;
        /// <summary>What is yet to be told. A listener may end the stay, whose news must then come after the rest.</summary>
        private readonly Queue<Notice> due = new Queue<Notice>();
        private bool telling;

        /// <summary>The player is in a world: the first, another, or the same after a resync. The entities of the one before have left.</summary>
        public event Action<Seat> Arrived { add => arrived.Add(value); remove => arrived.Remove(value); }

        /// <summary>An entity has come into view. The player's own is among them.</summary>
        public event Action<Entity<TState>> Entered { add => entered.Add(value); remove => entered.Remove(value); }

        /// <summary>
        /// An entity's State, Busy or Distant has changed. The state before is borrowed until the listener returns,
        /// and is the State itself if that has not changed.
        /// </summary>
        public event Action<Entity<TState>, TState> Changed { add => changed.Add(value); remove => changed.Remove(value); }

        /// <summary>An entity has left the view. Each that entered does so once, at the latest when the seat ends.</summary>
        public event Action<Entity<TState>> Left { add => left.Add(value); remove => left.Remove(value); }

        /// <summary>The server has overruled the player's movement.</summary>
        public event Action<Cause> Displaced { add => displaced.Add(value); remove => displaced.Remove(value); }

        /// <summary>Cells of <see cref="Map"/> have closed or opened.</summary>
        public event Action MapChanged { add => mapChanged.Add(value); remove => mapChanged.Remove(value); }

        /// <summary>A listener, a map, an update or a state failed. Unheard, it goes to <see cref="Client.Failed"/>.</summary>
        public event Action<Exception> Failed { add => failed.Add(value); remove => failed.Remove(value); }

        private void Fail(Exception error) => due.Enqueue(new Notice { Topic = Topic.Failed, Error = error });

        private void Report(Exception error)
        {
            if (failed.All.Length == 0) client.Report(error);
            else failed.Raise(listener => listener(error));
        }

        private void Tell()
        {
            if (telling) return;
            telling = true;
            while (due.Count > 0)
            {
                Notice next = due.Dequeue();
                switch (next.Topic)
                {
                    case Topic.Arrived: Raise(arrived, next, static (listener, notice) => listener(notice.Seat!)); break;
                    case Topic.Entered: Raise(entered, next, static (listener, notice) => listener(notice.Entity!)); break;
                    case Topic.Changed: Raise(changed, next, static (listener, notice) => listener(notice.Entity!, notice.Before!)); break;
                    case Topic.Left: Raise(left, next, static (listener, notice) => listener(notice.Entity!)); break;
                    case Topic.Displaced: Raise(displaced, next, static (listener, notice) => listener(notice.Cause)); break;
                    case Topic.MapChanged: Raise(mapChanged, next, static (listener, _) => listener()); break;
                    default: Report(next.Error!); break;
                }
            }
            telling = false;
        }

        /// <summary>The notice is passed along, since a closure over it would be garbage.</summary>
        private void Raise<T>(Listeners<T> listeners, Notice notice, Action<T, Notice> call) where T : class
        {
            foreach (T listener in listeners.All)
            {
                try { call(listener, notice); }
                catch (Exception error) { Report(error); }
            }
        }
    }
}
