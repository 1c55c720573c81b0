#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    public static class WorldWatching
    {
        /// <summary>
        /// Follows the worlds that the client is seated in, by its own Join or by the server. Call it once, before
        /// <see cref="Client.Connect"/>. <paramref name="newState"/> makes an empty state of an entity.
        /// </summary>
        public static World<TState> WatchWorld<TState>(this Client client, Func<TState> newState, WorldOptions? options = null) where TState : ProtoMessage =>
            client.WatchWorld(new ProtoCodec<TState>(newState), options);

        /// <summary>The same for states of another class, such as one of Google.Protobuf.</summary>
        public static World<TState> WatchWorld<TState>(this Client client, ICodec<TState> codec, WorldOptions? options = null) where TState : class =>
            new World<TState>(client, codec, options ?? new WorldOptions());
    }

    /// <summary>
    /// Whichever world the player is in, as its client sees it. Use it on the client's thread; its events run inside
    /// <see cref="Client.Poll"/>. Outside a world every order returns false, and one with a number that is not finite throws.
    /// </summary>
    public sealed partial class World<TState> : IDisposable where TState : class
    {
        /// <summary>The player's seat, for the game's own messages, or null outside a world.</summary>
        public Seat? Seat => Walker == null ? null : stay!.Seat;

        /// <summary>The cells as they are now, or null without a grid. Doors change the object.</summary>
        public GridMap? Map => Walker == null ? null : stay!.Map;

        public Entity<TState>? Self => stay == null ? null : Entities.Find(stay.Welcome.Entity);

        /// <summary>Those in view, the player's own among them.</summary>
        public EntityList<TState> Entities { get; } = new EntityList<TState>();

        /// <summary>Null until the server has placed the player.</summary>
        private Walker? Walker => stay?.View?.Walker is { Placed: true } walker ? walker : null;

        /// <summary>
        /// Finds a way and starts walking at once, or returns false if there is none. Of orders that come faster than
        /// the server's least interval, or during a stun, the last one counts.
        /// </summary>
        public bool WalkTo(WorldPoint goal)
        {
            RequireFinite(goal, nameof(goal));
            return Walker is Walker walker && Sent(walker.WalkTo(goal, stay!.Now()));
        }

        /// <summary>Walks straight to each point in turn. False if that is blocked, has over 63 points or is over 8,192 cells long.</summary>
        public bool Walk(IReadOnlyList<WorldPoint> points)
        {
            for (int i = 0; i < points.Count; i++) RequireFinite(points[i], nameof(points));
            return Walker is Walker walker && Sent(walker.Walk(points, stay!.Now()));
        }

        public bool Stop() => Walk(Array.Empty<WorldPoint>());

        /// <summary>Stops the player and turns it.</summary>
        public bool Face(double radians)
        {
            RequireFinite(radians, nameof(radians));
            return Walker is Walker walker && Sent(walker.Face(radians, stay!.Now()));
        }

        /// <summary>Holds a stick until the next call. Full tilt has length 1, and (0, 0) lets go. The player slides along walls.</summary>
        public bool Steer(double x, double y)
        {
            RequireFinite(x, nameof(x));
            RequireFinite(y, nameof(y));
            Walker?.Steer(x, y, stay!.Now());
            return Walker != null && Sent(true);
        }

        /// <summary>
        /// Claims a pose that the game's own character controller has worked out. Call it on every frame, keep to the
        /// speed and the walls, and start again from the own entity's pose after <see cref="Displaced"/>.
        /// </summary>
        public bool Place(WorldPose pose)
        {
            RequireFinite(pose.Point, nameof(pose));
            RequireFinite(pose.Facing, nameof(pose));
            Walker?.Place(pose, stay!.Now());
            return Walker != null && Sent(true);
        }

        /// <summary>Fills the list with where the player is and each turn still ahead, or empties it if there is none.</summary>
        public void GetRoute(List<WorldPoint> points)
        {
            points.Clear();
            if (!(Walker is Walker walker)) return;
            walker.Ahead(stay!.Frame, points);
            if (points.Count > 0) points.Insert(0, walker.Pose(stay.Frame).Point);
        }

        private static void RequireFinite(WorldPoint point, string name) => RequireFinite(point.X + point.Y + point.Z, name);

        private static void RequireFinite(double number, string name)
        {
            if (double.IsNaN(number) || double.IsInfinity(number)) throw new ArgumentException("An order needs finite numbers.", name);
        }

        /// <summary>A move leaves at once, so a slow frame does not age it.</summary>
        private bool Sent(bool accepted)
        {
            stay!.Flush(stay.Now());
            return accepted;
        }
    }
}
