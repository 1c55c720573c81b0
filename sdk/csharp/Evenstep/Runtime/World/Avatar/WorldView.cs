#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    internal enum NewsKind { Entered, Changed, Left }

    /// <summary>
    /// One generation of a client's view of a world. It is a state machine that reads no clock: times are milliseconds
    /// from a <see cref="WorldClock"/>.
    /// </summary>
    internal sealed class WorldView
    {
        /// <summary>How often moves that await acknowledgement are repeated, and how often a client without an update says hello.</summary>
        private const double ResendMs = 100, HelloMs = 200;
        /// <summary>The shortest wait that counts as a stall, and how often a server tries a link that has gone silent.</summary>
        private const double StallMs = 500, ProbeMs = 250;

        public readonly Walker Walker;
        public readonly Dictionary<ulong, Replica> Replicas = new Dictionary<ulong, Replica>();
        /// <summary>What the last update did to the entities.</summary>
        public readonly List<(NewsKind Kind, Replica Replica)> News = new List<(NewsKind, Replica)>();
        /// <summary>In milliseconds and in cells. They grow until their reader takes them.</summary>
        public readonly List<double> Stalls = new List<double>(), PullBacks = new List<double>();
        /// <summary>Why the last update began an epoch, if it did.</summary>
        public Cause? Displaced;
        /// <summary>The longest that the game has been too busy to look for an update since the last, which is no stall of the link.</summary>
        public double AwayMs;

        private readonly Sys.WorldWelcome terms;
        private readonly INavigator nav;
        private readonly Func<double, double> clock;
        private readonly Update update = new Update();
        /// <summary>The whole new state of each change of the update in hand, end to end.</summary>
        private readonly ByteBuffer states = new ByteBuffer();
        private readonly HashSet<ulong> changedFields = new HashSet<ulong>();
        private long applied;
        /// <summary>Bit i is set if the update i before the newest was applied.</summary>
        private ulong marks;
        private double arrivedAt, sentAt;
        private bool owesAck = true;

        /// <summary>The clock takes a time that it is known to have passed.</summary>
        public WorldView(Sys.WorldWelcome terms, INavigator nav, Func<double, double> clock)
        {
            (this.terms, this.nav, this.clock) = (terms, nav, clock);
            Walker = new Walker(terms, nav);
        }

        /// <summary>Applies an update whole, ignores a stale one, or throws <see cref="FormatException"/> and changes nothing.</summary>
        public void Receive(ReadOnlySpan<byte> packed)
        {
            News.Clear();
            Displaced = null;
            update.Parse(packed);
            if (update.Generation != (terms.Generation & 0xFF) || update.Number <= applied) return;
            if (!(update.HasOwn ? update.Epoch != 0 : Walker.Placed)) throw new FormatException("The update lacks the player's body.");
            states.Clear();
            for (int i = 0; i < update.Count; i++) Prepare(update[i], packed);

            double now = clock(update.Time);
            bool stalled = NoteStall(now);
            marks = (update.Number - applied < 64 ? marks << (int)(update.Number - applied) : 0) | 1;
            (applied, arrivedAt, AwayMs, owesAck) = (update.Number, now, 0, true);
            double pulled = Walker.Reconcile(update, now, out bool began);
            if (pulled > 2 * (terms.BodyLength / Spot.Unit)) PullBacks.Add(pulled);
            if (began) Displaced = update.Cause;
            for (int i = 0; i < update.Count; i++) Apply(update[i], now, stalled);
        }

        /// <summary>Fills the buffer with the input that is due, if any, and returns when the next may be.</summary>
        public double Flush(ByteBuffer input, double now)
        {
            input.Clear();
            double next = Walker.Advance(now);
            double again = applied == 0 ? HelloMs : Walker.Pending.Count > 0 ? ResendMs : Walker.Never;
            // While claims flow, an acknowledgement can wait for the next.
            if (Walker.Unsent || now >= sentAt + again || owesAck && (!Walker.Streams || now >= sentAt + terms.TickMs))
            {
                Input.Write(input, (byte)(terms.Generation & 0xFF), applied, unchecked(~(uint)(marks >> 1)), Walker.Epoch, Walker.Heard + 1, Walker.Pending);
                (sentAt, Walker.Unsent, owesAck) = (now, false, false);
            }
            return Math.Min(next, sentAt + again);
        }

        /// <summary>Checks a change, and points its state at the entity's whole new one.</summary>
        private void Prepare(Change change, ReadOnlySpan<byte> packed)
        {
            if (change.Leaves) return;
            var state = packed.Slice(change.StateAt, change.StateLength);
            Replicas.TryGetValue(change.Id, out Replica? known);
            if (change.Tier >= terms.TierMs.Count) throw new FormatException($"Entity {change.Id} is in an unknown tier.");
            if (change.Enters ? !change.HasLeg || state.IsEmpty || state.At(0) != 0 : known == null)
            {
                throw new FormatException($"Entity {change.Id} has not entered with a leg and a whole state.");
            }
            if (!change.HasState) return;
            change.StateAt = states.Length;
            var reader = new ProtoReader(state);
            changedFields.Clear();
            for (long left = reader.UpTo(state.Length); left > 0; left--) changedFields.Add(reader.UInt64());
            if (changedFields.Count > 0 && known != null) KeepUnchanged(known.State.Span);
            states.Write(reader.Rest());
            change.StateLength = states.Length - change.StateAt;
        }

        private void KeepUnchanged(ReadOnlySpan<byte> state)
        {
            for (var reader = new ProtoReader(state); reader.More;)
            {
                int start = reader.Position;
                uint tag = reader.Tag();
                reader.Skip(tag);
                if (!changedFields.Contains(tag >> 3)) states.Write(reader.Since(start));
            }
        }

        /// <summary>
        /// Whether the update ends an outage. A quiet world sends nothing, so a wait counts only as far as updates were
        /// late or lost in it, or a move went unanswered.
        /// </summary>
        private bool NoteStall(double now)
        {
            if (applied == 0) return false;
            double wait = now - update.Time + (update.Number - applied - 1) * ProbeMs;
            if (Walker.Pending.Count > 0) wait = Math.Max(wait, now - Walker.Pending[0].Time);
            wait = Math.Min(wait, now - arrivedAt);
            if (wait - AwayMs >= StallMs) Stalls.Add(wait - AwayMs);
            return wait >= StallMs;
        }

        private void Apply(Change change, double now, bool stalled)
        {
            Replicas.TryGetValue(change.Id, out Replica? replica);
            if (change.Leaves)
            {
                if (Replicas.Remove(change.Id)) News.Add((NewsKind.Left, replica!));
                return;
            }
            bool enters = replica == null;
            // It may have left earlier in this update.
            if (enters && !change.Enters) return;
            replica ??= Replicas[change.Id] = new Replica(change.Id);
            double period = terms.TierMs[change.Tier];
            bool distant = period == 0, differs = change.Busy != replica.Busy || distant != replica.Distant;
            var state = change.HasState ? states.Span.Slice(change.StateAt, change.StateLength) : replica.State.Span;
            if (change.HasState && !state.SequenceEqual(replica.State.Span))
            {
                differs = true;
                replica.State.Clear();
                replica.State.Write(state);
            }
            if (change.HasLeg) replica.Follow(ref change.Leg, update.Time, period, now, stalled || replica.Distant || enters || change.Jumped, nav);
            (replica.Busy, replica.Distant) = (change.Busy, distant);
            if (enters || differs) News.Add((enters ? NewsKind.Entered : NewsKind.Changed, replica));
        }
    }
}
