package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/evenstep/evenstep/internal/bulk/porter"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

type downloadHandler struct {
	run func(description []byte, in wire.Incoming) error
}

// OnBulk makes fn the handler of the downloads that a notify of class wire.Bulk
// describes, in place of any earlier one, until cancel is called. It panics for
// any other type.
//
// Each download runs on a goroutine of its own, beside the client's callbacks.
// A *wire.Error from fn goes to the server's Transfer as it is. Any other error,
// or a panic, goes as wire.ErrInternal, and with its text to Config.OnRefused.
// If fn succeeds without reading to the end, the rest is read and checked for it.
func OnBulk[Msg any, PMsg wire.Pointer[Msg]](c *Client, fn func(msg PMsg, in wire.Incoming) error) (cancel func()) {
	typ := PMsg(new(Msg)).WireType()
	if err := porter.Check(typ); err != nil {
		panic(fmt.Errorf("client: %w", err))
	}
	h := &downloadHandler{func(description []byte, in wire.Incoming) error {
		if typ.Direction == wire.ToServer {
			return wire.ErrWrongDirection
		}
		msg := PMsg(new(Msg))
		if wire.CodecOf(msg).Decode(description, msg) != nil {
			return wire.ErrBadBody
		}
		return fn(msg, in)
	}}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.downloads == nil {
		c.downloads = make(map[wire.ID]*downloadHandler)
	}
	c.downloads[typ.ID] = h
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.downloads[typ.ID] == h {
			delete(c.downloads, typ.ID)
		}
	}
}

// Transfer streams r to the server, described by msg, a notify of class
// wire.Bulk. It blocks, through reconnects, until the server has checked the
// bytes and its handler has returned, and returns that handler's error. It
// reads r on the caller's goroutine. A fifth transfer at once waits its turn.
//
// An error that matches wire.ErrOutcomeUnknown means that the handler may have
// succeeded. docs/bulk.md lists the others.
func (c *Client) Transfer(ctx context.Context, msg wire.Message, r io.Reader, options wire.TransferOptions) error {
	if err := checkDirection(msg.WireType()); err != nil {
		return err
	}
	c.mu.Lock()
	if err := c.sendable(nil); err != nil {
		c.mu.Unlock()
		return err
	}
	p := c.transferState()
	c.mu.Unlock()
	_, err := p.Send(ctx, msg, r, options)
	return err
}

// transferState needs mu, as does receiveTransferMessage.
func (c *Client) transferState() *porter.Porter {
	if c.porter == nil {
		c.porter = porter.New((*transferHost)(c), &c.mu, &c.link, 0)
		c.porter.Admit()
	}
	return c.porter
}

func (c *Client) receiveTransferMessage(m frame.Message) {
	if err := c.transferState().ReceiveMessage(&m, c.now()); err != nil {
		c.reportRefusal(m.ID, err)
	}
}

// A transferHost is the client as its porter sees it.
type transferHost Client

// Now implements porter.Host.
func (h *transferHost) Now() time.Duration { return (*Client)(h).now() }

// Connected implements porter.Host.
func (h *transferHost) Connected() bool { return h.conn != nil && h.conn.attachedAt != 0 }

// Wake implements porter.Host.
func (h *transferHost) Wake() {
	if h.Connected() {
		h.conn.sock.Wake()
	}
}

// Handled implements porter.Host.
func (h *transferHost) Handled(*wire.Error, uint64) {}

// Handle implements porter.Host.
func (h *transferHost) Handle(ctx context.Context, id wire.ID, description []byte, in wire.Incoming) (refusal *wire.Error) {
	c := (*Client)(h)
	c.mu.Lock()
	handler := c.downloads[id]
	c.mu.Unlock()
	if handler == nil {
		return wire.ErrUnknownMessage.With("id", id)
	}
	fail := func(cause any) *wire.Error {
		c.reportRefusal(id, wire.ErrInternal.With("cause", cause))
		return wire.ErrInternal
	}
	defer func() {
		if v := recover(); v != nil {
			refusal = fail(v)
		}
	}()
	err := handler.run(description, in)
	switch reason, _ := errors.AsType[*wire.Error](err); {
	case err == nil || reason != nil:
		return reason
	case ctx.Err() != nil:
		return wire.ErrTransferCancelled // the porter knows the real reason
	}
	return fail(err)
}
