using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading;
using Evenstep.Wire;
using Tsfixture;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class ScriptTests
    {
        public static void HeartbeatsGoOnWithoutPoll()
        {
            var script = new Script(heartbeatMs: 5);
            for (int i = 0; i < 5; i++) script.Expect(Ids.Heartbeat);
            script.Barrier();
        }

        public static void ARefusalsPauseIsJitteredAndBounded()
        {
            var random = new Random(1);
            long[] Pauses(string hint) => Enumerable.Range(0, 20).Select(_ => Backoff.Asked(Errors.ServerFull.With("retry_ms", hint), random) / 1000).Distinct().ToArray();
            True(Pauses("8000").Length > 10 && Pauses("8000").All(ms => ms >= 8000 && ms <= 10_000), "it is up to a quarter more than asked");
            True(Pauses("999999999999").All(ms => ms >= 60_000 && ms <= 75_000), "a minute is the most that is asked");
            Equal((0L, 0L), (Pauses("-5").Single(), Pauses("soon").Single()));
        }

        public static void ADeadlineOrACancellationLeavesTheOutcomeUnknown()
        {
            var script = new Script();
            var cancel = new CancellationTokenSource();
            var late = script.Client.Call(new EchoReq());
            var cancelled = script.Client.Call(new EchoReq(), cancel.Token);
            var patient = script.Client.Call(new EchoReq(), options: new CallOptions { Timeout = Timeout.InfiniteTimeSpan });
            cancel.Cancel();
            True(!cancelled.IsCompleted, "tasks complete only inside Poll");
            True(Fails(Errors.OutcomeUnknown, () => script.Rig.Run(cancelled)).InnerException is OperationCanceledException, "it names the cancellation");
            True(script.Client.Call(new EchoReq(), cancel.Token).IsCanceled, "what was never sent is plainly cancelled");
            script.Rig.Skip(31);
            Fails(Errors.OutcomeUnknown, () => script.Rig.Run(late));
            for (ulong call = 1; call <= 3; call++) script.Send(new Packet { Id = 0x01000102, Call = call }, new EchoRsp { Text = $"{call}" }.ToByteArray());
            Equal("3", script.Rig.Run(patient).Text);
        }

        public static void TheOutboxIsBoundedAndAnAckFreesIt()
        {
            var script = new Script();
            var message = new Numbered { Padding = new byte[15_000] };
            for (int i = 0; i < 6; i++) script.Client.Send(message);
            Fails(Errors.QueueFull, () => script.Client.Send(message));
            script.Expect(Numbered.WireType.Info.Id);
            var ack = new FrameWriter { Ack = 1 };
            ack.Write(new Packet { Id = Ids.Ack }, 0, default);
            script.Send(ack);
            script.Barrier();
            script.Client.Send(message);
        }

        public static void AGameThatDoesNotPollLosesOnlyOldRealtime()
        {
            var script = new Script(options => options.MaxInboxBytes = 64 * 1024);
            var (steps, numbers) = (new List<uint>(), new List<uint>());
            script.Client.On(Pose.WireType, (pose, _) => steps.Add(pose.Step));
            script.Client.On(Numbered.WireType, (message, _) => numbers.Add(message.Number));
            for (uint step = 1; step <= 1000; step++)
            {
                script.Send(new Packet { Id = Pose.WireType.Info.Id, Class = MessageClass.Realtime, Keyed = true, Stamp = step }, new Pose { Step = step, Padding = new byte[1000] }.ToByteArray());
            }
            script.Barrier();
            script.Client.Poll();
            True(steps.Count < 300 && steps.Last() == 1000, $"the newest {steps.Count} are kept");
            Equal(1000, steps.Count + script.Client.Dropped(DropReason.Backlog));

            Rig.Background(() =>
            {
                for (uint number = 0; number < 200; number++) script.Send(Numbered.WireType.Info.Id, new Numbered { Number = number, Padding = new byte[10_000] });
            });
            int before = 0;
            script.Expect(Ids.Ack);
            script.Rig.Until(() =>
            {
                True(numbers.Count - before <= 11, "a poll finds no more than the limit and one read");
                return (before = numbers.Count) == 200;
            });
            Equal(string.Join(",", Enumerable.Range(0, 200)), string.Join(",", numbers));
        }

        public static void WhatIsUnknownStaleOrUnreadableCostsOnlyItself()
        {
            var script = new Script();
            var heard = new List<uint>();
            script.Client.On(Ready.WireType, (ready, _) => heard.Add(ready.Step));
            var soft = new Packet { Id = Ready.WireType.Info.Id, Class = MessageClass.Soft, Keyed = true };
            script.Send(0x7F03, new Say());
            script.Send(0x63000103, new Say());
            script.Send(new Packet { Id = 0x63000104, Seat = 1 }, new byte[] { 0 });
            foreach (var (stamp, seat, body) in new[] { (2, 0, "1002f80701"), (1, 0, "1001"), (3, 9, "1003"), (4, 0, "10"), (5, 0, "1005") })
            {
                (soft.Stamp, soft.Seat) = ((ulong)stamp, (ulong)seat);
                script.Send(soft, Unhex(body));
            }
            string settled = "";
            while (settled.Length < 8) settled += Hex(script.Expect(Ids.Settle).Body);
            script.Client.Poll();
            Equal(("02010405", "2,5", 1L, 1L), (settled, string.Join(",", heard), script.Client.Dropped(DropReason.Stale), script.Client.Dropped(DropReason.NoSeat)));
            Equal(1, script.Rig.Failures.RemoveAll(error => error is EvenstepException known && known.Is(Errors.BadBody)));
            Equal("Connecting, Connected", script.Rig.Story);
        }

        public static void AGapClosesTheConnectionAndAResyncDropsViewsButKeepsSeats()
        {
            var script = new Script();
            Seat seat = script.Client.Seats.Single();
            script.Send(new Packet { Id = Hand.WireType.Info.Id, Seat = 1 }, Unhex("000a0161"));
            script.Rig.Until(() => seat.View(Hand.WireType)?.Name == "a");
            var upload = script.Client.Transfer(new Tsfixture.File(), new MemoryStream(new byte[10]));
            script.Send(new Packet { Id = Say.WireType.Info.Id }, Array.Empty<byte>(), skip: 1);
            var close = new Sys.Close();
            close.Parse(script.Expect(Ids.Close).Body);
            Equal((Errors.SequenceGap.Key, false), (close.Reason!.Key, close.Final));
            script.Resync();
            Fails(Errors.TransferInterrupted, () => script.Rig.Run(upload));
            script.Rig.Until(() => script.Rig.Events.Contains("Resynced"));
            Equal((seat, null), (script.Client.Seats.Single(), seat.View(Hand.WireType)));
        }

        public static void TransfersStallAfterAMinute()
        {
            var outbox = new Managed.Outbox();
            var (uploads, downloads) = (new Bulk.Uploads(outbox), new Bulk.Downloads(outbox));
            IUpload upload = uploads.Add(new Sys.BulkOffer());
            IDownload download = downloads.ReceiveOffer(new Sys.BulkOffer { Transfer = 1 }, 1);
            foreach (long now in new[] { 1, 60_000_000, 60_000_001 })
            {
                True(!upload.Done(out _) && download.Read(new byte[1]) == 0, $"both wait at {now}");
                uploads.Tick(now);
                downloads.Tick(now);
            }
            True(upload.Done(out var error) && error!.Is(Errors.TransferStalled), "the upload has stalled");
            Fails(Errors.TransferStalled, () => download.Read(new byte[1]));
        }

        public static void ACancelledConnectCloses()
        {
            var rig = new Rig(configure: options => options.RefreshToken = () => new System.Threading.Tasks.TaskCompletionSource<string>().Task);
            var cancel = new CancellationTokenSource();
            var connecting = rig.Client.Connect(cancel.Token);
            cancel.Cancel();
            Throws<OperationCanceledException>(() => rig.Run(connecting));
            Equal("Connecting, Closed", rig.Story);
        }
    }
}
