package porter

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/bulk"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/wire"
)

const (
	readBytes = 32 << 10
	// offerOverhead is more than an offer adds to its description.
	offerOverhead = 64
	maxSize       = 1<<53 - 1
)

// Check returns an error unless typ can describe a transfer.
func Check(typ *wire.Type) error {
	switch {
	case typ.Class != wire.Bulk || typ.ID.Kind() != wire.Notify || frame.Core(typ.ID):
		return fmt.Errorf("%s (%v) cannot describe a transfer; that takes a game's notify of class Bulk", typ.Name, typ.ID)
	case typ.Sealed:
		return fmt.Errorf("%s (%v) is Sealed, but the bytes of a transfer never are; use TLS", typ.Name, typ.ID)
	}
	return payload.Check(typ)
}

// A sender is the state of one call of Send.
type sender struct {
	waiter
	options  wire.TransferOptions
	out      *bulk.Outgoing
	start    uint64 // where the receiver's prefix ends
	reported uint64
}

// Send carries r to the peer, and returns its answer and how many bytes
// crossed. The caller does not hold the lock.
func (p *Porter) Send(ctx context.Context, msg wire.Message, r io.Reader, options wire.TransferOptions) (uint64, error) {
	if err := Check(msg.WireType()); err != nil {
		return 0, err
	}
	if options.Size < 0 || options.Size > maxSize {
		return 0, fmt.Errorf("TransferOptions.Size is %d; give the reader's length, or 0 if it is not known", options.Size)
	}
	var limit int
	p.locked(func() { limit = p.link.Limits.MaxMessage - offerOverhead })
	var description frame.Message
	if err := payload.Encode(&description, new(bufpool.Buffer), msg, limit); err != nil {
		return 0, err
	}
	s := &sender{waiter: newWaiter(p), options: options}
	defer s.stall.Stop()
	if err := s.offer(ctx, &description); err != nil {
		return 0, err
	}
	reason := wire.ErrTransferCancelled
	// Deferred, because the reader or the callback may panic.
	defer p.locked(func() {
		s.out.Cancel(reason)
		p.flush()
	})
	err := s.carry(ctx, r)
	for _, named := range []*wire.Error{wire.ErrTransferCorrupt, wire.ErrTransferStalled} {
		if errors.Is(err, named) {
			reason = named
		}
	}
	return s.reported - s.start, s.explain(err)
}

func (s *sender) offer(ctx context.Context, description *frame.Message) error {
	p := s.porter
	p.lock.Lock()
	defer p.lock.Unlock()
	for ctx.Err() == nil {
		if p.stopped != nil {
			return errors.Join(wire.ErrNoSession, p.stopped)
		}
		if s.out = p.exchange.Offer(description.ID, description.Body, uint64(s.options.Size), s.signal); s.out != nil {
			p.flush()
			return nil
		}
		if p.freed == nil {
			p.freed = make(chan struct{})
		}
		if !s.wait(ctx, p.freed) && p.exchange.Jammed() {
			return wire.ErrTransferStalled
		}
	}
	return ctx.Err()
}

func (s *sender) carry(ctx context.Context, r io.Reader) error {
	if err := s.await(ctx, s.out.Hungry); err != nil {
		return err
	}
	sum, buf, began := sha256.New(), make([]byte, readBytes), time.Now()
	var size uint64
	for more := true; more; {
		n, err := r.Read(buf)
		if more = err == nil; !more && err != io.EOF {
			return fmt.Errorf("reading the source of a transfer: %w", err)
		}
		sum.Write(buf[:n])
		skip := min(s.start-min(size, s.start), uint64(n))
		size += uint64(n)
		switch offered := uint64(s.options.Size); {
		case offered != 0 && size > offered, !more && size < max(offered, s.start):
			return wire.ErrTransferCorrupt.With("cause", "length")
		case size < s.start && time.Since(began) > stallTime:
			return wire.ErrTransferStalled // the peer must not have us hash for ever
		}
		s.porter.locked(func() {
			s.out.Write(buf[skip:n])
			s.porter.host.Wake()
		})
		if more {
			if err := s.await(ctx, s.out.Hungry); err != nil {
				return err
			}
		}
	}
	s.porter.locked(func() {
		s.out.End(size, sum.Sum(nil))
		s.porter.flush()
	})
	err := s.await(ctx, func() bool { return false })
	if err == nil {
		s.report(size) // the answer may have taken the place of the last ack
	}
	return err
}

// await reports progress until ready, which runs under the lock, or the end of
// the transfer, which is a success only after End.
func (s *sender) await(ctx context.Context, ready func() bool) error {
	for {
		received, over, err := s.step(ctx, ready)
		if s.report(received); over {
			return err
		}
	}
}

func (s *sender) step(ctx context.Context, ready func() bool) (received uint64, over bool, _ error) {
	s.porter.lock.Lock()
	defer s.porter.lock.Unlock()
	for {
		s.start, received = s.out.Start(), s.out.Received()
		switch result, closed := s.out.Result(); {
		case closed && result == nil:
			return received, true, nil
		case closed:
			return received, true, result
		case ctx.Err() != nil:
			return received, true, ctx.Err()
		case ready():
			return received, true, nil
		case received > s.reported:
			return received, false, nil
		case !s.wait(ctx, s.changed):
			return received, true, wire.ErrTransferStalled
		}
	}
}

func (s *sender) report(received uint64) {
	if received > s.reported {
		if s.reported = received; s.options.Progress != nil {
			s.options.Progress(int64(received))
		}
	}
}

// explain adds to err what else the caller needs to know.
func (s *sender) explain(err error) error {
	s.porter.lock.Lock()
	defer s.porter.lock.Unlock()
	result, closed := s.out.Result()
	if closed && result == nil {
		return nil // the answer came just as the wait ended
	}
	interrupted := err == wire.ErrTransferInterrupted
	if interrupted && s.porter.stopped != nil {
		err = fmt.Errorf("%w: %w", err, s.porter.stopped)
	}
	if s.out.Ended() && (interrupted || err != result) {
		err = fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown, err)
	}
	return err
}
