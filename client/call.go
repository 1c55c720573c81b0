package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

// defaultCallTimeout applies to a call whose context has no deadline.
const defaultCallTimeout = 30 * time.Second

// A Target is where a message goes: a *Client for the server's own handlers, or
// a *Seat for its room's.
type Target interface {
	target() (*Client, *Seat)
}

func (c *Client) target() (*Client, *Seat) { return c, nil }

type reply struct {
	body []byte
	err  error
}

// Call sends a request and waits for its response, through reconnects, until
// ctx ends or, if that has no deadline, for 30 seconds.
//
// A refusal by the server is a *wire.Error. An error that matches
// wire.ErrOutcomeUnknown means that the request may have run: the wait ended,
// or a resync or the end of the session came first. After any other error of
// the client's own, it was not sent.
//
// An idempotent request is tried up to five times, with growing pauses, while
// it fails with a system error.
func Call[Rsp wire.Message](ctx context.Context, to Target, req wire.Call[Rsp]) (Rsp, error) {
	var none Rsp
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultCallTimeout)
		defer cancel()
	}
	c, seat := to.target()
	var unknown error
	for tries := 1; ; tries++ {
		rsp, err := callOnce(ctx, c, seat, req)
		if err == nil {
			return rsp, nil
		}
		if !req.WireType().Idempotent || !c.awaitRetry(ctx, err, tries) {
			if unknown != nil && !errors.Is(err, wire.ErrOutcomeUnknown) {
				err = errors.Join(err, unknown) // an earlier try may have run
			}
			return none, err
		}
		if errors.Is(err, wire.ErrOutcomeUnknown) {
			unknown = err
		}
	}
}

func callOnce[Rsp wire.Message](ctx context.Context, c *Client, seat *Seat, req wire.Call[Rsp]) (Rsp, error) {
	var none Rsp
	rsp, done := req.NewResponse(), make(chan reply, 1)
	call, err := c.send(req, seat, &pendingCall{done, req.WireType().Sealed || rsp.WireType().Sealed})
	tap.Queued(ctx) // also if refused, or a game's thread would wait out the retries
	if err != nil {
		return none, err
	}
	select {
	case r := <-done:
		if r.err != nil {
			if reason, ok := errors.AsType[*wire.Error](r.err); ok && ctx.Value(quietKey{}) == nil {
				c.show(reason)
			}
			return none, r.err
		}
		if err := wire.CodecOf(rsp).Decode(r.body, rsp); err != nil {
			return none, fmt.Errorf("%w: decoding %s: %w", wire.ErrOutcomeUnknown, rsp.WireType().Name, err)
		}
		return rsp, nil
	case <-ctx.Done():
		c.mu.Lock()
		delete(c.calls, call)
		c.mu.Unlock()
		return none, fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown, ctx.Err())
	}
}

// Send queues a notify, by its class. It never blocks, and works while the
// client is resuming. It fails with wire.ErrQueueFull, wire.ErrTooLarge,
// wire.ErrSealingRequired, wire.ErrTooManyKeys, or wire.ErrNoSession before the
// login and after the end.
func (c *Client) Send(msg wire.Message) error {
	_, err := c.send(msg, nil, nil)
	return err
}

// A pendingCall waits for its response.
type pendingCall struct {
	done   chan reply
	sealed bool
}

func checkType(typ *wire.Type, kind wire.Kind) error {
	if typ.ID.Kind() != kind || typ.ID.Module() == 0 || typ.Class == wire.Bulk {
		return fmt.Errorf("client: %s (%v) cannot be sent this way; Call takes a request, Send a notify, and Transfer a bulk one", typ.Name, typ.ID)
	}
	if err := checkDirection(typ); err != nil {
		return err
	}
	return payload.Check(typ)
}

func checkDirection(typ *wire.Type) error {
	if typ.Direction == wire.ToClient {
		return fmt.Errorf("client: only servers send %s: %w", typ.Name, wire.ErrWrongDirection)
	}
	return nil
}

// send queues a request if pending is set, and otherwise a notify.
func (c *Client) send(msg wire.Message, seat *Seat, pending *pendingCall) (call uint64, _ error) {
	typ, kind := msg.WireType(), wire.Notify
	if pending != nil {
		kind = wire.Request
	}
	if err := checkType(typ, kind); err != nil {
		return 0, err
	}
	c.mu.Lock()
	err, codec, maxMessage := c.sendable(seat), c.codec, c.limits.MaxMessage
	c.mu.Unlock()
	if err != nil {
		return 0, err
	}
	// The game's codec and the compressor run without the lock.
	buf := bufpool.Get()
	defer buf.Release()
	var m frame.Message
	if err := payload.Encode(&m, buf, msg, maxMessage); err != nil {
		return 0, err
	}
	m.Sealed = m.Sealed || pending != nil && pending.sealed
	plain := m.Body
	payload.Compress(&m, buf, typ.Compression, codec)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.sendable(seat); err != nil {
		return 0, err
	}
	if codec != c.codec { // a new login came in between
		m.Body, m.Codec = plain, 0
	}
	if seat != nil {
		m.Seat = seat.info.Number
	}
	if pending != nil {
		c.lastCall++
		m.Call = c.lastCall
	}
	if err := c.queue(&m); err != nil {
		return 0, err
	}
	if pending != nil {
		c.calls[m.Call] = *pending
	}
	c.stats.Sent++
	return m.Call, nil
}

// sendable needs mu, as does queue.
func (c *Client) sendable(seat *Seat) error {
	switch {
	case c.state != Connected && c.state != Resuming:
		return errors.Join(wire.ErrNoSession, c.reason)
	case seat != nil && !seat.held():
		return wire.ErrNoSeat
	}
	return nil
}

func (c *Client) queue(m *frame.Message) *wire.Error {
	if m.Numbered() {
		defer c.wakeWriter()
		return c.link.Queue(m)
	}
	c.courier.Call()
	return c.link.QueueLatest(m, c.now())
}

// failCalls ends the calls in flight. The caller holds mu.
func (c *Client) failCalls(cause error) {
	err := error(wire.ErrOutcomeUnknown)
	if cause != nil {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	for _, pending := range c.calls {
		pending.done <- reply{err: err}
	}
	clear(c.calls)
}
