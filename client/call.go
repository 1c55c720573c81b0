package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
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
	done := make(chan reply, 1)
	call, err := c.send(req, wire.Request, seat, done)
	if err != nil {
		return none, err
	}
	select {
	case r := <-done:
		if r.err != nil {
			return none, r.err
		}
		rsp := req.NewResponse()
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

// Send queues a notify. It never blocks, and works while the client is
// resuming. It fails with wire.ErrQueueFull, wire.ErrTooLarge, or
// wire.ErrNoSession before the login and after the end.
func (c *Client) Send(msg wire.Message) error {
	_, err := c.send(msg, wire.Notify, nil, nil)
	return err
}

func (c *Client) send(msg wire.Message, kind wire.Kind, seat *Seat, done chan reply) (call uint64, err error) {
	typ := msg.WireType()
	if typ.ID.Kind() != kind || typ.ID.Module() == 0 {
		return 0, fmt.Errorf("client: %s (%v) cannot be sent this way; Call takes a request, and Send a notify", typ.Name, typ.ID)
	}
	buf := bufpool.Get()
	defer buf.Release()
	if buf.B, err = wire.CodecOf(msg).Encode(buf.B, msg); err != nil {
		return 0, fmt.Errorf("client: encoding %s: %w", typ.Name, err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.state != Connected && c.state != Resuming:
		return 0, errors.Join(wire.ErrNoSession, c.reason)
	case seat != nil && !seat.held():
		return 0, wire.ErrNoSeat
	}
	m := frame.Message{ID: typ.ID, Body: buf.B}
	if seat != nil {
		m.Seat = seat.info.Number
	}
	if done != nil {
		c.lastCall++
		m.Call = c.lastCall
	}
	if err := c.link.Queue(&m); err != nil {
		return 0, err
	}
	if done != nil {
		c.calls[m.Call] = done
	}
	c.stats.Sent++
	c.wakeWriter()
	return m.Call, nil
}

// failCalls ends the calls in flight. The caller holds mu.
func (c *Client) failCalls(cause error) {
	err := error(wire.ErrOutcomeUnknown)
	if cause != nil {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	for _, done := range c.calls {
		done <- reply{err: err}
	}
	clear(c.calls)
}
