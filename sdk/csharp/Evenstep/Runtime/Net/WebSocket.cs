#nullable enable
using System;
using System.IO;
using System.Security.Cryptography;
using System.Text;

namespace Evenstep.Net
{
    /// <summary>The client's side of RFC 6455, as a stream of bytes. Unlike ClientWebSocket it makes no garbage.</summary>
    internal sealed class WebSocket
    {
        private const int MaxMessageBytes = 32 * 1024, MaxHeaderBytes = 16 * 1024, MaxControlBytes = 125;
        private const int Continuation = 0, Binary = 2, Close = 8, Ping = 9, Pong = 10;

        private readonly Stream stream;
        private readonly RandomNumberGenerator random = RandomNumberGenerator.Create();
        private readonly byte[] input = new byte[16 * 1024], control = new byte[MaxControlBytes];
        private int position, filled;
        private long unread;
        // Locked, since the reader answers pings.
        private readonly byte[] output = new byte[8 + MaxMessageBytes], masks = new byte[256];
        private int mask;

        private WebSocket(Stream stream) => this.stream = stream;

        public static WebSocket Open(Stream stream, Uri url)
        {
            var socket = new WebSocket(stream);
            var nonce = new byte[16];
            socket.random.GetBytes(nonce);
            string key = Convert.ToBase64String(nonce);
            string host = (url.HostNameType == UriHostNameType.IPv6 ? url.Host : url.IdnHost) + (url.IsDefaultPort ? "" : ":" + url.Port);
            byte[] request = Encoding.ASCII.GetBytes($"GET {url.PathAndQuery} HTTP/1.1\r\nHost: {host}\r\nUpgrade: websocket\r\n"
                + $"Connection: Upgrade\r\nSec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n");
            stream.Write(request, 0, request.Length);
            socket.ReadAnswer(key);
            return socket;
        }

        /// <summary>Returns 0 once the server has closed.</summary>
        public int Read(byte[] buffer)
        {
            while (unread == 0)
            {
                if (!ReadHeader()) return 0;
            }
            if (position == filled) Fill();
            int count = (int)Math.Min(unread, Math.Min(buffer.Length, filled - position));
            Buffer.BlockCopy(input, position, buffer, 0, count);
            position += count;
            unread -= count;
            return count;
        }

        public void Write(byte[] bytes, int count)
        {
            for (int at = 0; at < count; at += MaxMessageBytes) WriteFrame(Binary, bytes, at, Math.Min(MaxMessageBytes, count - at));
        }

        public void WriteClose() => WriteFrame(Close, new byte[] { 0x03, 0xE8 }, 0, 2);

        private void ReadAnswer(string key)
        {
            var head = new StringBuilder();
            for (int ends = 0; ends < 2;)
            {
                if (head.Length >= MaxHeaderBytes) throw new IOException("The answer to the WebSocket upgrade is over 16 KiB.");
                char next = (char)ReadByte();
                if (next == '\r') continue;
                head.Append(next);
                ends = next == '\n' ? ends + 1 : 0;
            }
            string[] lines = head.ToString().Split('\n');
            if (!lines[0].StartsWith("HTTP/1.1 101", StringComparison.Ordinal)) throw new IOException($"The server answered the WebSocket upgrade with \"{lines[0]}\".");
            using var sha = SHA1.Create();
            string accept = Convert.ToBase64String(sha.ComputeHash(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")));
            const string Name = "Sec-WebSocket-Accept:";
            if (!Array.Exists(lines, line => line.StartsWith(Name, StringComparison.OrdinalIgnoreCase) && line.Substring(Name.Length).Trim() == accept))
            {
                throw new IOException("The server's Sec-WebSocket-Accept is wrong.");
            }
        }

        private bool ReadHeader()
        {
            int first = ReadByte(), second = ReadByte(), opcode = first & 0x0F;
            long length = second < 126 ? second : 0;
            if ((first & 0x70) != 0 || second > 127) throw new IOException("A WebSocket frame is masked or has a reserved bit.");
            for (int more = second == 126 ? 2 : second == 127 ? 8 : 0; more > 0; more--) length = length << 8 | (long)ReadByte();
            if (length >= 0 && (opcode == Binary || opcode == Continuation))
            {
                unread = length;
                return true;
            }
            if (opcode < Close || opcode > Pong || length < 0 || length > MaxControlBytes) throw new IOException("A WebSocket frame is neither binary nor control.");
            for (int i = 0; i < length; i++) control[i] = ReadByte();
            if (opcode == Ping) WriteFrame(Pong, control, 0, (int)length);
            return opcode != Close;
        }

        private byte ReadByte()
        {
            if (position == filled) Fill();
            return input[position++];
        }

        private void Fill()
        {
            (position, filled) = (0, stream.Read(input, 0, input.Length));
            if (filled == 0) throw new EndOfStreamException("The WebSocket ended without closing.");
        }

        private void WriteFrame(int opcode, byte[] bytes, int from, int count)
        {
            lock (output)
            {
                int at = 0;
                output[at++] = (byte)(0x80 | opcode);
                output[at++] = (byte)(0x80 | Math.Min(count, 126));
                if (count >= 126) (output[at++], output[at++]) = ((byte)(count >> 8), (byte)(count & 0xFF));
                if (mask == 0) random.GetBytes(masks);
                Buffer.BlockCopy(masks, mask, output, at, 4);
                at += 4;
                for (int i = 0; i < count; i++) output[at + i] = (byte)(bytes[from + i] ^ masks[mask + (i & 3)]);
                mask = (mask + 4) % masks.Length;
                stream.Write(output, 0, at + count);
            }
        }
    }
}
