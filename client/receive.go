package client

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// maxBacklog is how many bytes may wait for callbacks before the client stops
// acknowledging. The server's own limit on its queue then bounds the rest.
const maxBacklog = 256 << 10

var (
	joinedID = (*syspb.RoomJoined)(nil).WireType().ID
	leftID   = (*syspb.RoomLeft)(nil).WireType().ID
)

type subscription struct {
	deliver   func(body []byte, from *Seat) error
	cancelled atomic.Bool
}

// On calls fn with each notify or view of one type, until cancel is called.
// from is the seat that it came through, or nil for a push to the session. The
// message belongs to fn.
//
// A call's response does not wait for callbacks, so Call may return before fn
// has seen a message that was sent ahead of the response.
func On[Msg any, PMsg wire.Pointer[Msg]](c *Client, fn func(msg PMsg, from *Seat)) (cancel func()) {
	id := PMsg(new(Msg)).WireType().ID
	sub := &subscription{deliver: func(body []byte, from *Seat) error {
		msg := PMsg(new(Msg))
		err := wire.CodecOf(msg).Decode(body, msg)
		if err == nil {
			fn(msg, from)
		}
		return err
	}}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The slices are never changed in place: deliveries on their way hold them.
	c.subs[id] = append(slices.Clip(c.subs[id]), sub)
	return func() {
		sub.cancelled.Store(true)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.subs[id] = slices.DeleteFunc(slices.Clone(c.subs[id]), func(s *subscription) bool { return s == sub })
	}
}

// A receiver takes the server's messages, on the reader and under the client's mu.
type receiver Client

// Deliver implements link.Sink.
func (r *receiver) Deliver(m frame.Message) {
	c := (*Client)(r)
	c.stats.Received++
	from := c.seats[m.Seat]
	switch {
	case m.ID.Kind() == wire.Response:
		c.finishCall(&m)
	case m.Error:
		c.reportRefusal(m.ID, link.ParseRefusal(m.Body))
	case m.ID == joinedID || m.ID == leftID:
		c.changeSeats(&m)
	case m.Seat != 0 && from == nil:
	case m.ID.Kind() == wire.Sync && from != nil:
		if encoded, ok := from.updateView(m.ID, m.Body); ok {
			c.publish(m.ID, encoded, from)
		}
	case len(c.subs[m.ID]) > 0:
		c.publish(m.ID, bytes.Clone(m.Body), from)
	}
}

func (c *Client) finishCall(m *frame.Message) {
	done := c.calls[m.Call]
	switch {
	case done == nil:
		return
	case m.Error:
		done <- reply{err: link.ParseRefusal(m.Body)}
	default:
		done <- reply{body: bytes.Clone(m.Body)}
	}
	delete(c.calls, m.Call)
}

func (c *Client) reportRefusal(id wire.ID, err *wire.Error) {
	if onRefused := c.config.OnRefused; onRefused != nil {
		c.later(func() { onRefused(id, err) })
	}
}

// A delivery is a message on its way to its subscribers.
type delivery struct {
	client *Client
	id     wire.ID
	subs   []*subscription
	body   []byte
	from   *Seat
}

func (d *delivery) size() int {
	const overhead = 96
	return len(d.body) + overhead
}

func (c *Client) publish(id wire.ID, body []byte, from *Seat) {
	if subs := c.subs[id]; len(subs) > 0 {
		d := &delivery{c, id, subs, body, from}
		c.backlog += d.size()
		c.callbacks.Post(d)
	}
}

func (d *delivery) Run() {
	for _, sub := range d.subs {
		if sub.cancelled.Load() {
			continue
		}
		if err := sub.deliver(d.body, d.from); err != nil {
			d.client.reportRefusal(d.id, wire.ErrBadBody.With("cause", err))
		}
	}
	d.client.delivered += d.size()
}

func (c *Client) afterCallbacks() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.backlog, c.delivered = c.backlog-c.delivered, 0
	c.acknowledge()
}

// acknowledge needs mu.
func (c *Client) acknowledge() {
	if c.backlog <= maxBacklog {
		c.link.Acknowledge()
	}
	c.wakeWriter()
}

// isBehind reports whether a new connection would only add to a full backlog.
func (c *Client) isBehind() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.backlog > maxBacklog
}
