using System;
using System.Linq;
using System.Threading;
using Tsfixture;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class GarbageTests
    {
        public static void NoThreadAllocatesOverTcp() => Equal("0 0 0 0", Measure("tcp", BodyCompression.Lz4));

        public static void NoThreadAllocatesOverWebSocket() => Equal("0 0 0 0", Measure("ws", BodyCompression.Lz4));

        public static void TheMeterSeesTheGarbageOfZlib() => True(Measure("tcp", BodyCompression.Zlib, frames: 20) != "0 0 0 0", "some thread allocates");

        public static void AViewChangesWithoutGarbage()
        {
            var script = new Script();
            int cards = 0;
            script.Client.On(Hand.WireType, (hand, _) => cards += hand.Cards.Count);
            long allocated = 0;
            for (int frame = 0; frame < 20; frame++)
            {
                script.Send(new Wire.Packet { Id = Hand.WireType.Info.Id, Seat = 1 }, Unhex(frame == 0 ? "000a0161" : frame % 2 == 0 ? "0102" : "0102120162120163"));
                script.Barrier();
                long before = GC.GetAllocatedBytesForCurrentThread();
                script.Client.Poll();
                if (frame >= 4) allocated += GC.GetAllocatedBytesForCurrentThread() - before;
            }
            Equal((20, 0L), (cards, allocated));
        }

        /// <summary>Returns the bytes that the game's thread and the session's three allocate while four classes flow both ways.</summary>
        private static string Measure(string scheme, BodyCompression compression, int frames = 300)
        {
            var meter = new Meter();
            Rig rig = new Rig(scheme, configure: options => options.Compression = compression, onClock: meter.Sample).Connect();
            Client client = rig.Client;
            Seat seat = rig.Run(client.CreateRoom("table", true));
            var (pose, ready, badge) = (new Pose { Padding = new byte[100] }, new Ready(), new Badge());
            var (numbered, say) = (new Numbered { Padding = new byte[1000] }, new Say { Text = "客满" });
            uint step = 0, poses = 0, readyStep = 0, reliable = 0;
            client.On(Pose.WireType, (_, _) => poses++);
            client.On(Ready.WireType, (message, _) => readyStep = message.Step);
            client.On(Badge.WireType, (_, _) => reliable++);
            client.On(Numbered.WireType, (_, _) => reliable++);
            client.On(Say.WireType, (_, _) => reliable++);
            Func<bool> answered = () => reliable == 3 * step && client.ServerTime.Year > 2000 && !client.Quality.Lane, settled = () => readyStep == step;
            Func<bool> sampled = () =>
            {
                client.Wake();
                return meter.AllSampled;
            };
            void Play(int count)
            {
                for (int i = 0; i < count; i++)
                {
                    pose.Step = ready.Step = badge.Number = numbered.Number = ++step;
                    pose.UnitId = step % 3;
                    client.Send(pose);
                    client.Send(ready);
                    client.Send(badge);
                    client.Send(numbered);
                    seat.Send(say);
                    // It brings a heartbeat, and wakes the thread of the timers.
                    if (i % 20 == 0) client.Wake();
                    rig.Until(answered);
                }
                rig.Until(settled);
                meter.Mark();
                rig.Until(sampled);
            }
            long[] before = new long[Meter.Threads], after = new long[Meter.Threads];
            Play(frames / 3);
            uint posesBefore = poses;
            meter.Read(before);
            Play(frames);
            meter.Read(after);
            True(poses > posesBefore && rig.Story == "Connecting, Connected", "realtime flowed on one connection");
            return string.Join(" ", after.Zip(before, (a, b) => a - b));
        }

        /// <summary>Each thread of a session reads the clock as it works, which lets it report its own count.</summary>
        private sealed class Meter
        {
            public const int Threads = 4;

            private readonly long[] bytes = new long[Threads];
            private readonly int[] ids = new int[Threads];
            private volatile int sampled;

            public bool AllSampled => sampled == (1 << Threads) - 1;

            public void Mark() => sampled = 0;

            public void Read(long[] into) => bytes.CopyTo(into, 0);

            public void Sample()
            {
                int id = Thread.CurrentThread.ManagedThreadId, i = 0;
                lock (bytes)
                {
                    while (i < Threads - 1 && ids[i] != 0 && ids[i] != id) i++;
                    ids[i] = id;
                    bytes[i] = GC.GetAllocatedBytesForCurrentThread();
                    sampled |= 1 << i;
                }
            }
        }
    }
}
