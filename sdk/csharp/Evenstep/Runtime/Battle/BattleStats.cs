#nullable enable
using Evenstep.Native;

namespace Evenstep.Battles
{
    /// <summary>A match's figures so far. Counts of time are in ticks.</summary>
    public readonly struct BattleStats
    {
        private readonly Abi.BattleStats stats;

        internal BattleStats(in Abi.BattleStats stats) => this.stats = stats;

        public ulong Confirmed => stats.Confirmed;
        public ulong Displayed => stats.Displayed;
        /// <summary>This client's newest confirmed hash, of the state after <see cref="HashTicks"/> ticks.</summary>
        public ulong Hash => stats.Hash;
        public ulong HashTicks => stats.HashTicks;
        /// <summary>The present depth of prediction.</summary>
        public int Prediction => (int)stats.Prediction;
        public int MaxPrediction => (int)stats.MaxPrediction;
        /// <summary>The present input delay.</summary>
        public int Delay => (int)stats.Delay;
        public ulong Rollbacks => stats.Rollbacks;
        public int LastRollback => (int)stats.LastRollback;
        public ulong Resimulated => stats.Resimulated;
        /// <summary>For how long the display stood still for want of confirmed ticks.</summary>
        public ulong Frozen => stats.Frozen;
        public ulong Inputs => stats.Inputs;
        /// <summary>The ticks that closed without this player's input.</summary>
        public ulong Late => stats.Late;
        /// <summary>The mean time by which inputs came early to the server.</summary>
        public double Lead => stats.Lead;
        public ulong CommandsRun => stats.CommandsRun;
        public ulong CommandsDropped => stats.CommandsDropped;
        /// <summary>Messages from the server that made no sense.</summary>
        public ulong Malformed => stats.Malformed;
        /// <summary>The times that the server replaced a wrong state.</summary>
        public ulong Resyncs => stats.Resyncs;
    }
}
