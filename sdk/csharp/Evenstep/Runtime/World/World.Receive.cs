#nullable enable
using System;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    public sealed partial class World<TState>
    {
        private const int MapHashBytes = 16;

        private readonly Client client;
        private readonly ICodec<TState> codec;
        private readonly Func<Seat, INavigator>? navigator;
        private readonly Atlas atlas;
        private readonly IDisposable[] subscriptions;
        /// <summary>Null outside a world.</summary>
        private Stay? stay;

        internal World(Client client, ICodec<TState> codec, WorldOptions options)
        {
            (this.client, this.codec, navigator) = (client, codec, options.Navigator);
            arrived = new(Report);
            entered = new(Report);
            changed = new(Report);
            left = new(Report);
            displaced = new(Report);
            mapChanged = new(Report);
            failed = new(client.Report);
            atlas = new Atlas(options, Fail);
            subscriptions = new[]
            {
                client.On(Sys.WorldWelcome.WireType, TakeWelcome),
                client.On(Sys.WorldCells.WireType, TakeCells),
                client.On(Sys.WorldUpdate.WireType, TakeUpdate),
            };
            client.Left += TakeEnd;
            client.Polled += EndFrame;
        }

        /// <summary>Stops watching: every entity leaves. The player keeps its seat.</summary>
        public void Dispose()
        {
            foreach (IDisposable subscription in subscriptions) subscription.Dispose();
            client.Left -= TakeEnd;
            client.Polled -= EndFrame;
            Replace(null);
            Tell();
        }

        private void Replace(Stay? next)
        {
            foreach (var entity in Entities) Drop(entity);
            Entities.Clear();
            stay = next;
        }

        private void Drop(Entity<TState> entity)
        {
            entity.Leave();
            due.Enqueue(new Notice { Topic = Topic.Left, Entity = entity });
        }

        private void TakeWelcome(Sys.WorldWelcome welcome, Seat? seat)
        {
            if (seat == null) return;
            var next = new Stay(client, seat, welcome.Clone());
            Replace(next);
            // The game puts the last world away before it is asked for the next one's navigator.
            Tell();
            if (stay != next) return;
            try { FindTerrain(next); }
            catch (Exception error) { Fail(error); }
            Tell();
        }

        private void FindTerrain(Stay next)
        {
            var hash = next.Welcome.MapHash.Span;
            if (hash.IsEmpty)
            {
                next.Begin(navigator?.Invoke(next.Seat) ??
                    throw new InvalidOperationException($"The world \"{next.Seat.Kind}\" has no grid, so WorldOptions needs a Navigator."));
            }
            else if (hash.Length != MapHashBytes) throw new FormatException("The hash of the world's map is malformed.");
            else if (atlas.Find(Atlas.Hex(hash)) is GridMap map) next.BeginOnGrid(map);
            else next.Download = new MapDownload(next.Seat, next.Welcome.MapBytes);
        }

        private void TakeEnd(Seat seat, EvenstepException reason)
        {
            if (stay?.Seat != seat) return;
            Replace(null);
            Tell();
        }

        private void TakeCells(Sys.WorldCells cells, Seat? seat)
        {
            if (stay == null || stay.Seat != seat) return;
            stay.ChangeCells(cells);
            if (Map != null) due.Enqueue(new Notice { Topic = Topic.MapChanged });
            Tell();
        }

        private void TakeUpdate(Sys.WorldUpdate update, Seat? seat)
        {
            if (stay?.View == null || stay.Seat != seat) return;
            WorldView view = stay.View;
            bool known = view.Walker.Placed;
            try { view.Receive(update.Packed.Span); }
            catch (FormatException error) { Fail(new FormatException("An update of the world is malformed.", error)); }
            if (!known && view.Walker.Placed) due.Enqueue(new Notice { Topic = Topic.Arrived, Seat = seat });
            foreach (var (kind, replica) in view.News) Note(kind, replica);
            if (known && view.Displaced is Cause cause) due.Enqueue(new Notice { Topic = Topic.Displaced, Cause = cause });
            Tell();
        }

        private void Note(NewsKind kind, Replica replica)
        {
            var entity = kind == NewsKind.Entered ? new Entity<TState>(stay!, replica) : Entities.Find(replica.Id)!;
            if (kind == NewsKind.Left)
            {
                Entities.Remove(entity);
                Drop(entity);
                return;
            }
            if (kind == NewsKind.Entered) Entities.Add(entity);
            TState before = entity.Refresh(codec, changed.All.Length > 0, out Exception? failure);
            if (failure != null) Fail(failure);
            due.Enqueue(new Notice { Topic = kind == NewsKind.Entered ? Topic.Entered : Topic.Changed, Entity = entity, Before = before });
        }

        /// <summary>One input answers all the updates of a poll, so a slow frame rate sends fewer, and no stale ones.</summary>
        private void EndFrame()
        {
            if (stay == null) return;
            Stay current = stay;
            if (current.Download != null) PollDownload(current, current.Download);
            current.Flush(current.NewFrame());
            Tell();
        }

        private void PollDownload(Stay current, MapDownload download)
        {
            try
            {
                if (!(download.Poll(current.LocalMs) is byte[] packed)) return;
                current.BeginOnGrid(atlas.Add(Atlas.Hex(current.Welcome.MapHash.Span), packed));
            }
            catch (Exception error) when (error is EvenstepException || error is FormatException) { Fail(error); }
            current.Download = null;
        }
    }
}
