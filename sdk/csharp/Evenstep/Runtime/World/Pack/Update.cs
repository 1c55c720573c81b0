#nullable enable
using System;
using System.Collections.Generic;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>The news of one entity: <c>| id varint | flags u8 | age zigzag, speed varint, figure? | length varint, state? |</c></summary>
    internal sealed class Change
    {
        private const int MaxStateBytes = 32 << 10;

        public ulong Id;
        public byte Flags;
        public Figure Leg = new Figure(Figure.MaxLegSpots);
        /// <summary>Where the state lies in the packed update.</summary>
        public int StateAt, StateLength;

        public bool HasLeg => (Flags & 0x01) != 0;
        public bool Jumped => (Flags & 0x03) == 0x03;
        public bool Leaves => (Flags & 0x03) == 0x02;
        public bool HasState => (Flags & 0x04) != 0;
        public bool Enters => (Flags & 0x08) != 0;
        public bool Busy => (Flags & 0x10) != 0;
        public int Tier => Flags >> 5;

        public void Read(ref ProtoReader reader, long time)
        {
            Id = (ulong)reader.UpTo(Numbers.MaxCount);
            Flags = reader.Byte();
            if (HasLeg)
            {
                Leg.Time = time - reader.Within(Numbers.MaxTime);
                Leg.Speed = (int)reader.UpTo(Numbers.MaxSpeed);
                Figures.Read(ref reader, Leg, Figure.MaxLegSpots);
            }
            StateLength = HasState ? reader.Take((ulong)reader.UpTo(MaxStateBytes)).Length : 0;
            StateAt = reader.Position - StateLength;
        }
    }

    /// <summary>
    /// <c>| generation u8 | number varint | time varint | heard × 2 + hasOwn varint | own? | changes |</c>
    /// Each parse reuses the memory of the last.
    /// </summary>
    internal sealed class Update
    {
        private const int MaxOwnParts = 2048;
        private const double ReadingSteps = 16;

        private readonly List<Change> changes = new List<Change>();

        public byte Generation;
        public long Number, Time, Heard;
        /// <summary>Whether it has the player's epoch, cause and body.</summary>
        public bool HasOwn;
        public long Epoch;
        public Cause Cause;
        public Body Body = new Body();

        public int Count { get; private set; }

        public Change this[int index] => changes[index];

        /// <summary>Throws <see cref="FormatException"/> if it is malformed.</summary>
        public void Parse(ReadOnlySpan<byte> packed)
        {
            var reader = new ProtoReader(packed);
            Generation = reader.Byte();
            Number = reader.UpTo(Numbers.MaxCount);
            Time = reader.UpTo(Numbers.MaxTime);
            long heard = reader.UpTo(Numbers.MaxCount);
            (Heard, HasOwn) = (heard >> 1, (heard & 1) != 0);
            if (HasOwn) ReadOwn(ref reader);
            for (Count = 0; reader.More; Count++)
            {
                if (Count == changes.Count) changes.Add(new Change());
                changes[Count].Read(ref reader, Time);
            }
        }

        private void ReadOwn(ref ProtoReader reader)
        {
            Epoch = reader.UpTo(Numbers.MaxCount);
            Cause = (Cause)reader.Byte();
            Body.Floor = reader.UpTo(Numbers.MaxTime);
            Body.Pace.Clear();
            Body.Track.Clear();
            long time = 0, steps = 0;
            double Reading(ref ProtoReader from) => (steps += from.Within(Numbers.MaxCount >> 3)) / ReadingSteps;
            for (long left = reader.UpTo(MaxOwnParts); left > 0; left--)
            {
                Body.Pace.Add(new Stretch(time += reader.UpTo(Numbers.MaxTime), (int)reader.UpTo(Numbers.MaxSpeed), Reading(ref reader)));
            }
            Spot spot = default;
            for (long left = reader.UpTo(MaxOwnParts); left > 0; left--)
            {
                Body.Track.Add(new Corner(spot = reader.SpotAfter(spot, true), reader.Byte(), Reading(ref reader)));
            }
            if (Body.Pace.Count == 0 || Body.Track.Count == 0) throw new FormatException("The player's body has no pace or no track.");
        }
    }
}
