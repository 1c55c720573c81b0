#nullable enable
using System;
using System.Collections.Generic;

namespace Evenstep
{
    /// <summary>
    /// A session in bytes: the seam between <see cref="Client"/> and the managed or the native transport.
    /// Only the game's thread calls it, also from inside an event. Every span is borrowed for the call.
    /// </summary>
    internal interface IBackend : IDisposable
    {
        /// <summary>The server's clock in microseconds since the Unix epoch, or 0 until it is known.</summary>
        long ServerMicros { get; }

        Quality Quality { get; }

        long Dropped(DropReason reason);

        /// <summary>Starts a session. With a null token, each login that needs one raises <c>TokenWanted</c>.</summary>
        void Connect(string? token);

        /// <summary>Answers <c>TokenWanted</c>. Null fails that attempt.</summary>
        void GiveToken(string? token);

        /// <summary>Ends the session and its transfers. No event of it follows.</summary>
        void Close(bool logOut);

        /// <summary>True closes the connection and keeps the session; false resumes at once.</summary>
        void SetPaused(bool paused);

        void Wake();

        /// <summary>Queues a notify, or a request if <paramref name="call"/> is not 0, or throws <see cref="EvenstepException"/>.</summary>
        void Send(MessageInfo info, ulong seat, ulong call, ulong key, ReadOnlySpan<byte> body);

        /// <summary>Says that nobody waits for a call's answer any more.</summary>
        void Abandon(ulong call);

        /// <summary>Raises the events that have come, without waiting for any.</summary>
        void Poll(IBackendEvents events);

        /// <summary>Starts an upload, or throws. A size of 0 is unknown.</summary>
        IUpload Upload(MessageInfo info, ReadOnlySpan<byte> description, long size);
    }

    /// <summary>What a backend raises inside its <c>Poll</c>. None of these throws.</summary>
    internal interface IBackendEvents
    {
        void TokenWanted();

        /// <summary>The server issued a token for later logins.</summary>
        void Credential(string credential);

        /// <summary><paramref name="seats"/> is null at a plain resume, and lists those held at a login or a resync.</summary>
        void Established(string userId, uint serverVersion, IReadOnlyList<Sys.Seat>? seats);

        /// <summary>A connection or an attempt failed, and another follows.</summary>
        void Retrying(EvenstepException reason, TimeSpan delay);

        void Ended(EvenstepException reason);

        void Joined(Sys.Seat seat);

        void Left(ulong seat, EvenstepException reason);

        void Response(ulong call, ReadOnlySpan<byte> body);

        void CallFailed(ulong call, EvenstepException error);

        /// <summary>A notify, or a view's update as on the wire: a whole view is a 0 byte and then its body.</summary>
        void Push(uint id, ulong seat, ReadOnlySpan<byte> body, bool isSealed);

        /// <summary>A push came whose body cannot be had.</summary>
        void Unreadable(uint id, ulong seat, EvenstepException reason);

        /// <summary>The server refused a notify.</summary>
        void Refused(uint id, ulong seat, EvenstepException error);

        void Offered(uint id, ReadOnlySpan<byte> description, long size, IDownload download);
    }

    /// <summary>The sending end of a transfer. Nothing blocks.</summary>
    internal interface IUpload
    {
        /// <summary>How many bytes <see cref="Write"/> takes now.</summary>
        int Room { get; }

        /// <summary>How many bytes the receiver has.</summary>
        long Received { get; }

        /// <summary>Takes the next bytes of the source, which is read from its start even if the receiver has a prefix.</summary>
        void Write(ReadOnlySpan<byte> bytes);

        void End();

        void Cancel();

        /// <summary>Whether the transfer is over, and with what error if any.</summary>
        bool Done(out EvenstepException? error);
    }

    /// <summary>The receiving end of a transfer. Nothing blocks.</summary>
    internal interface IDownload
    {
        /// <summary>Takes the next bytes of what the game has already, before the first <see cref="Read"/>.</summary>
        void Prefix(ReadOnlySpan<byte> bytes);

        /// <summary>
        /// Returns how many bytes it copied, 0 if none wait, or -1 once the checksum has matched, or throws
        /// <see cref="EvenstepException"/>. The first call accepts the offer.
        /// </summary>
        int Read(Span<byte> into);

        /// <summary>Gives the sender its result. Called once for every offer.</summary>
        void Finish(EvenstepException? error);
    }
}
