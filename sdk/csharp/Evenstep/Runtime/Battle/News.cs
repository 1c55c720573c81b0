#nullable enable
using System;
using Evenstep.Native;
using Evenstep.Proto;

namespace Evenstep.Battles
{
    public enum BattlePhase
    {
        /// <summary>For the others to load.</summary>
        Waiting,
        CatchingUp,
        Playing,
        /// <summary>Waiting for the server's word.</summary>
        Settling,
        Over,
    }

    public enum EventStatus
    {
        /// <summary>Start the effect.</summary>
        Predicted,
        /// <summary>Give the reward.</summary>
        Confirmed,
        /// <summary>Take the effect back.</summary>
        Cancelled,
    }

    /// <summary>Is the same for an event's prediction and for its confirmation or cancellation.</summary>
    public readonly struct EventId : IEquatable<EventId>
    {
        private readonly ulong hash;
        private readonly uint ordinal;

        internal EventId(in Abi.SimEvent e) => (Tick, hash, ordinal) = (e.Tick, e.Hash, e.Ordinal);

        public ulong Tick { get; }

        public static bool operator ==(EventId a, EventId b) => a.Equals(b);

        public static bool operator !=(EventId a, EventId b) => !a.Equals(b);

        public bool Equals(EventId other) => Tick == other.Tick && hash == other.hash && ordinal == other.ordinal;

        public override bool Equals(object? other) => other is EventId id && Equals(id);

        public override int GetHashCode() => (Tick ^ hash ^ ordinal).GetHashCode();
    }

    /// <summary>News of an event of the simulation. Pass its kind and data to the generated <c>Events.Decode</c>.</summary>
    public readonly struct BattleEvent
    {
        private readonly ByteBuffer? buffer;
        private readonly int start, length;

        internal BattleEvent(in Abi.SimEvent e, ByteBuffer buffer)
        {
            (Id, Kind, Status, IsFinal) = (new EventId(e), e.Kind, (EventStatus)e.Status, e.IsFinal != 0);
            (this.buffer, start, length) = (buffer, buffer.Length, (int)e.Data.Size);
            buffer.Write(e.Data);
        }

        /// <summary>A copy whose data is appended to <paramref name="buffer"/>.</summary>
        internal BattleEvent(in BattleEvent other, EventStatus status, ByteBuffer buffer)
        {
            (Id, Kind, Status, IsFinal) = (other.Id, other.Kind, status, other.IsFinal);
            (this.buffer, start, length) = (buffer, buffer.Length, other.length);
            buffer.Write(other.Data);
        }

        public EventId Id { get; }
        public ushort Kind { get; }
        public EventStatus Status { get; }
        /// <summary>Whether it is the match's result.</summary>
        public bool IsFinal { get; }
        /// <summary>That of a frame is valid until the next frame.</summary>
        public ReadOnlySpan<byte> Data => buffer == null ? default : buffer.Span.Slice(start, length);
    }

    /// <summary>Why a command was not taken.</summary>
    public enum Refusal
    {
        None,
        /// <summary>The match has not begun or has ended, or this is a spectator.</summary>
        NotPlaying,
        /// <summary>Another command for the same tick rules it out.</summary>
        Excluded,
        TooMany,
    }

    /// <summary>The answer to giving a command.</summary>
    public readonly struct Receipt
    {
        internal Receipt(ulong id, Refusal refusal) => (Id, Refusal) = (id, refusal);

        /// <summary>That of the coming notice, if it was accepted.</summary>
        public ulong Id { get; }
        public Refusal Refusal { get; }
        public bool Accepted => Refusal == Refusal.None;
    }

    public enum Fate { Ran, Late, Excluded, TooMany, Early, Ended }

    /// <summary>What became of a command.</summary>
    public readonly struct Notice
    {
        internal Notice(in Abi.Notice notice) => (Id, Tick, Kind, Fate) = (notice.Id, notice.Tick, (ushort)notice.Kind, (Fate)notice.Fate);

        internal Notice(ulong id, ushort kind, Fate fate) => (Id, Tick, Kind, Fate) = (id, 0, kind, fate);

        public ulong Id { get; }
        public ulong Tick { get; }
        public ushort Kind { get; }
        public Fate Fate { get; }
    }

    public enum Ending { Finished = 1, Disputed, Aborted, Abandoned, TooLong, Shutdown, Failed }

    /// <summary>The server's word on a match. Hash and Result are set only if it is finished.</summary>
    public sealed class Outcome
    {
        internal Outcome(in Abi.Outcome word) =>
            (Ending, Ticks, Hash, Result) = ((Ending)word.Ending, word.Ticks, word.Hash, new BattleEvent(word.Result, new ByteBuffer()));

        public Ending Ending { get; }
        public ulong Ticks { get; }
        public ulong Hash { get; }
        public BattleEvent Result { get; }
    }
}
