#nullable enable
using System;
using System.Collections.Generic;
using System.Net.Security;
using System.Threading.Tasks;

namespace Evenstep
{
    public enum ClientState { Idle, Connecting, Connected, Resuming, Closed }

    /// <summary>The codec that a managed session offers. Zlib packs tighter, but makes garbage.</summary>
    public enum BodyCompression { Lz4, Zlib, None }

    /// <summary>Why a realtime or soft message was dropped.</summary>
    public enum DropReason
    {
        /// <summary>A newer one took its place before it left.</summary>
        Replaced,
        /// <summary>It waited a second to leave.</summary>
        Expired,
        /// <summary>There was no connection.</summary>
        NoPath,
        /// <summary>It came after a newer one, or twice.</summary>
        Stale,
        /// <summary>It was for a seat that the player does not hold.</summary>
        NoSeat,
        /// <summary>Too many waited, to leave or for <see cref="Client.Poll"/>.</summary>
        Backlog,
        /// <summary>It was a soft one with one key too many.</summary>
        TooManyKeys,
    }

    /// <summary>How the link is doing.</summary>
    public readonly struct Quality
    {
        internal Quality(TimeSpan rtt, double loss, bool lane, bool weak) => (Rtt, Loss, Lane, Weak) = (rtt, loss, lane, weak);

        /// <summary>The lane's smoothed round trip, or else the newest heartbeat's.</summary>
        public TimeSpan Rtt { get; }
        /// <summary>The share of the lane's datagrams that are lost, from 0 to 1.</summary>
        public double Loss { get; }
        public bool Lane { get; }
        public bool Weak { get; }
    }

    /// <summary>Keeps the credential that the server issues, from one run to the next. It runs on the game's thread.</summary>
    public interface ICredentialStore
    {
        string? Load();

        /// <summary>Null deletes it.</summary>
        void Save(string? credential);
    }

    /// <summary>A client reads these once, when it is made.</summary>
    public sealed class ClientOptions
    {
        /// <summary>
        /// <paramref name="url"/> starts with tcp, tls, ws or wss. <paramref name="version"/> is the generated <c>Schema.Version</c>.
        /// </summary>
        public ClientOptions(string url, uint version)
        {
            Urls = new List<string> { url };
            Version = version;
        }

        /// <summary>The server's addresses. After a failed attempt the next is tried.</summary>
        public List<string> Urls { get; }

        public uint Version { get; }

        /// <summary>What to log in with. Without it or <see cref="RefreshToken"/>, the stored credential is used, or else a guest is made.</summary>
        public string? Token { get; set; }

        /// <summary>Asked inside <see cref="Client.Poll"/> whenever a login needs a token.</summary>
        public Func<Task<string>>? RefreshToken { get; set; }

        public ICredentialStore? Credentials { get; set; }

        /// <summary>How long one attempt may take to open its socket, and as long again to log in.</summary>
        public TimeSpan ConnectTimeout { get; set; } = TimeSpan.FromSeconds(10);

        public BodyCompression Compression { get; set; }

        /// <summary>How much may wait for <see cref="Client.Poll"/> before a managed session stops reading. At least 64 KiB.</summary>
        public int MaxInboxBytes { get; set; } = 4 << 20;

        /// <summary>Replaces the system's check of a TLS certificate in a managed session. It runs on another thread.</summary>
        public RemoteCertificateValidationCallback? ValidateCertificate { get; set; }
    }

    public struct CallOptions
    {
        /// <summary>How long to wait, across reconnects. Zero means 30 s, and a negative time for ever.</summary>
        public TimeSpan Timeout { get; set; }

        /// <summary>Keeps a refusal from <see cref="Client.ShowError"/>.</summary>
        public bool Quiet { get; set; }
    }
}
