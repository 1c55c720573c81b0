#nullable enable
using System;
using System.Linq;

namespace Evenstep.Native
{
    /// <summary>What only a native session can do. A client reads these once, when it is made.</summary>
    public sealed class NativeOptions
    {
        /// <summary>The server's public X25519 key, 32 bytes. It is pinned, and sealed messages need it.</summary>
        public byte[]? ServerKey { get; set; }

        /// <summary>Keeps realtime and soft messages off UDP.</summary>
        public bool NoLane { get; set; }

        /// <summary>Certificates in PEM, trusted in place of the system's.</summary>
        public string? TlsRoots { get; set; }

        /// <summary>The name that the server's certificate must have, if not the URL's.</summary>
        public string? TlsServerName { get; set; }

        /// <summary>The client's own certificate in PEM, with <see cref="TlsKey"/>.</summary>
        public string? TlsCertificate { get; set; }

        public string? TlsKey { get; set; }
    }

    /// <summary>The messages of a native client's present session.</summary>
    public readonly struct NativeStats
    {
        private readonly Abi.SessionInfo info;

        internal NativeStats(in Abi.SessionInfo info) => this.info = info;

        public long Sent => (long)info.Sent;
        public long Received => (long)info.Received;
        /// <summary>Datagrams, and realtime or soft messages, for any reason.</summary>
        public long Dropped => (long)info.Dropped;
        /// <summary>What waits for <see cref="Client.Poll"/>.</summary>
        public long QueuedBytes => (long)info.QueuedBytes;
        /// <summary>How often the server was held back because too much waited.</summary>
        public long Stalls => (long)info.Stalls;
    }

    public static class NativeClient
    {
        /// <summary>
        /// Makes a client over the library of <c>evenstep build --target c</c>, which adds kcp, kcps, quic and https URLs, the lane,
        /// sealing and battles. Without the library it throws <see cref="DllNotFoundException"/>.
        /// </summary>
        public static Client Create(ClientOptions options, NativeOptions? native = null) =>
            new Client(options, new NativeBackend(new Settings(options, native ?? new NativeOptions())));

        public static NativeStats NativeStats(this Client client) => new NativeStats(BackendOf(client).Info);

        internal static NativeBackend BackendOf(Client client) =>
            client.Backend as NativeBackend ?? throw new NotSupportedException("This needs a native session; make the client with NativeClient.Create.");
    }

    /// <summary>A copy of the options, from which each session is made.</summary>
    internal sealed class Settings
    {
        private const int KeyBytes = 32, MinQueueBytes = 64 << 10, MaxQueueBytes = 1 << 30;

        private readonly string url, fallbacks;
        private readonly string? compression, roots, serverName, certificate, key;
        private readonly byte[]? serverKey;
        private readonly uint flags, version, queueBytes;

        public Settings(ClientOptions options, NativeOptions native)
        {
            Library.Require();
            if (options.Urls.Count == 0 || options.Urls.Any(each => string.IsNullOrEmpty(each) || each.Any(char.IsWhiteSpace)))
                throw new ArgumentException("Urls needs at least one address, and none may be empty or have a space.");
            if (options.ValidateCertificate != null)
                throw new ArgumentException("A native session cannot call ValidateCertificate; set NativeOptions.TlsRoots instead.");
            if (native.ServerKey != null && native.ServerKey.Length != KeyBytes)
                throw new ArgumentException($"ServerKey has {native.ServerKey.Length} bytes, not {KeyBytes}.");
            (url, fallbacks, version) = (options.Urls[0], string.Join(" ", options.Urls.Skip(1)), options.Version);
            compression = options.Compression switch { BodyCompression.Zlib => "zlib", BodyCompression.None => "none", _ => null };
            queueBytes = (uint)Math.Min(Math.Max(options.MaxInboxBytes, MinQueueBytes), MaxQueueBytes);
            (roots, serverName, certificate, key) = (native.TlsRoots, native.TlsServerName, native.TlsCertificate, native.TlsKey);
            (serverKey, flags) = (native.ServerKey?.ToArray(), native.NoLane ? Abi.NoLane : 0);
            // So that a bad option throws here, as it does for a managed client.
            Library.Release(Open(""));
        }

        public ulong Open(string? token)
        {
            using var pins = new Pins();
            var config = new Abi.Config
            {
                Size = Interop.SizeOf<Abi.Config>(), Flags = flags | (token == null ? Abi.AskToken : 0), Version = version, QueueBytes = queueBytes,
                Url = pins.Of(url, "A URL"), Fallbacks = pins.Of(fallbacks, "A URL"), Token = pins.Of(token, "The token"),
                Compression = pins.Of(compression, "Compression"), ServerKey = pins.Of(serverKey),
                TlsRoots = pins.Of(roots, "TlsRoots"), TlsServerName = pins.Of(serverName, "TlsServerName"),
                TlsCertificate = pins.Of(certificate, "TlsCertificate"), TlsKey = pins.Of(key, "TlsKey"),
            };
            Abi.evenstep_session_new(ref config, out ulong session).Check();
            return Library.Hold(session, Abi.evenstep_session_close);
        }
    }
}
