#nullable enable
using System;

namespace Evenstep
{
    /// <summary>A message's class.</summary>
    public enum Delivery { Control, Realtime, Soft, Notice, Bulk }

    /// <summary>When a body is compressed.</summary>
    public enum Compress { Above256Bytes, From64Bytes, Never }

    /// <summary>Who may send a notify.</summary>
    public enum Travels { BothWays, ToServer, ToClient }

    /// <summary>What the schema says of a message with an id.</summary>
    public sealed class MessageInfo
    {
        public MessageInfo(uint id, string name, Delivery delivery = Delivery.Control, bool keyless = false,
            Compress compress = Compress.Above256Bytes, bool isSealed = false, bool responseSealed = false,
            uint since = 0, Travels travels = Travels.BothWays, bool idempotent = false)
        {
            (Id, Name, Delivery, Keyless, Compress) = (id, name, delivery, keyless, compress);
            (IsSealed, ResponseSealed, Since, Travels, Idempotent) = (isSealed, responseSealed, since, travels, idempotent);
            if (delivery != Delivery.Control) Require(Kind.Notify);
        }

        public uint Id { get; }
        public string Name { get; }
        public Delivery Delivery { get; }
        public bool Keyless { get; }
        public Compress Compress { get; }
        public bool IsSealed { get; }
        public bool ResponseSealed { get; }
        /// <summary>The schema version that added it.</summary>
        public uint Since { get; }
        public Travels Travels { get; }
        public bool Idempotent { get; }

        public override string ToString() => $"{Name} (0x{Id:X8})";

        internal static Kind KindOf(uint id) => (Kind)(id & 0xFF);

        internal MessageInfo Require(Kind kind) =>
            KindOf(Id) == kind ? this : throw new ArgumentException($"{this} is no {kind}; the id of one ends in {(int)kind:X2}.");
    }

    internal enum Kind { Request = 1, Response, Notify, View }
}
