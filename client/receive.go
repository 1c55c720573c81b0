package client

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/bulk"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/payload"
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
	typ       *wire.Type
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
	typ := PMsg(new(Msg)).WireType()
	id := typ.ID
	sub := &subscription{typ: typ, deliver: func(body []byte, from *Seat) error {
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

// Admit implements link.Gate.
func (r *receiver) Admit(m frame.Message) drop.Reason {
	switch {
	case m.Seat != 0 && r.seats[m.Seat] == nil:
		return drop.NoSeat
	case r.backlog > maxBacklog && (!m.Keyed || r.waiting[latest.SlotOf(&m)] == nil):
		return drop.Backlog
	}
	return ""
}

// Deliver implements link.Sink.
func (r *receiver) Deliver(m frame.Message) {
	c := (*Client)(r)
	if bulk.IsMessage(m.ID) {
		c.receiveTransferMessage(m)
		return
	}
	c.stats.Received++
	inflated := bufpool.Get()
	defer inflated.Release()
	fault := payload.Inflate(&m, inflated, c.codec, c.limits.MaxMessage)
	from := c.seats[m.Seat]
	switch {
	case m.ID.Kind() == wire.Response:
		c.finishCall(&m, fault)
	case fault != nil:
		if from != nil {
			delete(from.views, m.ID)
		}
		c.reportRefusal(m.ID, fault)
	case m.Error:
		reason := link.ParseRefusal(m.Body)
		c.reportRefusal(m.ID, reason)
		c.show(reason)
	case m.ID == joinedID || m.ID == leftID:
		c.changeSeats(&m)
	case m.Seat != 0 && from == nil:
	case m.ID.Kind() == wire.Sync && from != nil:
		if v, ok := from.updateView(&m); ok {
			m.Body, m.Sealed = v.encoded, v.sealed
			c.publish(&m, from)
		}
	case len(c.subs[m.ID]) > 0:
		m.Body = bytes.Clone(m.Body)
		c.publish(&m, from)
	}
}

func (c *Client) finishCall(m *frame.Message, fault *wire.Error) {
	pending, ok := c.calls[m.Call]
	if pending.sealed && !m.Sealed {
		fault = wire.ErrSealingRequired
	}
	switch {
	case !ok:
		return
	case fault != nil:
		pending.done <- reply{err: fmt.Errorf("%w: %w", wire.ErrOutcomeUnknown, fault)}
	case m.Error:
		pending.done <- reply{err: link.ParseRefusal(m.Body)}
	default:
		pending.done <- reply{body: bytes.Clone(m.Body)}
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
	subs   []*subscription
	from   *Seat
	slot   latest.Slot
	keyed  bool
	body   []byte // of a keyed message, guarded by the client's mu until Run has begun
}

func (d *delivery) size() int {
	const overhead = 96
	return len(d.body) + overhead
}

// publish takes over m's body.
func (c *Client) publish(m *frame.Message, from *Seat) {
	subs, slot := c.subs[m.ID], latest.SlotOf(m)
	keyed := m.Keyed && !m.Numbered()
	switch {
	case len(subs) == 0:
	case subs[0].typ.Direction == wire.ToServer:
		c.reportRefusal(m.ID, wire.ErrWrongDirection)
	case subs[0].typ.Sealed && !m.Sealed:
		c.reportRefusal(m.ID, wire.ErrSealingRequired)
	case keyed && c.waiting[slot] != nil:
		d := c.waiting[slot]
		c.backlog += len(m.Body) - len(d.body)
		d.subs, d.body = subs, m.Body
		c.dropped(drop.Replaced)
	default:
		d := &delivery{c, subs, from, slot, keyed, m.Body}
		if keyed {
			c.waiting[slot] = d
		}
		c.backlog += d.size()
		c.callbacks.Post(d)
	}
}

func (d *delivery) Run() {
	c := d.client
	if d.keyed {
		c.mu.Lock()
		delete(c.waiting, d.slot)
		c.mu.Unlock()
	}
	for _, sub := range d.subs {
		if sub.cancelled.Load() {
			continue
		}
		if err := sub.deliver(d.body, d.from); err != nil {
			c.reportRefusal(d.slot.ID, wire.ErrBadBody.With("cause", err))
		}
	}
	c.delivered += d.size()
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
