#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>The time from one welcome to the next. It gives the view its clock, seat and terrain.</summary>
    internal sealed class Stay
    {
        private const double ReportGapMs = 1000;
        private const int ReportEntries = 32;
        /// <summary>What a frame takes beyond this is the game's delay, and not the link's.</summary>
        private const double FrameMs = 100;
        private const long UnixEpochTicks = 621355968000000000;

        public readonly Seat Seat;
        public readonly Sys.WorldWelcome Welcome;

        private readonly Client client;
        private readonly WorldClock clock = new WorldClock();
        /// <summary>The changes that came before the map.</summary>
        private readonly List<Sys.WorldCells> early = new List<Sys.WorldCells>();
        private readonly ByteBuffer packed = new ByteBuffer();
        private readonly Sys.WorldInput input = new Sys.WorldInput();
        private readonly Sys.WorldReport report = new Sys.WorldReport();
        private double reportedAt = double.NegativeInfinity;

        public Stay(Client client, Seat seat, Sys.WorldWelcome welcome)
        {
            (this.client, Seat, Welcome) = (client, seat, welcome);
            packed.Reserve(2 * Input.MaxBytes);
        }

        /// <summary>Null until there is terrain.</summary>
        public WorldView? View { get; private set; }

        public GridMap? Map { get; private set; }

        public MapDownload? Download { get; set; }

        /// <summary>The world's time at the last poll, at which entities are drawn.</summary>
        public double Frame { get; private set; }

        public double LocalMs => client.Clock() / 1000.0;

        /// <summary>Reads the world's clock, which has passed a time.</summary>
        public double Now(double atLeast = 0) =>
            clock.Read(LocalMs, (client.ServerTime.Ticks - UnixEpochTicks - Welcome.OriginMs * TimeSpan.TicksPerMillisecond) / 1e4, atLeast);

        /// <summary>Reads the clock inside a poll.</summary>
        public double NewFrame(double atLeast = 0)
        {
            double now = Now(atLeast);
            if (View != null) View.AwayMs = Math.Max(View.AwayMs, now - Frame - FrameMs);
            return Frame = now;
        }

        public void BeginOnGrid(GridMap map)
        {
            Map = map.Clone();
            Map.Change(Welcome.Blocked, false);
            Map.Change(Welcome.Opened, true);
            foreach (var cells in early) ChangeCells(cells);
            early.Clear();
            Begin(Map);
        }

        public void Begin(INavigator nav) => View = new WorldView(Welcome, nav, NewFrame);

        public void ChangeCells(Sys.WorldCells cells)
        {
            if (Map == null && Download != null) early.Add(cells.Clone());
            Map?.Change(cells.Blocked, false);
            Map?.Change(cells.Opened, true);
            View?.Walker.Obstructed(Now());
        }

        /// <summary>Makes the moves, and sends the input and the report, that are due.</summary>
        public void Flush(double now)
        {
            if (View == null) return;
            View.Flush(packed, now);
            input.Packed = new ReadOnlyMemory<byte>(packed.Array, 0, packed.Length);
            if (packed.Length > 0) Send(input);
            if (View.Stalls.Count + View.PullBacks.Count == 0 || now < reportedAt + ReportGapMs) return;
            reportedAt = now;
            Move(View.Stalls, report.StallMs, 1);
            Move(View.PullBacks, report.PullBack, Spot.Unit);
            Send(report);
        }

        private static void Move(List<double> from, List<uint> to, double scale)
        {
            to.Clear();
            for (int i = 0; i < from.Count && i < ReportEntries; i++) to.Add((uint)Math.Min(from[i] * scale, uint.MaxValue));
            from.Clear();
        }

        private void Send<T>(INotify<T> message) where T : class
        {
            try { Seat.Send(message); }
            catch (EvenstepException)
            {
                // A full queue or an ended seat is one more lost packet.
            }
        }
    }
}
