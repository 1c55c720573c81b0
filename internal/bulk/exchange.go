// Package bulk is the bookkeeping of a session's transfers, in both directions:
// offers, flow control, resuming, and pacing by delay. docs/bulk.md is its
// specification.
//
// It is a state machine like package link, beside which it runs: it starts no
// goroutine, reads no clock and takes no lock. Package porter is its shell.
package bulk

import (
	"math"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

const (
	// MaxOpen bounds the transfers of one direction.
	MaxOpen = 4
	// Window bounds the bytes of a transfer that have left but are not yet read.
	Window = 512 << 10
	// Never is the time of what waits for the peer.
	Never = time.Duration(math.MaxInt64)

	// limitStep is how far a limit rises before that alone is worth an ack.
	limitStep = 64 << 10
	maxChunk  = frame.PieceSize
	// A chunk under shortChunk is charged to the receiver's budget, so only one
	// leaves in each shortGap.
	shortChunk = 256
	shortGap   = 20 * time.Millisecond
)

// idleRate bounds what costs us time and moves no transfer on.
var idleRate = ratelimit.NewRule(wire.Rate{PerSecond: 200, Burst: 2000})

var (
	errAbuse = wire.ErrAbuse.With("limit", "transfers")
	errData  = wire.ErrProtocol.With("cause", "transfer data")
	errAck   = wire.ErrProtocol.With("cause", "transfer ack")

	offerID  = (*syspb.BulkOffer)(nil).WireType().ID
	endID    = (*syspb.BulkEnd)(nil).WireType().ID
	cancelID = (*syspb.BulkCancel)(nil).WireType().ID
	doneID   = (*syspb.BulkDone)(nil).WireType().ID
)

// An Exchange is one end's transfers. Its zero value has none.
type Exchange struct {
	// MaxSize bounds an incoming transfer, unless it is 0.
	MaxSize uint64

	sending   []*Outgoing // the next to have a turn is first
	lastSent  uint64
	pacer     pacer
	nextShort time.Duration

	receiving   []*Incoming
	lastOffered uint64
	late        uint64 // bytes that may still come for transfers that have ended
	budget      ratelimit.Bucket
}

// Connect prepares for a new connection. What the old one held is lost.
func (x *Exchange) Connect() {
	x.pacer = pacer{}
	for _, out := range x.sending {
		out.live, out.flight = false, nil
		out.changed()
	}
	for _, in := range x.receiving {
		in.ackDue = in.accepted
		in.changed()
	}
}

// Interrupt fails every transfer without a word to the peer, which is going
// through the same resync or end.
func (x *Exchange) Interrupt() {
	for len(x.sending) > 0 {
		x.closeOutgoing(x.sending[0], wire.ErrTransferInterrupted)
	}
	for len(x.receiving) > 0 {
		x.receiving[0].Fail(wire.ErrTransferInterrupted)
		x.closeIncoming(x.receiving[0])
	}
	x.lastOffered = 0 // the peer may be a new session
}

// ReceiveMessage takes a numbered message. For an offer it returns the new
// transfer, which the caller must Finish. An error means abuse.
func (x *Exchange) ReceiveMessage(m *frame.Message, now time.Duration) (*Incoming, *wire.Error) {
	var (
		offer  syspb.BulkOffer
		end    syspb.BulkEnd
		cancel syspb.BulkCancel
		done   syspb.BulkDone
	)
	switch {
	case m.Error || m.Codec != 0:
	case m.ID == offerID && offer.UnmarshalVT(m.Body) == nil:
		return x.takeOffer(&offer)
	case m.ID == endID && end.UnmarshalVT(m.Body) == nil:
		if in := x.incoming(end.Transfer); in != nil && in.end == nil {
			in.takeEnd(&end)
			return nil, nil
		}
	case m.ID == cancelID && cancel.UnmarshalVT(m.Body) == nil:
		if in := x.incoming(cancel.Transfer); in != nil && !in.cancelled {
			in.cancelled = true
			in.Fail(known(cancel.Reason, wire.ErrTransferCancelled, wire.ErrTransferCorrupt, wire.ErrTransferStalled))
			return nil, nil
		}
	case m.ID == doneID && done.UnmarshalVT(m.Body) == nil:
		if out := x.outgoing(done.Transfer); out != nil {
			x.closeOutgoing(out, out.resultOf(&done))
			return nil, nil
		}
	}
	return nil, x.ignore(len(m.Body), now)
}

// known returns the one of ours that has e's code, or else the first. The key
// of one of our errors may become a label in the metrics, so the peer must not
// choose it.
func known(e *syspb.Error, ours ...*wire.Error) *wire.Error {
	for _, err := range ours {
		if e.GetCode() == uint32(err.Code) {
			return &wire.Error{Code: err.Code, Key: err.Key, Args: e.Args}
		}
	}
	return ours[0]
}

// ReceiveFrame takes a chunk or an ack. An error must close the connection.
func (x *Exchange) ReceiveFrame(m *frame.Message, now time.Duration) *wire.Error {
	if m.ID == ackID {
		return x.takeAck(m.Body, now)
	}
	return x.takeChunk(m.Body, now)
}

// ignore accounts for something of a transfer that is not open.
func (x *Exchange) ignore(size int, now time.Duration) *wire.Error {
	if cost := uint64(max(size, shortChunk)); cost <= x.late {
		x.late -= cost
		return nil
	}
	return x.charge(now)
}

func (x *Exchange) charge(now time.Duration) *wire.Error {
	if !x.budget.Allow(&idleRate, now) {
		return errAbuse
	}
	return nil
}

// QueueMessages hands over the numbered messages that are due. It reports
// false if the queue was full, and must then be called again later.
func (x *Exchange) QueueMessages(queue func(*frame.Message) *wire.Error) bool {
	for i := 0; i < len(x.receiving); {
		in := x.receiving[i]
		if in.done == nil {
			i++
			continue
		}
		switch queue(link.Encode(in.done)) {
		case nil:
			x.closeIncoming(in)
		case wire.ErrQueueFull:
			return false
		default: // the handler's error is too large
			in.done.Error = link.ErrorToWire(wire.ErrInternal)
		}
	}
	for i := 0; i < len(x.sending); {
		out := x.sending[i]
		if len(out.unqueued) == 0 {
			i++
			continue
		}
		switch err := queue(link.Encode(out.unqueued[0])); err {
		case nil:
			out.unqueued = out.unqueued[1:]
		case wire.ErrQueueFull:
			return false
		default: // the offer is too large
			x.closeOutgoing(out, err)
		}
	}
	return true
}

// AppendOutput appends the acks that are due and then, until dst is room bytes
// long, chunks. It returns when it has more, which may be now or Never.
func (x *Exchange) AppendOutput(dst []byte, room int, now time.Duration) ([]byte, time.Duration) {
	body := bufpool.Get()
	defer body.Release()
	for _, in := range x.receiving {
		if in.AckDue() {
			a := in.nextAck()
			body.B = a.appendBody(body.B[:0])
			dst = appendFrame(dst, ackID, body.B)
		}
	}
	for {
		out, size, at := x.nextTurn(now)
		if at > now || len(dst) >= room {
			return dst, at
		}
		if size < shortChunk {
			x.nextShort = now + shortGap
		}
		c := out.nextChunk(size, x.pacer.send(size, now))
		body.B = c.appendBody(body.B[:0])
		dst = appendFrame(dst, dataID, body.B)
		x.sending = append(remove(x.sending, out), out)
	}
}

// nextTurn returns the chunk that may leave first, and when.
func (x *Exchange) nextTurn(now time.Duration) (out *Outgoing, size int, at time.Duration) {
	at = Never
	for _, o := range x.sending {
		sendable := o.sendable()
		if sendable == 0 {
			continue
		}
		ready := max(x.pacer.ready(now), now)
		if sendable < shortChunk {
			ready = max(ready, x.nextShort)
		}
		if ready < at {
			out, size, at = o, min(sendable, x.pacer.chunkSize()), ready
		}
	}
	return out, size, at
}

func remove[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
