#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep.Worlds
{
    /// <summary>
    /// The player's own body. It runs the server's arithmetic on the requests that it makes, so the two agree unless the
    /// server intervenes. This part keeps the moves in flight; the others make paths and streams.
    /// </summary>
    internal sealed partial class Walker
    {
        public const double Never = double.PositiveInfinity;
        /// <summary>Bounds the moves that await acknowledgement. Beyond it the body waits.</summary>
        private const int MaxPending = 512;
        /// <summary>How much of the past is kept, for a renderer that is a little behind.</summary>
        private const int KeptMs = 1000;
        /// <summary>Moves made in advance: enough for a stream on a slow link.</summary>
        private const int FirstSpares = 16;

        /// <summary>The moves after those heard.</summary>
        public readonly List<Figure> Pending = new List<Figure>(FirstSpares);
        public long Epoch, Heard;
        public bool Unsent;

        private readonly Sys.WorldWelcome terms;
        private readonly INavigator nav;
        private readonly Stack<Figure> spares = new Stack<Figure>();
        private Body body = new Body();
        private Blend blend;
        private long stamp, pathStamp;

        public Walker(Sys.WorldWelcome terms, INavigator nav)
        {
            (this.terms, this.nav) = (terms, nav);
            while (spares.Count < FirstSpares) spares.Push(new Figure(Figure.MaxPathSpots));
        }

        /// <summary>Whether the server has said where the body is.</summary>
        public bool Placed => Epoch != 0;

        /// <summary>In cells a second.</summary>
        public double Speed => body.Speed / Spot.Unit;

        public WorldPose Pose(double t) => blend.Apply(Truth(t), t);

        /// <summary>Makes the moves that are due, and returns when the next is.</summary>
        public double Advance(double now)
        {
            if (!Placed) return Never;
            double renewAt = Renew(now);
            // The way may have closed meanwhile.
            if (wish.IsSet && MayRequest(now) && !Request(wish, now)) wish.Clear();
            if (Pending.Count >= MaxPending) return Never;
            if (wish.IsSet || unfinished && renewAt == Never && body.Speed > 0) return NextPathAt;
            return Math.Min(renewAt, AdvanceStream(now));
        }

        /// <summary>Takes the server's word on the body, and returns how many cells that moved it against the player's will.</summary>
        public double Reconcile(Update update, double now, out bool began)
        {
            began = update.HasOwn && update.Epoch != Epoch;
            if (!began && update.Heard > Heard)
            {
                Retire((int)Math.Min(update.Heard - Heard, Pending.Count));
                Heard = update.Heard;
            }
            if (!update.HasOwn) return 0;
            bool known = Placed;
            WorldPoint shown = known ? Pose(now).Point : default, believed = known ? Truth(now).Point : default;
            (body, update.Body) = (update.Body, body);
            if (began) Begin(update);
            Replay();
            blend = default;
            if (!known || began && update.Cause == Cause.Teleported) return 0;
            WorldPoint truth = Truth(now).Point;
            blend = new Blend(shown, truth, Speed, now);
            return began && (update.Cause == Cause.KnockedBack || update.Cause == Cause.Led) ? 0 : believed.Distance(truth);
        }

        private bool Held(double t) => t < body.Floor;

        private WorldPose Truth(double t) => streaming ? StreamPose(t) : body.Pose(t);

        private void Begin(Update update)
        {
            (Epoch, Heard) = (update.Epoch, update.Heard);
            Retire(Pending.Count);
            stamp = pathStamp = int.MinValue;
            placed = false;
            EndStream();
            // The network's fault does not cost the player their goal.
            if (update.Cause != Cause.Late) wish.Clear();
            else if (granted.IsRoute && !wish.IsSet && !Driven) wish.CopyFrom(granted);
            granted.Clear();
            unfinished = false;
        }

        /// <summary>Applies again the moves that the server has yet to hear.</summary>
        private void Replay()
        {
            foreach (Figure move in Pending)
            {
                if (move.Stream)
                {
                    body.Step(move);
                    continue;
                }
                // The server will not find it either, and begin an epoch.
                if (!(body.Find(nav, move.Spots[0], move.Time) is Fork fork)) return;
                body.Turn(fork, move);
                body.Cut(nav, move.Time);
            }
        }

        private Figure NewMove(long time, byte? facing)
        {
            Figure move = spares.Count > 0 ? spares.Pop() : new Figure(Figure.MaxPathSpots);
            move.Spots.Clear();
            (move.Time, move.Facing, move.Stream, move.Moving) = (time, facing, false, false);
            return move;
        }

        private void Queue(Figure move)
        {
            Pending.Add(move);
            (stamp, Unsent) = (move.Time, true);
            body.Forget(move.Time - KeptMs);
        }

        private void Retire(int count)
        {
            for (int i = 0; i < count; i++) spares.Push(Pending[i]);
            Pending.RemoveRange(0, count);
        }
    }
}
