using System;
using System.Diagnostics;
using System.Linq;
using Evenstep.Proto;
using Zoo;
using static Evenstep.Tests.Check;

namespace Evenstep.Tests
{
    internal static class ProtoTests
    {
        private const int Seeds = 40;

        private static readonly ProtoMessage[] reused =
        {
            new Scalars(), new Optionals(), new Lists(), new Loose(), new Maps(), new Tree(), new Imports(), new Classic(), new Edition(),
        };

        private static Process? oracle;

        public static void WhatGoWritesReadsTheSameHere() => EachSeed((message, seed, what) =>
        {
            string[] made = Ask("make", message, seed.ToString()).Split(' ');
            message.Parse(Unhex(made[0]));
            Equal(made[1], Shapes.Describe(message), what);
            Equal(made[0].Length / 2, message.ToByteArray().Length, what + ": the size, which shows packing and presence");
        });

        public static void WhatIsWrittenHereReadsTheSameInGo() => EachSeed((blank, seed, what) =>
        {
            var message = (ProtoMessage)Shapes.Random(blank.GetType(), new Random(seed), 3);
            Equal(Shapes.Describe(message), Ask("read", message, Hex(message.ToByteArray())), what);
        });

        public static void TwoEncodingsMergeAsInGo() => EachSeed((message, seed, what) =>
        {
            string both = Hex(Made(message, seed)) + Hex(Made(message, seed + Seeds));
            message.Parse(Unhex(both));
            Equal(Ask("read", message, both), Shapes.Describe(message), what);
        });

        public static void UnknownFieldsAreKeptAndDamageIsOnlyAFormatException() => EachSeed((message, seed, what) =>
        {
            byte[] bytes = Made(message, seed);
            var nothing = new Nothing();
            nothing.Parse(bytes);
            Equal(Hex(bytes), Hex(nothing.Clone().ToByteArray()), what);
            if (bytes.Length == 0) return;
            var random = new Random(seed);
            bytes[random.Next(bytes.Length)] = (byte)random.Next(256);
            try { message.Parse(bytes); }
            catch (FormatException) { Equal("error", Ask("read", message, Hex(bytes)), what); }
        });

        public static void PackedAndUnpackedListsReadEachOther()
        {
            for (int seed = 0; seed < Seeds; seed++)
            {
                var (lists, loose, again) = (new Lists(), new Loose(), new Lists());
                lists.Parse(Made(lists, seed));
                loose.Parse(lists.ToByteArray());
                again.Parse(loose.ToByteArray());
                Equal(Shapes.Describe(lists), Shapes.Describe(loose));
                Equal(Shapes.Describe(lists), Shapes.Describe(again));
            }
        }

        public static void DepthIsBounded()
        {
            var tree = new Tree();
            for (int i = 0; i < 100; i++) tree = new Tree { Left = tree };
            var deeper = new Zoo.WellKnown.BytesValue { Value = tree.Clone().ToByteArray() }.ToByteArray();
            Throws<FormatException>(() => new Tree().Parse(deeper));
            Throws<FormatException>(() => new Nothing().Parse(Enumerable.Repeat((byte)0x0B, 1_000_000).ToArray()));
            tree.Left = tree;
            Throws<InvalidOperationException>(() => tree.ToByteArray());
        }

        public static void KeysFollowGo()
        {
            Equal(ulong.MaxValue, Tsfixture.Pose.WireType.Key!(new Tsfixture.Pose { UnitId = -1 }));
            Equal(1UL, Zoo.Names.@class.WireType.Key!(new Zoo.Names.@class { Event = Zoo.Names.Kind._2D }));
            Equal(1UL, Zoo.Names.Schema.WireType.Key!(new Zoo.Names.Schema { Schema_ = true }));
        }

        public static void ParsingAndWritingAgainMakeNoGarbage() => EachSeed((message, seed, what) =>
        {
            if (seed >= 10) return;
            byte[] bytes = Made(message, seed);
            var output = new ByteBuffer();
            long before = 0;
            for (int round = 0; round < 3; round++)
            {
                before = GC.GetAllocatedBytesForCurrentThread();
                output.Clear();
                message.Parse(bytes);
                message.WriteTo(output);
            }
            Equal(0, GC.GetAllocatedBytesForCurrentThread() - before, what);
        });

        private static void EachSeed(Action<ProtoMessage, int, string> test)
        {
            foreach (ProtoMessage message in reused)
            {
                for (int seed = 0; seed < Seeds; seed++) test(message, seed, $"{message.GetType().Name}, seed {seed}");
            }
        }

        private static byte[] Made(ProtoMessage type, int seed) => Unhex(Ask("make", type, seed.ToString()).Split(' ')[0]);

        private static string Ask(string verb, ProtoMessage type, string argument)
        {
            oracle ??= Rig.Start("oracle");
            oracle.StandardInput.Write($"{verb} zoo.{type.GetType().Name} {argument}\n");
            return oracle.StandardOutput.ReadLine()!;
        }
    }
}
