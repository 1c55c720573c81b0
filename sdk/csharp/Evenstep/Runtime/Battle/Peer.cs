#nullable enable
using System;
using Evenstep.Native;

namespace Evenstep.Battles
{
    /// <summary>A way to a peer. A greater one is better.</summary>
    public enum PeerPath
    {
        /// <summary>The two players' own connections.</summary>
        Server = 0,
        Turn = 1,
        Direct = 2,
    }

    /// <summary>Another player of a match among peers, as this one reaches them.</summary>
    public readonly struct Peer
    {
        private const long TicksPerMicrosecond = TimeSpan.TicksPerMillisecond / 1000;

        private readonly Abi.Peer peer;

        internal Peer(in Abi.Peer peer) => this.peer = peer;

        public int Place => peer.Place;
        public PeerPath Path => (PeerPath)peer.Path;
        /// <summary>On that path, or zero until it is measured.</summary>
        public TimeSpan Rtt => new TimeSpan(peer.RttUs * TicksPerMicrosecond);
        /// <summary>How long it took until that path first worked.</summary>
        public TimeSpan ConnectTime => new TimeSpan(peer.ConnectUs * TicksPerMicrosecond);
        /// <summary>The bytes of inputs that have gone to them, on all paths.</summary>
        public ulong Sent => peer.Sent;
    }
}
