package bulk

import (
	"bytes"
	"time"

	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// An Incoming is a transfer that this end receives.
type Incoming struct {
	ID          wire.ID
	Description []byte
	Size        uint64 // as offered
	// Changed, if set, is called whenever the transfer has moved on or failed.
	Changed func()

	number, maxSize       uint64
	read, received, limit uint64 // limit is as the sender was last told
	unread                bytes.Buffer
	arrived               time.Duration

	accepted, ackDue, cancelled bool

	end  *syspb.BulkEnd
	err  *wire.Error
	done *syspb.BulkDone // waits to be queued
}

func (x *Exchange) takeOffer(offer *syspb.BulkOffer) (*Incoming, *wire.Error) {
	if len(x.receiving) == MaxOpen || offer.Transfer <= x.lastOffered || max(offer.Transfer, offer.Size) > maxNumber {
		return nil, errAbuse
	}
	x.lastOffered = offer.Transfer
	in := &Incoming{ID: wire.ID(offer.Id), Description: offer.Body, Size: offer.Size, number: offer.Transfer, maxSize: x.MaxSize}
	in.checkSize(in.Size)
	x.receiving = append(x.receiving, in)
	return in, nil
}

// Accept asks for the bytes from offset on. It must come before Read.
func (in *Incoming) Accept(offset uint64) {
	in.checkSize(offset)
	in.accepted, in.ackDue, in.read, in.received = true, true, offset, offset
}

// Read moves what has come into b. Once all has, it returns the sender's end,
// whose checksum the caller compares.
func (in *Incoming) Read(b []byte) (int, *syspb.BulkEnd) {
	if in.end != nil && in.read == in.end.Size {
		return 0, in.end
	}
	n, _ := in.unread.Read(b) // its only error is that of being empty
	in.read += uint64(n)
	in.ackDue = in.ackDue || in.read+Window-in.limit >= limitStep
	return n, nil
}

// AckDue reports whether AppendOutput has something to say of this transfer.
func (in *Incoming) AckDue() bool { return in.ackDue && in.err == nil && in.done == nil }

// Err returns why the transfer has failed, or nil.
func (in *Incoming) Err() *wire.Error { return in.err }

// Fail makes err the transfer's error, unless it has one.
func (in *Incoming) Fail(err *wire.Error) {
	if in.err == nil {
		in.err, in.unread = err, bytes.Buffer{}
		in.changed()
	}
}

// Finish makes result, which may be nil, the answer to the offer.
func (in *Incoming) Finish(result *wire.Error) {
	in.done = &syspb.BulkDone{Transfer: in.number}
	if result != nil {
		in.done.Error = link.ErrorToWire(result)
	}
}

func (in *Incoming) changed() {
	if in.Changed != nil {
		in.Changed()
	}
}

func (in *Incoming) nextAck() ack {
	in.ackDue, in.limit = false, in.read+Window
	return ack{in.number, in.received, in.limit, in.arrived}
}

// checkSize fails the transfer if it cannot have that many bytes.
func (in *Incoming) checkSize(size uint64) {
	switch {
	case in.Size != 0 && size > in.Size, in.end != nil && size > in.end.Size:
		in.Fail(wire.ErrTransferCorrupt.With("cause", "length"))
	case in.maxSize != 0 && size > in.maxSize:
		in.Fail(wire.ErrTooLarge.With("limit", in.maxSize))
	}
}

func (in *Incoming) takeEnd(end *syspb.BulkEnd) {
	in.end = end
	if end.Size < in.Size {
		in.Fail(wire.ErrTransferCorrupt.With("cause", "length"))
	}
	in.checkSize(max(end.Size, in.received))
	in.changed()
}

func (x *Exchange) incoming(number uint64) *Incoming {
	for _, in := range x.receiving {
		if in.number == number {
			return in
		}
	}
	return nil
}

func (x *Exchange) closeIncoming(in *Incoming) {
	// The sender may have used its limit, and sent an end and a cancel.
	const messages = 2 * shortChunk
	x.late = min(x.late+max(in.limit, in.received)-in.received+messages, MaxOpen*(Window+messages))
	x.receiving = remove(x.receiving, in)
}

func (x *Exchange) takeChunk(body []byte, now time.Duration) *wire.Error {
	var c chunk
	if !c.parse(body) {
		return errData
	}
	in := x.incoming(c.transfer)
	switch {
	case in == nil:
		return x.ignore(len(c.bytes), now)
	case c.offset != in.received || c.offset+uint64(len(c.bytes)) > in.limit:
		return errData
	}
	in.received += uint64(len(c.bytes))
	in.arrived, in.ackDue = now, true
	if in.checkSize(in.received); in.err == nil {
		in.unread.Write(c.bytes)
		in.changed()
	}
	if len(c.bytes) < shortChunk {
		return x.charge(now)
	}
	return nil
}
