#nullable enable
#pragma warning disable CS0649 // the library writes the fields
using System;

namespace Evenstep.Native
{
    // A test has a C compiler hold every size, offset and constant here to evenstep.h.
    internal static partial class Abi
    {
        public enum Status
        {
            Ok = 0, EArgument = -1, EHandle = -2, EState = -3, EBuffer = -4, ELimit = -5, ENotFound = -6,
            ERefused = -7, EOutcomeUnknown = -8, ECancelled = -9, ETimeout = -10, EFailed = -11, EPanic = -12,
        }

        public enum EventKind : uint
        {
            None = 0, State = 1, Credential = 2, TokenNeeded = 3, Resync = 4, Message = 5, Refused = 6, Done = 7,
            Joined = 8, Left = 9, Download = 11, DownloadData = 12, UploadProgress = 13, Battle = 20, Retry = 21,
        }

        public const uint NoLane = 1, AskToken = 2, Connected = 2, Closed = 4, LinkLane = 1, LinkWeak = 2;
        public const uint Interpret = 1, HotUpdate = 2, NoUpload = 4, Peers = 8, RelayOnly = 16, Loopback = 32, MaxPeers = 3;
        public const uint Sealed = 1, ResponseSealed = 2, Keyless = 4, CompressFrom64 = 16, CompressNever = 32, ToServer = 64, ToClient = 128, OwnModule = 256;

        public struct Bytes { public IntPtr Data; public nint Size; }

        public struct Argument { public Bytes Name, Value; }

        public struct Error
        {
            public Status Status;
            public uint Code;
            public Bytes Key, Message;
            public IntPtr Arguments;
            public nint ArgumentCount;
        }

        public struct Config
        {
            public uint Size, Flags;
            public IntPtr Url, Fallbacks, Token, Compression, ServerKey, TlsRoots, TlsServerName, TlsCertificate, TlsKey;
            public uint Version, QueueBytes;
        }

        public struct SessionInfo
        {
            public uint Size, State, Flags, ServerVersion;
            public long ServerTimeUs, RttUs;
            public double Loss;
            public ulong Sent, Received, Dropped, QueuedBytes, Stalls;
        }

        public struct Event
        {
            public uint Size;
            public EventKind Kind;
            public ulong Seat, Task, Battle, Value;
            public uint Id, Reserved;
            public Bytes Body;
            public Error Error;
            public IntPtr Room;
        }

        public struct Type { public uint Size, Id, MessageClass, Flags; }

        public struct SeatInfo
        {
            public uint Size, Reserved;
            public ulong Number;
            public Bytes RoomId, Kind, InviteCode;
        }

        public struct ProgramInfo
        {
            public uint Size, InputSize;
            public ulong Layout, Assets;
            public uint Kit, Reserved;
            public Bytes Name, Version;
        }

        public struct BattleOptions
        {
            public uint Size, Flags;
            public int MaxPrediction, MaxSteps, MinDelay, MaxDelay;
            public IntPtr Kind;
        }

        public struct BattleInfo
        {
            public uint Size;
            public int Place;
            public uint Players, TickRate;
            public ulong Seed, Layout, Seat;
            public Bytes Data;
        }

        public struct SimEvent
        {
            public ulong Tick, Hash;
            public uint Ordinal;
            public ushort Kind;
            public byte Status, IsFinal;
            public Bytes Data;
        }

        public struct Notice
        {
            public ulong Id, Tick;
            public uint Kind, Fate;
        }

        public struct Frame
        {
            public uint Size, Phase;
            public ulong Tick;
            public double Blend, Progress;
            public Bytes Previous, Current, Mispredicted, Corrected;
            public IntPtr Events;
            public nint EventCount;
            public IntPtr Notices;
            public nint NoticeCount;
        }

        public struct BattleStats
        {
            public uint Size, Prediction, Delay, LastRollback, MaxPrediction, Reserved;
            public ulong Confirmed, Displayed, Hash, HashTicks, Rollbacks, Resimulated, Frozen, Inputs, Late, CommandsRun, CommandsDropped, Malformed;
            public double Lead;
            public ulong Resyncs;
        }

        public struct Peer
        {
            public uint Size;
            public int Place;
            public uint Path, Reserved;
            public long RttUs, ConnectUs;
            public ulong Sent;
        }

        public struct Outcome
        {
            public uint Size, Ending;
            public ulong Ticks, Hash;
            public SimEvent Result;
        }
    }
}
