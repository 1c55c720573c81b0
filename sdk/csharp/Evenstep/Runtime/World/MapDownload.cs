#nullable enable
using System;
using System.Threading.Tasks;
using Evenstep.Proto;

namespace Evenstep.Worlds
{
    /// <summary>Fetches a packed map piece by piece, through outages, for as long as it is polled.</summary>
    internal sealed class MapDownload
    {
        private const double RetryMs = 200;

        private readonly Seat seat;
        private readonly long size;
        private readonly ByteBuffer packed = new ByteBuffer();
        private Task<Sys.WorldMapRsp>? call;
        private double retryAt;

        public MapDownload(Seat seat, uint size) => (this.seat, this.size) = (seat, Math.Min(size, GridMap.MaxPackedBytes));

        /// <summary>Returns the bytes once it has them all, or throws <see cref="EvenstepException"/>.</summary>
        public byte[]? Poll(double localMs)
        {
            if (call != null)
            {
                if (!call.IsCompleted) return null;
                var done = call;
                call = null;
                try
                {
                    var piece = done.GetAwaiter().GetResult().Piece;
                    packed.Write(piece.Span);
                    if (piece.IsEmpty || packed.Length >= size) return packed.Span.ToArray();
                }
                // After no_seat or unavailable the seat's end is on its way, and that ends the polling.
                catch (EvenstepException error) when (error.Is(Errors.RateLimited) || error.Is(Errors.OutcomeUnknown) || error.Is(Errors.NoSeat) || error.Is(Errors.Unavailable))
                {
                    retryAt = localMs + RetryMs;
                }
            }
            if (localMs < retryAt) return null;
            call = seat.Call(new Sys.WorldMapReq { Offset = (uint)packed.Length }, default, new CallOptions { Quiet = true });
            // Nobody else looks at the failure of a download that was abandoned.
            call.Then(done => done.Exception);
            return null;
        }
    }
}
