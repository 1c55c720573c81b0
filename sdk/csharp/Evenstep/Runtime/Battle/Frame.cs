#nullable enable
using System;
using Evenstep.Native;
using Evenstep.Proto;

namespace Evenstep.Battles
{
    /// <summary>What to draw. The next frame overwrites it and its states, so do not keep or change them.</summary>
    public sealed class Frame<TState> where TState : class
    {
        private readonly Slot previous, current, mispredicted, corrected;
        private readonly ByteBuffer scratch = new ByteBuffer(), eventData = new ByteBuffer();
        private BattleEvent[] events = new BattleEvent[64];
        private Notice[] notices = new Notice[16];
        private int eventCount, noticeCount;
        private bool rolledBack;

        internal Frame(Func<TState> newState, StateDecoder<TState> decode)
        {
            Slot New() => new Slot(newState(), decode, scratch);
            (previous, current, mispredicted, corrected) = (New(), New(), New(), New());
            eventData.Reserve(4096);
        }

        public BattlePhase Phase { get; private set; }

        /// <summary>Of catching up, from 0 to 1.</summary>
        public double Progress { get; private set; }

        /// <summary>How many ticks <see cref="Current"/> has been through.</summary>
        public ulong Tick { get; private set; }

        public TState Previous => previous.State;

        public TState Current => current.State;

        /// <summary>Draw this much of the way from <see cref="Previous"/> to <see cref="Current"/>.</summary>
        public double Blend { get; private set; }

        /// <summary>Null unless this frame rolled back: one tick as it was shown. Give it and <see cref="Corrected"/> to a <see cref="Smoother"/>.</summary>
        public TState? Mispredicted => rolledBack ? mispredicted.State : null;

        /// <summary>That tick as it is now.</summary>
        public TState? Corrected => rolledBack ? corrected.State : null;

        /// <summary>News of events since the last frame.</summary>
        public ArraySegment<BattleEvent> Events => new ArraySegment<BattleEvent>(events, 0, eventCount);

        /// <summary>What became of commands.</summary>
        public ArraySegment<Notice> Notices => new ArraySegment<Notice>(notices, 0, noticeCount);

        internal Unsettled Unsettled { get; } = new Unsettled();

        /// <summary>The last frame of a match that the library no longer has.</summary>
        internal void End()
        {
            (Phase, rolledBack) = (BattlePhase.Over, false);
            (events, notices) = Unsettled.End();
            (eventCount, noticeCount) = (events.Length, notices.Length);
        }

        internal void Fill(in Abi.Frame frame)
        {
            (Phase, Progress, Tick, Blend) = ((BattlePhase)frame.Phase, frame.Progress, frame.Tick, frame.Blend);
            previous.Take(frame.Previous);
            current.Take(frame.Current);
            rolledBack = frame.Mispredicted.Size > 0 && frame.Corrected.Size > 0;
            // These two grow to a state's size now, not at the first rollback.
            if (rolledBack || corrected.IsEmpty)
            {
                mispredicted.Take(rolledBack ? frame.Mispredicted : frame.Current);
                corrected.Take(rolledBack ? frame.Corrected : frame.Current);
            }
            (eventCount, noticeCount) = ((int)frame.EventCount, (int)frame.NoticeCount);
            if (eventCount > events.Length) events = new BattleEvent[2 * eventCount];
            if (noticeCount > notices.Length) notices = new Notice[2 * noticeCount];
            eventData.Clear();
            for (int i = 0; i < eventCount; i++) events[i] = new BattleEvent(scratch.Element<Abi.SimEvent>(frame.Events, i), eventData);
            for (int i = 0; i < noticeCount; i++) notices[i] = new Notice(scratch.Element<Abi.Notice>(frame.Notices, i));
            Unsettled.Hear(Events, Notices);
        }

        /// <summary>A state that is decoded only when its bytes change, since a game draws several frames of each tick.</summary>
        private sealed class Slot
        {
            public readonly TState State;
            private readonly StateDecoder<TState> decode;
            private readonly ByteBuffer scratch, decoded = new ByteBuffer();

            public Slot(TState state, StateDecoder<TState> decode, ByteBuffer scratch) => (State, this.decode, this.scratch) = (state, decode, scratch);

            public bool IsEmpty => decoded.Length == 0;

            public void Take(Abi.Bytes bytes)
            {
                // After a failure of the simulation the last good state stays.
                if (bytes.Size == 0 || scratch.Load(bytes).SequenceEqual(decoded.Span)) return;
                decoded.Clear();
                decode(scratch.Span, State);
                decoded.Write(scratch.Span);
            }
        }
    }
}
