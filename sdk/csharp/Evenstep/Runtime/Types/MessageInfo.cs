#nullable enable
using System;

namespace Evenstep
{
    /// <summary>The delivery that a message needs.</summary>
    public enum MessageClass { Control, Realtime, Soft, Notice, Bulk }

    /// <summary>When a body is compressed.</summary>
    public enum MessageCompression { Above256Bytes, From64Bytes, Never }

    /// <summary>Who may send a notify.</summary>
    public enum MessageDirection { BothWays, ToServer, ToClient }

    /// <summary>What the schema says of a message with an id.</summary>
    public sealed class MessageInfo
    {
        public MessageInfo(uint id, string name, MessageClass messageClass = MessageClass.Control, bool keyless = false,
            MessageCompression compression = MessageCompression.Above256Bytes, bool isSealed = false, bool responseSealed = false,
            uint since = 0, MessageDirection direction = MessageDirection.BothWays, bool idempotent = false)
        {
            (Id, Name, Class, Keyless, Compression) = (id, name, messageClass, keyless, compression);
            (Sealed, ResponseSealed, Since, Direction, Idempotent) = (isSealed, responseSealed, since, direction, idempotent);
            if (messageClass != MessageClass.Control) Require(Kind.Notify);
        }

        public uint Id { get; }
        public string Name { get; }
        public MessageClass Class { get; }
        public bool Keyless { get; }
        public MessageCompression Compression { get; }
        public bool Sealed { get; }
        public bool ResponseSealed { get; }
        /// <summary>The schema version that added it.</summary>
        public uint Since { get; }
        public MessageDirection Direction { get; }
        public bool Idempotent { get; }

        public override string ToString() => $"{Name} (0x{Id:X8})";

        internal static Kind KindOf(uint id) => (Kind)(id & 0xFF);

        internal MessageInfo Require(Kind kind) =>
            KindOf(Id) == kind ? this : throw new ArgumentException($"{this} is no {kind}; the id of one ends in {(int)kind:X2}.");
    }

    internal enum Kind { Request = 1, Response, Notify, View }
}
