package bulk

import (
	"bytes"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// readAhead is how much of a source may wait to be sent.
const readAhead = 128 << 10

// An Outgoing is a transfer that this end sends.
//
//	| acknowledged | in flight | not yet sent |
//	           received       sent
//	               |<--------- kept --------->|
type Outgoing struct {
	number   uint64
	changed  func()
	unqueued []link.System

	start                 uint64
	received, sent, limit uint64
	kept                  bytes.Buffer
	flight                []flying // on this connection

	accepted  bool
	live      bool // an ack has come on this connection
	ended     bool
	cancelled bool
	closed    bool
	result    *wire.Error
}

// A flying is a chunk that awaits its ack.
type flying struct {
	end uint64
	departure
}

// Offer begins a transfer, or returns nil if MaxOpen are open. changed is
// called whenever it has moved on.
func (x *Exchange) Offer(id wire.ID, description []byte, size uint64, changed func()) *Outgoing {
	if len(x.sending) == MaxOpen {
		return nil
	}
	x.lastSent++
	offer := &syspb.BulkOffer{Transfer: x.lastSent, Id: uint32(id), Body: description, Size: size}
	out := &Outgoing{number: x.lastSent, changed: changed, unqueued: []link.System{offer}}
	x.sending = append(x.sending, out)
	return out
}

// Jammed reports whether only cancelled transfers keep Offer from working.
func (x *Exchange) Jammed() bool {
	return len(x.sending) == MaxOpen && !slices.ContainsFunc(x.sending, func(out *Outgoing) bool { return !out.cancelled })
}

// Start returns the offset of the first Write, once the transfer is Hungry.
func (out *Outgoing) Start() uint64 { return out.start }

// Received returns how many bytes the receiver has.
func (out *Outgoing) Received() uint64 { return out.received }

// Hungry reports whether it is time for a Write.
func (out *Outgoing) Hungry() bool { return out.accepted && out.unsent() < readAhead }

// Write takes a copy of the source's next bytes.
func (out *Outgoing) Write(b []byte) {
	if !out.closed {
		out.kept.Write(b)
	}
}

// End follows the last Write, with the size and checksum of the whole.
func (out *Outgoing) End(size uint64, sha256 []byte) {
	if !out.closed {
		out.ended = true
		out.unqueued = append(out.unqueued, &syspb.BulkEnd{Transfer: out.number, Size: size, Sha256: sha256})
	}
}

// Cancel gives up. The transfer stays open until the receiver has answered.
func (out *Outgoing) Cancel(reason *wire.Error) {
	if !out.closed && !out.cancelled {
		out.cancelled, out.kept = true, bytes.Buffer{}
		out.unqueued = append(out.unqueued, &syspb.BulkCancel{Transfer: out.number, Reason: link.ErrorToWire(reason)})
	}
}

// Result returns how the transfer ended, if it has.
func (out *Outgoing) Result() (_ *wire.Error, closed bool) { return out.result, out.closed }

// Ended reports whether the receiver may have been told the checksum, and so
// may succeed.
func (out *Outgoing) Ended() bool { return out.ended }

func (out *Outgoing) unsent() int { return out.kept.Len() - int(out.sent-out.received) }

func (out *Outgoing) sendable() int {
	if !out.live || out.cancelled {
		return 0
	}
	return min(out.unsent(), int(out.limit-out.sent))
}

func (out *Outgoing) nextChunk(size int, d departure) chunk {
	c := chunk{out.number, out.sent, out.kept.Bytes()[out.sent-out.received:][:size]}
	out.sent += uint64(size)
	out.flight = append(out.flight, flying{out.sent, d})
	if out.Hungry() && !out.ended {
		out.changed()
	}
	return c
}

func (out *Outgoing) resultOf(done *syspb.BulkDone) *wire.Error {
	switch {
	case done.Error == nil && !out.ended:
		return wire.ErrProtocol.With("cause", "a transfer succeeded before its end")
	case done.Error == nil:
		return nil
	case !wire.ID(done.Error.Code).Reserved():
		return link.ErrorFromWire(done.Error)
	}
	return known(done.Error, wire.ErrInternal, wire.ErrUnknownMessage, wire.ErrBadBody, wire.ErrTooLarge,
		wire.ErrSealingRequired, wire.ErrRateLimited, wire.ErrAuthFailed, wire.ErrServerFull, wire.ErrShutdown,
		wire.ErrNoRoom, wire.ErrNoSeat, wire.ErrTransferCorrupt, wire.ErrTransferCancelled,
		wire.ErrTooManyTransfers, wire.ErrTransferStalled, wire.ErrTransferInterrupted,
		wire.ErrInvalidField, wire.ErrWrongDirection, wire.ErrRetired, wire.ErrUploadRefused)
}

func (x *Exchange) outgoing(number uint64) *Outgoing {
	for _, out := range x.sending {
		if out.number == number {
			return out
		}
	}
	return nil
}

func (x *Exchange) closeOutgoing(out *Outgoing, result *wire.Error) {
	for _, f := range out.flight {
		x.pacer.forget(f.departure)
	}
	x.sending = remove(x.sending, out)
	out.closed, out.result, out.kept, out.flight = true, result, bytes.Buffer{}, nil
	out.changed()
}

func (x *Exchange) takeAck(body []byte, now time.Duration) *wire.Error {
	var a ack
	if !a.parse(body) {
		return errAck
	}
	out := x.outgoing(a.transfer)
	switch {
	case out == nil:
		return x.charge(now)
	case !out.accepted:
		out.accepted, out.start, out.received = true, a.received, a.received
	case a.received < out.received || a.received > out.sent || a.limit < out.limit:
		return errAck
	}
	useful := !out.live || a.limit-out.limit >= limitStep
	if !out.live {
		out.live, out.sent = true, a.received
	}
	for ; len(out.flight) > 0 && out.flight[0].end <= a.received; out.flight = out.flight[1:] {
		x.pacer.arrive(out.flight[0].departure, a.arrived, now)
		useful = true
	}
	out.kept.Next(int(a.received - out.received))
	out.received, out.limit = a.received, a.limit
	if !useful {
		return x.charge(now)
	}
	out.changed()
	return nil
}
