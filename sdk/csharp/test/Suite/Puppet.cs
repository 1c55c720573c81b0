using System;
using System.Collections.Generic;
using Evenstep.Proto;
using Evenstep.Worlds;
using Tsfixture;

namespace Evenstep.Tests
{
    /// <summary>A world's server that a test plays by hand on virtual time, in place of a client's backend. It makes no garbage.</summary>
    internal sealed class Puppet : IBackend
    {
        public const ulong Own = 1;
        public const int Leg = 0x01, Gone = 0x02, State = 0x04, Enter = 0x0D, Busy = 0x10;
        private const long OriginMs = 1_700_000_000_000;

        /// <summary>20 by 12 cells, with a wall at x = 10 but for a door at y = 2.</summary>
        public static readonly byte[] Meadow = { 20, 12, 10, 1, 19, 1, 39, 1, 19, 1, 19, 1, 19, 1, 19, 1, 19, 1, 19, 1, 19, 1, 19, 1, 9 };

        public readonly Client Client;
        public readonly World<Creature> World;
        public readonly List<Exception> Failures = new List<Exception>();
        public readonly List<Sys.WorldReport> Reports = new List<Sys.WorldReport>();
        public readonly List<(ulong Call, uint Offset)> MapCalls = new List<(ulong, uint)>();
        public long Now = 1000, Number, Epoch = 1;
        /// <summary>How many inputs have come, and what they said.</summary>
        public long Inputs, Acknowledged, Moves;

        private readonly ByteBuffer packed = new ByteBuffer(), body = new ByteBuffer(), state = new ByteBuffer();
        private readonly Sys.WorldUpdate update = new Sys.WorldUpdate();
        private readonly Sys.WorldInput input = new Sys.WorldInput();
        private readonly Figure figure = new Figure(Figure.MaxPathSpots);

        public Puppet(WorldOptions? options = null)
        {
            Client = new Client(new ClientOptions("tcp://unused.test:1", 0), this, () => Now * 1000);
            World = Client.WatchWorld(() => new Creature(), options ?? new WorldOptions { Maps = { Meadow } });
            World.Failed += Failures.Add;
            Client.Failed += Failures.Add;
            Client.Connect();
            Events.Established("ann", 0, new[] { new Sys.Seat { Number = 1, Kind = "meadow" } });
        }

        public IBackendEvents Events => Client;

        public WorldPoint Where => World.Self!.Pose.Point;

        long IBackend.ServerMicros => (OriginMs + Now) * 1000;

        Quality IBackend.Quality => default;

        public void Frame(long ms = 16)
        {
            Now += ms;
            Client.Poll();
        }

        /// <summary>Without a map, the world has no grid.</summary>
        public void Welcome(byte[]? map)
        {
            var welcome = new Sys.WorldWelcome { Generation = 1, Entity = Own, OriginMs = OriginMs, TickMs = 66, TierMs = { 66, 0 }, IntervalMs = 100, BodyLength = 64 };
            if (map != null) welcome.MapHash = Check.Unhex(Atlas.HashOf(map));
            welcome.MapBytes = (uint)(map?.Length ?? 0);
            (Number, Moves) = (0, 0);
            Push(welcome);
        }

        /// <summary>Puts the player on (6.5, 6.5), at 5 cells a second.</summary>
        public Puppet Spawn()
        {
            Frame();
            Begin(own: new WorldPoint(6.5, 6.5)).Change(Own, Enter, new Creature { Name = "ann", Health = 100 }).Deliver();
            Frame();
            return this;
        }

        public Puppet Arrive()
        {
            Welcome(Meadow);
            return Spawn();
        }

        /// <summary>Starts an update that has heard every move or, with a place, begins an epoch there.</summary>
        public Puppet Begin(long age = 0, WorldPoint? own = null, Cause cause = 0)
        {
            if (own != null) (Epoch, Moves) = (Epoch + 1, 0);
            packed.Clear();
            packed.Byte(1);
            Write(++Number, Now - age, Moves * 2 + (own == null ? 0 : 1));
            if (own == null) return this;
            Spot spot = Spot.Round(own.Value);
            Write(Epoch, (long)cause, Now - age);
            Write(1, Now - age, 320);
            Write(0, 1, 2 * spot.X);
            Write(2 * spot.Y, 0, 0);
            packed.Byte(0);
            return this;
        }

        /// <summary>Adds a change. Its state is whole, or only of one field; its leg goes from x to the east, or is a sample there.</summary>
        public Puppet Change(ulong id, int flags, ProtoMessage? value = null, int field = 0, int x = 64, bool sample = false)
        {
            packed.Varint(id);
            packed.Byte(flags);
            if ((flags & Leg) != 0)
            {
                packed.Zigzag(0);
                packed.Varint(320);
                figure.Spots.Clear();
                for (int i = 0; i < (sample ? 1 : 2); i++) figure.Spots.Add(new Spot(x + 128 * i, 64, 0));
                (figure.Stream, figure.Moving) = (sample, sample);
                Figures.Write(packed, figure, default);
            }
            if (value == null) return this;
            state.Clear();
            if (field != 0) state.Byte(1);
            state.Byte(field);
            value.WriteTo(state);
            packed.Varint((ulong)state.Length);
            return Raw(state.Span);
        }

        public Puppet Raw(ReadOnlySpan<byte> bytes)
        {
            packed.Write(bytes);
            return this;
        }

        public void Deliver()
        {
            update.Packed = new ReadOnlyMemory<byte>(packed.Array, 0, packed.Length);
            Push(update);
        }

        public void Push<T>(T message) where T : ProtoMessage, INotify<T>
        {
            body.Clear();
            message.WriteTo(body);
            Events.Push(message.WireType.Info.Id, 1, body.Span, false);
        }

        void IBackend.Send(MessageInfo info, ulong seat, ulong call, ulong key, ReadOnlySpan<byte> sent)
        {
            if (info == Sys.WorldInput.WireType.Info) TakeInput(sent);
            else if (call != 0) MapCalls.Add((call, Sys.WorldMapReq.WireType.Codec.Decode(sent, null).Offset));
            else Reports.Add(Sys.WorldReport.WireType.Codec.Decode(sent, null));
        }

        private void TakeInput(ReadOnlySpan<byte> sent)
        {
            input.Parse(sent);
            var reader = new ProtoReader(input.Packed.Span.Slice(1));
            (Inputs, Acknowledged, _) = (Inputs + 1, reader.Int64(), reader.Int64());
            if (!reader.More || reader.Int64() != Epoch) return;
            for (Moves = reader.Int64() - 1; reader.More; Moves++)
            {
                reader.Int64();
                Figures.Read(ref reader, figure, Figure.MaxPathSpots);
            }
        }

        private void Write(long a, long b, long c)
        {
            packed.Varint((ulong)a);
            packed.Varint((ulong)b);
            packed.Varint((ulong)c);
        }

        long IBackend.Dropped(DropReason reason) => 0;
        void IBackend.Connect(string? token) { }
        void IBackend.GiveToken(string? token) { }
        void IBackend.Close(bool logOut) { }
        void IBackend.SetPaused(bool paused) { }
        void IBackend.Wake() { }
        void IBackend.Abandon(ulong call) { }
        void IBackend.Poll(IBackendEvents events) { }
        void IDisposable.Dispose() { }
        IUpload IBackend.Upload(MessageInfo info, ReadOnlySpan<byte> description, long size) => throw new NotSupportedException();
    }
}
