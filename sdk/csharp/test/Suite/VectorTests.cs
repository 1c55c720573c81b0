using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using Evenstep.Managed;
using Evenstep.Wire;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class VectorTests
    {
        private static readonly Json vectors = Json.Parse(File.ReadAllText(Path.Combine(Environment.GetEnvironmentVariable("EVENSTEP_ROOT")!, "testdata/vectors.json")));

        public static void FramesDecodeAndEncode()
        {
            foreach (Json vector in Section("frames").Concat(Section("class_frames")))
            {
                var messages = vector["messages"].Items.Count > 0 ? vector["messages"].Items : new List<Json> { vector["message"] };
                var reader = new FrameReader();
                reader.Push(vector["bytes"].Bytes);
                True(reader.Next(out Packet frame, out uint sequence, out var rest), vector["name"].Text);
                Equal((vector["seq"].Number, vector["ack"].Number), (sequence, frame.Ack));
                foreach (Json message in messages)
                {
                    var want = new Packet
                    {
                        Id = (uint)message["id"].Number, Call = message["call"].Number, Error = message["error"].Bool, Seat = message["seat"].Number,
                        Flags = message["fragment"].Bool ? Packet.FragmentFlag : 0, Class = (MessageClass)message["class"].Number,
                        Keyed = message["keyed"].Bool, Key = message["key"].Number, Stamp = message["stamp"].Number,
                    };
                    Packet got = frame;
                    Equal(message["body"].Text, Hex(messages.Count > 1 ? Packet.ReadRecord(ref rest, out got) : rest));
                    got.Ack = 0;
                    Equal(want, got, vector["name"].Text);
                    if (messages.Count > 1) continue;
                    var writer = new FrameWriter { Ack = frame.Ack };
                    writer.Write(want, sequence, message["body"].Bytes);
                    Equal(vector["bytes"].Text, Hex(writer.Bytes.Span));
                }
            }
        }

        public static void StreamsGiveTheirFramesAndErrorInPiecesOfAnySize()
        {
            foreach (Json vector in Section("streams"))
            {
                byte[] bytes = new byte[vector["junk"].Number].Concat(vector["bytes"].Bytes).ToArray();
                foreach (int piece in new[] { 1, 7, bytes.Length })
                {
                    var (reader, count, key) = (new FrameReader(), 0UL, "");
                    try
                    {
                        for (int at = 0; at < bytes.Length; at += piece)
                        {
                            reader.Push(bytes.AsSpan(at, Math.Min(piece, bytes.Length - at)));
                            while (reader.Next(out _, out _, out _)) count++;
                        }
                    }
                    catch (EvenstepException error) { key = error.Key.Replace("evenstep.", ""); }
                    Equal((vector["frames"].Number, vector["error"].Text), (count, key), vector["name"].Text);
                }
            }
        }

        public static void NumbersProofsViewsAndErrorsMatch()
        {
            foreach (Json v in Section("numbers")) Equal(v["seq"].Number, FrameWriter.Shorten(v["number"].Number));
            foreach (Json v in Section("proofs"))
            {
                var request = new Sys.ResumeReq { SessionId = v["session_id"].Bytes, Attempt = v["attempt"].Number, Epoch = v["epoch"].Number, Received = v["received"].Number };
                Equal(v["proof"].Text, Hex(Session.Proof(v["secret"].Bytes, request)));
            }
            foreach (Json v in Section("views"))
            {
                var view = new HeldView();
                view.Update(Unhex("00" + v["before"].Text), false);
                view.Update(v["update"].Bytes, false);
                Equal(v["after"].Text, Hex(view.Body), v["name"].Text);
            }
            Equal(string.Join(" ", Section("errors").OrderBy(v => v["code"].Number).Select(v => $"{v["code"].Number}={v["key"].Text}")),
                string.Join(" ", Errors.All.OrderBy(error => error.Code).Select(error => $"{error.Code}={error.Key}")));
        }

        public static void CompressedBodiesComeBackAndDamagedOnesAreRefused()
        {
            var bodies = new Bodies();
            int refused = 0;
            for (int seed = 0; seed < 400; seed++)
            {
                var random = new Random(seed);
                byte[] body = Enumerable.Range(0, random.Next(1000, 5000)).Select(i => (byte)(random.Next(20) == 0 ? random.Next(256) : i % (1 + seed % 40))).ToArray();
                var packet = new Packet { Id = 0x01000103 };
                byte[] packed = bodies.Compress(ref packet, body, MessageCompression.Above256Bytes, seed % 2 == 0 ? Bodies.Lz4Flag : Bodies.ZlibFlag).ToArray();
                True(packed.Length < body.Length, $"seed {seed} shrinks");
                Equal(Hex(body), Hex(bodies.Inflate(packet, packed, body.Length)), $"seed {seed}");
                Fails(Errors.TooLarge, () => bodies.Inflate(packet, packed, body.Length - 1));
                Fails(Errors.BadBody, () => bodies.Inflate(packet, packed.AsSpan(0, packed.Length - 1), body.Length));
                packed[random.Next(2, packed.Length)] ^= (byte)random.Next(1, 256);
                try { Equal(body.Length, bodies.Inflate(packet, packed, body.Length).Length); }
                catch (EvenstepException) { refused++; }
            }
            True(refused > 200, "damage is found");
        }

        public static void TheServerClockSlewsAndStepsOnlyWhenFarOff()
        {
            var clock = new ServerClock();
            clock.Sample(now: 1000, serverTime: 5_000_000, echo: 800, held: 0);
            Equal(5_000_100, clock.Read(1000));
            clock.Sample(now: 2000, serverTime: 4_901_050, echo: 1900, held: 0);
            Equal(5_001_100 + 19_000, clock.Read(22_000), "5% of the time that passed");
            clock.Sample(now: 30_000, serverTime: 9_000_000, echo: 29_000, held: 200);
            Equal(9_000_400, clock.Read(30_000));
        }

        public static void ASoftMessageIsSentAgainUntilItIsSettled()
        {
            var sender = new LatestSender(new long[8]);
            string Written(long now)
            {
                var output = new FrameWriter();
                sender.Write(output, 1 << 20, now, roundTrip: 50_000, weak: false);
                return output.Bytes.Length == 0 ? "" : Hex(output.Bytes.Span.Slice(output.Bytes.Length - 2));
            }
            var packet = new Packet { Id = 0x01000103, Class = MessageClass.Soft, Keyed = true };
            sender.Add(packet, new byte[] { 0xAA }, 1);
            sender.Add(packet, new byte[] { 0xBB }, 1);
            Equal("02bb,,02bb,,02bb", string.Join(",", new long[] { 1, 300_000, 300_001, 900_000, 900_001 }.Select(Written)));
            sender.Settle(new byte[] { 2 });
            Equal("", Written(9_000_000));
            for (packet.Key = 0; packet.Key < 4096; packet.Key++) sender.Add(packet, default, 1);
            Fails(Errors.TooManyKeys, () => sender.Add(packet, default, 1));
        }

        private static List<Json> Section(string name)
        {
            True(vectors[name].Items.Count > 0, $"the vectors have {name}");
            return vectors[name].Items;
        }
    }
}
