#nullable enable
using System;
using System.Collections;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>An entity in view. One that has left keeps its last state and pose, and comes back as a new object with the same id.</summary>
    public sealed class Entity<TState> where TState : class
    {
        private readonly Stay stay;
        private readonly Replica replica;
        /// <summary>Null unless it is the player's.</summary>
        private readonly Walker? walker;
        /// <summary>What the state was decoded from.</summary>
        private readonly ByteBuffer encoded = new ByteBuffer();
        private TState? state, before;
        private WorldPose last;

        internal Entity(Stay stay, Replica replica)
        {
            (this.stay, this.replica) = (stay, replica);
            walker = replica.Id == stay.Welcome.Entity ? stay.View?.Walker : null;
        }

        /// <summary>The id that the server knows it by.</summary>
        public ulong Id => replica.Id;

        /// <summary>The newest state. The next change overwrites the object, so clone it to keep it, and do not change it.</summary>
        public TState State => state!;

        /// <summary>Where to draw it in this frame: at the time of the last <see cref="Client.Poll"/>. The player's own is predicted.</summary>
        public WorldPose Pose => PoseAt(TimeSpan.Zero);

        /// <summary>Names what <see cref="Pose"/> shows, or is 0 once it has left. Send it with a shot, for the server's Entity.Saw.</summary>
        public ulong Sight => SightAt(TimeSpan.Zero);

        /// <summary>The speed that the server has given it, in cells a second.</summary>
        public double Speed => walker?.Speed ?? replica.Speed;

        /// <summary>It is in a battle, or on its way to another world.</summary>
        public bool Busy => replica.Busy;

        /// <summary>It is so far off that it gets no updates. Its state and pose are the last that came.</summary>
        public bool Distant => replica.Distant;

        public bool IsSelf => walker != null;

        public bool HasLeft { get; private set; }

        /// <summary>The game's own, such as what draws the entity.</summary>
        public object? Tag { get; set; }

        /// <summary>The pose a little after or before the last poll, such as when the frame will be on the screen.</summary>
        public WorldPose PoseAt(TimeSpan sincePoll)
        {
            double t = stay.Frame + sincePoll.TotalMilliseconds;
            return HasLeft ? last : walker?.Pose(t) ?? replica.Pose(t);
        }

        public ulong SightAt(TimeSpan sincePoll) => HasLeft ? 0 : replica.Sight(stay.Frame + sincePoll.TotalMilliseconds);

        internal void Leave()
        {
            WorldPose pose = Pose;
            (last, HasLeft) = (new WorldPose(pose.Point, pose.Facing), true);
        }

        /// <summary>Decodes the newest state. Returns the one before if that is wanted and differs, and else the state itself.</summary>
        internal TState Refresh(ICodec<TState> codec, bool wantsBefore, out Exception? failure)
        {
            failure = null;
            if (state != null && encoded.Span.SequenceEqual(replica.State.Span)) return state;
            wantsBefore &= state != null;
            if (wantsBefore) before = Decode(codec, before, out _);
            encoded.Clear();
            encoded.Write(replica.State.Span);
            state = Decode(codec, state, out failure);
            return wantsBefore ? before! : state;
        }

        /// <summary>After a failure the state is empty.</summary>
        private TState Decode(ICodec<TState> codec, TState? spare, out Exception? failure)
        {
            failure = null;
            try { return codec.Decode(encoded.Span, spare); }
            catch (Exception cause)
            {
                failure = new FormatException($"The state of entity {Id} does not decode as the type that the world was watched with.", cause);
                return codec.Decode(default, spare);
            }
        }
    }

    /// <summary>The entities in view, by id. It changes inside <see cref="Client.Poll"/>, and a foreach over it makes no garbage.</summary>
    public sealed class EntityList<TState> : IReadOnlyList<Entity<TState>> where TState : class
    {
        private readonly List<Entity<TState>> sorted = new List<Entity<TState>>();

        internal EntityList() { }

        public int Count => sorted.Count;

        public Entity<TState> this[int index] => sorted[index];

        /// <summary>The entity with an id, or null.</summary>
        public Entity<TState>? Find(ulong id)
        {
            int at = PlaceOf(id);
            return at < Count && sorted[at].Id == id ? sorted[at] : null;
        }

        public List<Entity<TState>>.Enumerator GetEnumerator() => sorted.GetEnumerator();

        IEnumerator<Entity<TState>> IEnumerable<Entity<TState>>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

        internal void Add(Entity<TState> entity) => sorted.Insert(PlaceOf(entity.Id), entity);

        internal void Remove(Entity<TState> entity) => sorted.RemoveAt(PlaceOf(entity.Id));

        internal void Clear() => sorted.Clear();

        private int PlaceOf(ulong id)
        {
            int low = 0;
            for (int high = Count; low < high;)
            {
                int middle = (low + high) / 2;
                if (sorted[middle].Id < id) low = middle + 1;
                else high = middle;
            }
            return low;
        }
    }
}
