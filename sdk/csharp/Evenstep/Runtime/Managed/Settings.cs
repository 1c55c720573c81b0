#nullable enable
using System;
using System.Net.Security;
using System.Security.Cryptography;

namespace Evenstep.Managed
{
    /// <summary>What all the sessions of one client share: its checked options, its estimates and its counters.</summary>
    internal sealed class Settings
    {
        public readonly Uri[] Urls;
        public readonly uint Version;
        public readonly long ConnectTimeout;
        public readonly BodyCompression Compression;
        public readonly int MaxInboxBytes;
        public readonly RemoteCertificateValidationCallback? ValidateCertificate;
        public readonly byte[] Instance = new byte[16];
        public readonly ServerClock ServerClock = new ServerClock();
        public readonly long[] Drops = new long[(int)DropReason.TooManyKeys + 1];

        public Settings(ClientOptions options)
        {
            if (options.Urls.Count == 0) throw new ArgumentException("Urls is empty; give the server's address, such as wss://example.com.");
            if (options.ConnectTimeout <= TimeSpan.Zero) throw new ArgumentException("ConnectTimeout must be above zero.");
            if (options.MaxInboxBytes < 64 * 1024) throw new ArgumentException("MaxInboxBytes must be at least 65,536.");
            Urls = options.Urls.ConvertAll(ParseUrl).ToArray();
            (Version, ConnectTimeout, Compression) = (options.Version, options.ConnectTimeout.Ticks / 10, options.Compression);
            (MaxInboxBytes, ValidateCertificate) = (options.MaxInboxBytes, options.ValidateCertificate);
            using var random = RandomNumberGenerator.Create();
            random.GetBytes(Instance);
        }

        private static Uri ParseUrl(string text)
        {
            if (Uri.TryCreate(text, UriKind.Absolute, out var url) && url.Host != ""
                && (url.Scheme == "ws" || url.Scheme == "wss" || (url.Scheme == "tcp" || url.Scheme == "tls") && url.Port > 0)) return url;
            throw new ArgumentException($"\"{text}\" is no address of a server; write tcp://host:port, tls://host:port, ws://host or wss://host.");
        }
    }
}
