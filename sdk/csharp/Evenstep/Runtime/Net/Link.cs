#nullable enable
using System;
using System.IO;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Security.Authentication;

namespace Evenstep.Net
{
    /// <summary>A blocking stream of bytes over TCP, TLS or a WebSocket. One thread may read while one writes, and any may abort.</summary>
    internal sealed class Link
    {
        private readonly Uri url;
        private readonly int attempt;
        private readonly RemoteCertificateValidationCallback? validate;
        private readonly object gate = new object();
        private Socket? socket;
        private bool aborted;
        private Stream stream = Stream.Null;
        private WebSocket? webSocket;

        /// <summary>Each <paramref name="attempt"/> starts with another of the host's addresses, so that a silent one does not block the rest.</summary>
        public Link(Uri url, int attempt, RemoteCertificateValidationCallback? validate) => (this.url, this.attempt, this.validate) = (url, attempt, validate);

        /// <summary>False while the host may be being looked up, which <see cref="Abort"/> cannot interrupt.</summary>
        public bool Resolved => socket != null;

        public void Open()
        {
            bool secure = url.Scheme == "tls" || url.Scheme == "wss";
            stream = new NetworkStream(Dial(url.Port > 0 ? url.Port : secure ? 443 : 80));
            if (secure)
            {
                var tls = new SslStream(stream, false, validate);
                tls.AuthenticateAsClient(url.IdnHost, null, SslProtocols.None, false);
                stream = tls;
            }
            if (url.Scheme[0] == 'w') webSocket = WebSocket.Open(stream, url);
        }

        /// <summary>Returns 0 at the end.</summary>
        public int Read(byte[] buffer) => webSocket?.Read(buffer) ?? stream.Read(buffer, 0, buffer.Length);

        public void Write(byte[] bytes, int count)
        {
            if (webSocket != null) webSocket.Write(bytes, count);
            else stream.Write(bytes, 0, count);
        }

        public void EndWriting()
        {
            if (webSocket != null) webSocket.WriteClose();
            else socket?.Shutdown(SocketShutdown.Send);
        }

        public void Abort()
        {
            lock (gate)
            {
                if (aborted) return;
                aborted = true;
            }
            try { socket?.Shutdown(SocketShutdown.Both); }
            catch (Exception error) when (error is SocketException || error is ObjectDisposedException) { /* It was not connected. */ }
            socket?.Dispose();
        }

        private Socket Dial(int port)
        {
            IPAddress[] addresses = IPAddress.TryParse(url.DnsSafeHost, out var literal) ? new[] { literal } : Dns.GetHostAddresses(url.IdnHost);
            for (int i = 0; i < addresses.Length; i++)
            {
                IPAddress address = addresses[(attempt + i) % addresses.Length];
                try
                {
                    Socket next;
                    lock (gate)
                    {
                        if (aborted) throw new ObjectDisposedException(nameof(Link));
                        socket?.Dispose();
                        socket = next = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp) { NoDelay = true };
                    }
                    next.Connect(address, port);
                    return next;
                }
                catch (SocketException) when (i < addresses.Length - 1) { /* The next may work. */ }
            }
            throw new SocketException((int)SocketError.HostNotFound);
        }
    }
}
