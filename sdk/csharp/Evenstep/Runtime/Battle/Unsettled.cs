#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Battles
{
    /// <summary>
    /// The predicted events and the commands whose end the game has yet to hear of. A session that closes takes its
    /// battles with it, so the library cannot tell it then.
    /// </summary>
    internal sealed class Unsettled
    {
        private readonly List<BattleEvent> events = new List<BattleEvent>(128);
        private readonly List<Notice> commands = new List<Notice>(64);
        private ByteBuffer data = new ByteBuffer(), spare = new ByteBuffer();

        public Unsettled()
        {
            data.Reserve(4096);
            spare.Reserve(4096);
        }

        public void Gave(ulong id, ushort kind) => commands.Add(new Notice(id, kind, Fate.Ended));

        public void Hear(ArraySegment<BattleEvent> news, ArraySegment<Notice> notices)
        {
            foreach (Notice notice in notices)
            {
                int at = 0;
                while (at < commands.Count && commands[at].Id != notice.Id) at++;
                if (at < commands.Count) commands.RemoveAt(at);
            }
            if (news.Count == 0) return;
            foreach (BattleEvent e in news)
            {
                if (e.Status == EventStatus.Predicted) events.Add(e);
                else Settle(e.Id);
            }
            // The frame's own bytes last only until the next.
            (data, spare) = (spare, data);
            data.Clear();
            for (int i = 0; i < events.Count; i++) events[i] = new BattleEvent(events[i], EventStatus.Cancelled, data);
        }

        /// <summary>Returns the events as cancelled and the commands as ended, once.</summary>
        public (BattleEvent[], Notice[]) End()
        {
            var all = (events.ToArray(), commands.ToArray());
            events.Clear();
            commands.Clear();
            return all;
        }

        // From the newest, since a frame that catches up confirms each event as it predicts it.
        private void Settle(EventId id)
        {
            int at = events.Count - 1;
            while (at >= 0 && events[at].Id != id) at--;
            if (at >= 0) events.RemoveAt(at);
        }
    }
}
