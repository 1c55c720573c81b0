#nullable enable
using System;
using System.Collections.Generic;
using System.Text;
using Evenstep.Proto;

namespace Evenstep.Native
{
    internal sealed partial class NativeBackend
    {
        /// <summary>So that a flood cannot hold a frame for ever.</summary>
        private const int MaxEventsPerPoll = 8192;

        private readonly ByteBuffer body = new ByteBuffer();

        public void Poll(IBackendEvents events)
        {
            if (!(session is Session polled)) return;
            if (polled.AskAgainAt != 0 && SteadyClock.Micros() >= polled.AskAgainAt)
            {
                polled.AskAgainAt = 0;
                events.TokenWanted();
            }
            var next = new Abi.Event { Size = Interop.SizeOf<Abi.Event>() };
            long downloaded = 0;
            // A callback may close the session, or even start another. Downloads get no more than a poll copies.
            for (int i = 0; i < MaxEventsPerPoll && session == polled && downloaded < Transfers.BytesPerPoll; i++)
            {
                if (Abi.evenstep_poll(polled.Handle, 0, ref next) != Abi.Status.Ok) End(events, Faults.Last().ToException(Errors.Disconnected));
                else if (next.Kind == Abi.EventKind.None) return;
                else Raise(polled, next, events);
                if (next.Kind == Abi.EventKind.DownloadData) downloaded += next.Body.Size;
            }
        }

        private void Raise(Session s, in Abi.Event e, IBackendEvents events)
        {
            switch (e.Kind)
            {
                case Abi.EventKind.State when e.Value == Abi.Connected: Establish(s, events); break;
                case Abi.EventKind.Retry: events.Retrying(e.Error.ToException(Errors.Disconnected), TimeSpan.FromMilliseconds(e.Value)); break;
                case Abi.EventKind.State when e.Value == Abi.Closed: End(events, e.Error.ToException(Errors.Disconnected)); break;
                case Abi.EventKind.Credential: events.Credential(e.Body.Text()); break;
                case Abi.EventKind.TokenNeeded: events.TokenWanted(); break;
                case Abi.EventKind.Resync: s.Listing = true; break;
                case Abi.EventKind.Message: Push(s, e, events); break;
                case Abi.EventKind.Refused: events.Refused(e.Id, 0, e.Error.ToException(Errors.Internal)); break;
                case Abi.EventKind.Done: Finish(s, e, events); break;
                case Abi.EventKind.Joined: Join(s, e.Seat, events); break;
                case Abi.EventKind.Left when s.Seats.Remove(e.Seat, out var seat):
                    s.SeatHandles.Remove(seat.Number);
                    if (!s.Listing) events.Left(seat.Number, e.Error.ToException(Errors.Left));
                    break;
                case Abi.EventKind.Download: events.Offered(e.Id, body.Load(e.Body), (long)e.Value, s.Downloads[e.Task] = new NativeDownload(e.Task)); break;
                case Abi.EventKind.DownloadData when s.Downloads.TryGetValue(e.Task, out var download): download.Add(e.Body); break;
                case Abi.EventKind.UploadProgress when s.Uploads.TryGetValue(e.Task, out var upload): upload.Received = (long)e.Value; break;
                case Abi.EventKind.Battle: Offer(s, e); break;
            }
        }

        private void End(IBackendEvents events, EvenstepException reason)
        {
            Close(false, reason);
            events.Ended(reason);
        }

        private void Establish(Session s, IBackendEvents events)
        {
            var seats = s.Listing ? new List<Sys.Seat>(s.Seats.Values) : null;
            seats?.Sort((a, b) => a.Number.CompareTo(b.Number));
            (s.Listing, s.LoggedIn) = (false, true);
            nint size = 1;
            Abi.Status status;
            body.Clear();
            do
            {
                body.Reserve((int)size);
                status = Abi.evenstep_session_user_id(s.Handle, ref body.Array[0], body.Array.Length, out size);
            }
            while (status == Abi.Status.EBuffer);
            events.Established(Encoding.UTF8.GetString(body.Array, 0, status == Abi.Status.Ok ? (int)size : 0), Info.ServerVersion, seats);
        }

        private static void Join(Session s, ulong handle, IBackendEvents events)
        {
            var info = new Abi.SeatInfo { Size = Interop.SizeOf<Abi.SeatInfo>() };
            if (Abi.evenstep_seat_get_info(handle, ref info) != Abi.Status.Ok) return;
            var seat = new Sys.Seat { Number = info.Number, RoomId = info.RoomId.Text(), Kind = info.Kind.Text(), InviteCode = info.InviteCode.Text() };
            (s.Seats[handle], s.SeatHandles[seat.Number]) = (seat, handle);
            if (!s.Listing) events.Joined(seat);
        }

        private void Push(Session s, in Abi.Event e, IBackendEvents events)
        {
            body.Clear();
            if (MessageInfo.KindOf(e.Id) == Kind.View) body.Byte(0);
            body.Write(e.Body);
            // The library refuses a sealed type that came plain.
            events.Push(e.Id, s.NumberOf(e.Seat), body.Span, subscribed.TryGetValue(e.Id, out var info) && info.Sealed);
        }

        private void Finish(Session s, in Abi.Event e, IBackendEvents events)
        {
            bool failed = e.Error.Status != Abi.Status.Ok;
            if (s.Calls.Remove(e.Task, out ulong call))
            {
                s.Tasks.Remove(call);
                if (failed) events.CallFailed(call, e.Error.ToException(Errors.OutcomeUnknown));
                else events.Response(call, body.Load(e.Body));
            }
            else if (s.Uploads.Remove(e.Task, out var upload)) upload.Ended(failed ? e.Error.ToException(Errors.TransferInterrupted) : null);
            else if (s.Downloads.Remove(e.Task, out var download)) download.Ended(failed ? e.Error.ToException(Errors.TransferInterrupted) : null);
        }

        private void Offer(Session s, in Abi.Event e)
        {
            if (e.Error.Status != Abi.Status.Ok)
            {
                EvenstepException error = e.Error.ToException(Errors.WrongBuild);
                foreach (IBattleSink sink in Battles.ToArray()) sink.Fail(error);
                return;
            }
            var info = new Abi.BattleInfo { Size = Interop.SizeOf<Abi.BattleInfo>() };
            if (Abi.evenstep_battle_get_info(e.Battle, ref info) != Abi.Status.Ok) return;
            foreach (IBattleSink sink in Battles.ToArray())
            {
                if (sink.Offer(e.Battle, info, s.NumberOf(e.Seat))) return;
            }
            Abi.evenstep_battle_release(e.Battle);
        }
    }
}
