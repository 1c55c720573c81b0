#nullable enable
using System;
using System.Text;
using Evenstep.Native;
using Evenstep.Proto;

namespace Evenstep.Battles
{
    /// <summary>This client's part in one battle. Use it on the client's thread. It lasts through reconnects.</summary>
    public sealed class Match<TState, TInput> : IDisposable where TState : class
    {
        private static readonly byte[] ExcludedKey = Encoding.UTF8.GetBytes("evenstep.c.excluded");

        private readonly InputEncoder<TInput> encodeInput;
        private readonly Frame<TState> frame;
        private readonly ByteBuffer scratch = new ByteBuffer();
        private readonly byte[] held;
        private readonly long[] arguments = new long[4];
        private Abi.Peer[] links = new Abi.Peer[Abi.MaxPeers];
        private Peer[] peers = new Peer[Abi.MaxPeers];
        private int peerCount;
        /// <summary>0 once the match is disposed or its session has closed.</summary>
        private ulong handle;
        private Abi.BattleStats stats = new Abi.BattleStats { Size = Interop.SizeOf<Abi.BattleStats>() };
        private Outcome? outcome;
        private EvenstepException? failure;
        private bool disposed;

        internal Match(ulong handle, in Abi.BattleInfo info, Readers<TState, TInput> readers, Seat? seat)
        {
            (this.handle, Seat, Place, TickRate) = (handle, seat, info.Place, (int)info.TickRate);
            Setup = new Setup(info.Seed, (int)info.Players, info.Data.ToArray());
            (encodeInput, held) = (readers.EncodeInput, new byte[readers.InputSize]);
            frame = new Frame<TState>(readers.NewState, readers.DecodeState);
            scratch.Reserve(1);
        }

        /// <summary>Its room's id is the match's. Null offline.</summary>
        public Seat? Seat { get; }

        /// <summary>This player's index among the simulation's, or -1 for a spectator.</summary>
        public int Place { get; }

        public bool IsSpectator => Place < 0;

        /// <summary>What the match starts from, to load what it needs.</summary>
        public Setup Setup { get; }

        public int TickRate { get; }

        public BattleStats Stats
        {
            get
            {
                ReadStats();
                return new BattleStats(stats);
            }
        }

        /// <summary>The other players by place, or none unless the match is among peers. The next read overwrites them.</summary>
        public ArraySegment<Peer> Peers
        {
            get
            {
                ReadPeers();
                return new ArraySegment<Peer>(peers, 0, peerCount);
            }
        }

        internal bool IsReleased => handle == 0;

        /// <summary>Sets the stick and the buttons for the coming ticks. A press that may be over within a tick should be a command.</summary>
        public void SetHeld(TInput input)
        {
            if (!IsLive()) return;
            encodeInput(input, held);
            Abi.evenstep_battle_set_held(handle, ref Interop.First(held), held.Length).Check();
        }

        /// <summary>Gives a command for the next tick. Unless it is refused here, exactly one <see cref="Notice"/> with its id will tell its fate.</summary>
        public Receipt Command(ushort kind, long a = 0, long b = 0, long c = 0, long d = 0)
        {
            if (!IsLive()) return new Receipt(0, Refusal.NotPlaying);
            (arguments[0], arguments[1], arguments[2], arguments[3]) = (a, b, c, d);
            Abi.Status status = Abi.evenstep_battle_command(handle, kind, ref arguments[0], arguments.Length, out ulong id);
            if (status == Abi.Status.ELimit) return new Receipt(0, Refusal.TooMany);
            if (status == Abi.Status.EState) return new Receipt(0, scratch.Load(Faults.Last().Key).SequenceEqual(ExcludedKey) ? Refusal.Excluded : Refusal.NotPlaying);
            status.Check();
            frame.Unsettled.Gave(id, kind);
            return new Receipt(id, Refusal.None);
        }

        /// <summary>
        /// Simulates up to the present, and returns what to draw, which the next call overwrites. Call it at least once
        /// a tick until the phase is Over, and keep polling the client. The first call tells the server that the game has loaded.
        /// </summary>
        public Frame<TState> Frame()
        {
            if (!IsLive())
            {
                frame.End();
                return frame;
            }
            var next = new Abi.Frame { Size = Interop.SizeOf<Abi.Frame>() };
            Abi.evenstep_battle_frame(handle, ref next).Check();
            frame.Fill(next);
            if (frame.Phase == BattlePhase.Over && outcome == null && failure == null) ReadOutcome();
            return frame;
        }

        /// <summary>
        /// The server's word, once a frame was Over. It throws <see cref="EvenstepException"/> if the simulation failed,
        /// or if the seat or the session ended before that word came.
        /// </summary>
        public Outcome Outcome() => outcome ?? throw failure ?? (Exception)new InvalidOperationException("No frame of the match has been Over yet.");

        /// <summary>Frees the match, and gives it up unless it is over. Its last frame, stats, peers and outcome stay readable.</summary>
        public void Dispose()
        {
            ReadStats();
            ReadPeers();
            if (Seat == null) Library.Release(handle);
            else if (handle != 0) Abi.evenstep_battle_release(handle);
            (handle, disposed) = (0, true);
        }

        internal void Orphan(EvenstepException reason)
        {
            ReadStats();
            ReadPeers();
            (handle, failure) = (0, failure ?? reason);
        }

        private bool IsLive() => disposed ? throw new ObjectDisposedException("Match") : handle != 0;

        private void ReadStats()
        {
            if (handle != 0) Abi.evenstep_battle_get_stats(handle, ref stats);
        }

        private void ReadPeers()
        {
            if (handle == 0) return;
            links[0].Size = Interop.SizeOf<Abi.Peer>();
            Abi.Status status = Abi.evenstep_battle_peers(handle, ref links[0], links.Length, out nint count);
            if (status == Abi.Status.EBuffer)
            {
                (links, peers) = (new Abi.Peer[count], new Peer[count]); // a later library has more
                ReadPeers();
            }
            if (status != Abi.Status.Ok) return;
            for (peerCount = 0; peerCount < count; peerCount++) peers[peerCount] = new Peer(links[peerCount]);
        }

        private void ReadOutcome()
        {
            var word = new Abi.Outcome { Size = Interop.SizeOf<Abi.Outcome>() };
            if (Abi.evenstep_battle_outcome(handle, ref word) == Abi.Status.Ok) outcome = new Outcome(word);
            else failure = Faults.Last().ToException(Errors.Internal);
        }
    }
}
