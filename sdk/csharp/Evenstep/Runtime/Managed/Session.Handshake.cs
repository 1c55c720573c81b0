#nullable enable
using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Security.Cryptography;
using System.Text;
using Evenstep.Proto;
using Evenstep.Wire;

namespace Evenstep.Managed
{
    internal sealed partial class Session
    {
        private const uint ProtocolVersion = 1, MaxStatedBytes = 1 << 30;

        private readonly FrameWriter greeting = new FrameWriter();
        private FrameReader frames = new FrameReader();
        private Sys.HelloRsp? hello;
        /// <summary>Null while there is no session on the server to resume.</summary>
        private Sys.LoginRsp? identity;
        private ulong epoch, attempt;
        private string? token;
        /// <summary>An answer that came between connections, as after a prompt that paused the app.</summary>
        private string? earlyToken;
        /// <summary>The answer that the handshake waits for.</summary>
        private uint awaited;
        private long helloLeftAt;
        private bool wantsToken;

        public bool Established { get; private set; }

        /// <summary>Whether what <see cref="Receive"/> threw ends the session, and not only the connection.</summary>
        public bool Refused { get; private set; }

        public static byte[] Proof(byte[] secret, Sys.ResumeReq request)
        {
            var text = new ByteBuffer();
            text.Write(Encoding.ASCII.GetBytes("evenstep resume"));
            text.Write(request.SessionId.Span);
            foreach (ulong number in new[] { request.Attempt, request.Epoch, request.Received }) BinaryPrimitives.WriteUInt64LittleEndian(text.Append(8), number);
            using var hmac = new HMACSHA256(secret);
            return hmac.ComputeHash(text.Span.ToArray());
        }

        public void Dialling(long now) => Pulse = new Pulse(settings.ServerClock, now + settings.ConnectTimeout);

        public void Opened(long now)
        {
            Pulse.Deadline = now + settings.ConnectTimeout;
            (frames, hello, awaited, helloLeftAt) = (new FrameReader(), null, 0, now);
            var request = new Sys.HelloReq { Version = ProtocolVersion };
            if (settings.Compression != BodyCompression.None) request.Features.Add(CodecName);
            greeting.Write(Ids.HelloReq, request);
            if (identity != null) Resume(identity);
            else if (token != null) LogIn(token);
            else AskForToken();
        }

        /// <summary>Reports whether the connection was waiting for a token. Null sends nothing.</summary>
        public bool GiveToken(string? answer)
        {
            if (!wantsToken && identity == null) earlyToken = answer;
            if (!wantsToken) return false;
            wantsToken = false;
            if (answer != null) LogIn(answer);
            return true;
        }

        /// <summary>Appends what waits, if that is wanted, and then the reason for closing.</summary>
        public void Goodbye(FrameWriter output, EvenstepException reason, bool final, bool flush, long now)
        {
            if (flush) Write(output, now, last: true);
            output.Write(Ids.Close, new Sys.Close { Reason = reason.ToWire(), Final = final });
        }

        public void Disconnected()
        {
            Established = wantsToken = false;
            greeting.Bytes.Clear();
            settles.Clear();
            latest.Disconnected();
        }

        private string CodecName => settings.Compression == BodyCompression.Lz4 ? "lz4" : "zlib";

        private void AskForToken()
        {
            wantsToken = true;
            if (earlyToken == null) Mailbox.Tell(events => events.TokenWanted());
            else GiveToken(earlyToken);
            earlyToken = null;
        }

        private void LogIn(string with)
        {
            awaited = Ids.LoginRsp;
            greeting.Write(Ids.LoginReq, new Sys.LoginReq { Token = with, Instance = settings.Instance, Again = MaxMessageBytes > 0, SchemaVersion = settings.Version });
        }

        private void Resume(Sys.LoginRsp login)
        {
            var request = new Sys.ResumeReq { SessionId = login.SessionId, Attempt = ++attempt, Epoch = epoch, Received = inbox.Received };
            request.Proof = Proof(login.Secret.ToArray(), request);
            awaited = Ids.ResumeRsp;
            greeting.Write(Ids.ResumeReq, request);
        }

        private void Dismissed(ReadOnlySpan<byte> body)
        {
            var close = Parse(new Sys.Close(), body);
            Refused = close.Final;
            throw close.Reason == null ? Errors.Disconnected.New() : EvenstepException.From(close.Reason);
        }

        private void ShakeHands(in Packet packet, ReadOnlySpan<byte> body, long now)
        {
            if (packet.Id != (hello == null ? Ids.HelloRsp : awaited) || packet.Id == 0) throw Errors.Protocol.With("cause", "handshake");
            if (packet.Error) ResumeRefused(EvenstepException.Parse(body));
            else if (hello == null) Greeted(Parse(new Sys.HelloRsp(), body), now);
            else if (identity == null) LoggedIn(hello, Parse(new Sys.LoginRsp(), body), now);
            else
            {
                var answer = Parse(new Sys.ResumeRsp(), body);
                bool resync = answer.Epoch != epoch;
                if (!resync) outbox.Rewind(answer.Received);
                epoch = answer.Epoch;
                Establish(hello, identity, resync ? answer.Seats : null, now);
            }
        }

        private void Greeted(Sys.HelloRsp answer, long now)
        {
            Refused = answer.Version != ProtocolVersion;
            if (Refused) throw Errors.Version.New();
            if (answer.HeartbeatIntervalMs == 0 || answer.HeartbeatTimeoutMs == 0 || answer.MaxMessageBytes == 0) throw Errors.Protocol.With("cause", "hello");
            hello = answer;
            settings.ServerClock.Sample(now, answer.TimeUs, helloLeftAt, 0);
        }

        private void ResumeRefused(EvenstepException reason)
        {
            if (identity == null || hello == null || !reason.Is(Errors.NoSession)) throw reason;
            // The resync waits for the login, so that the game hears of it when it can act on it.
            (identity, awaited) = (null, 0);
            if (token != null) LogIn(token);
            else AskForToken();
        }

        private void LoggedIn(Sys.HelloRsp terms, Sys.LoginRsp answer, long now)
        {
            (identity, epoch, attempt, earlyToken) = (answer, 0, 0, null);
            (latest, filter) = (new LatestSender(settings.Drops), new LatestFilter());
            Codec = !terms.Features.Contains(CodecName) ? 0 : settings.Compression == BodyCompression.Lz4 ? Bodies.Lz4Flag : Bodies.ZlibFlag;
            // A seat of the new session may have the number of an old one.
            settings.Drops[(int)DropReason.Stale] += Mailbox.Realtime.Count;
            Mailbox.Realtime.Clear();
            if (answer.Credential != "")
            {
                token = answer.Credential;
                Mailbox.Tell(events => events.Credential(answer.Credential));
            }
            Establish(terms, answer, answer.Seats, now);
        }

        /// <summary><paramref name="listed"/> is not null when numbering starts afresh.</summary>
        private void Establish(Sys.HelloRsp terms, Sys.LoginRsp login, List<Sys.Seat>? listed, long now)
        {
            if (listed != null)
            {
                inbox = new Inbox();
                outbox.Reset();
                Uploads.Interrupt();
                Downloads.Interrupt();
                foreach (ulong seat in new List<ulong>(seats))
                {
                    if (!listed.Exists(held => held.Number == seat)) ForgetSeat(seat);
                }
                foreach (Sys.Seat held in listed) seats.Add(held.Number);
            }
            MaxMessageBytes = (int)Math.Min(terms.MaxMessageBytes, MaxStatedBytes);
            outbox.MaxQueuedBytes = Math.Min(terms.MaxQueuedBytes, MaxStatedBytes);
            frames.Allow(MaxMessageBytes);
            inbox.RepeatAck();
            Uploads.Connected(now);
            Downloads.Connected(now);
            Pulse.Start(terms, now);
            Established = true;
            Mailbox.Tell(events => events.Established(login.UserId, login.SchemaVersion, listed));
        }
    }
}
