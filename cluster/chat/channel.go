package chat

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/wire"
)

// maxQueued bounds the lines that wait for one channel's members.
const maxQueued = 4096

// A channel is this node's part of one. Each line comes with its number in the
// stream and that of the channel's line before it, which shows any gap or repeat.
type channel struct {
	hub           *hub
	name, subject string
	refs          int         // guarded by hub.mu
	loaded        atomic.Bool // it has its history
	behind        atomic.Bool // the store may have lines that it lacks

	turn         chan struct{} // a lock over the next two, held across I/O
	subscription *nats.Subscription
	last         uint64

	queueMu sync.Mutex
	queue   []*nats.Msg
	pumping bool

	mu      sync.Mutex // held while sending, so that a joiner comes between two lines
	members map[*member]struct{}
	recent  []*line
}

// A line is sent to every member as it was encoded on its sender's node.
type line struct {
	wire.Bytes
	typ  *wire.Type
	from string
	at   time.Time
}

func (l *line) WireType() *wire.Type { return l.typ }

// load subscribes and then reads the history, so no line falls between the two.
func (c *channel) load(ctx context.Context) error {
	if c.loaded.Load() {
		return nil
	}
	h := c.hub
	return h.exchange(ctx, func(ctx context.Context) (err error) {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if c.loaded.Load() {
			return nil
		}
		if c.subscription == nil {
			if c.subscription, err = h.node.Broker.Conn().ChanSubscribe(c.subject, h.live); err != nil {
				return err
			}
		}
		if err = c.catchUp(ctx, 0); err != nil {
			return err
		}
		defer c.loaded.Store(true)
		if h.notify != nil {
			// Those who are there already are not news to the first member.
			settled := make(chan struct{})
			h.node.roster.Settle([]string{h.topic(c.name)}, func() { close(settled) })
			select {
			case <-settled:
			case <-ctx.Done():
			}
		}
		return nil
	})
}

// catchUp takes from the store the lines up to end, or all if that is 0.
func (c *channel) catchUp(ctx context.Context, end uint64) error {
	h := c.hub
	subject := h.subject("stored", broker.Token(c.name))
	if end == 0 {
		newest, err := h.stream.GetLastMsgForSubject(ctx, subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if end = newest.Sequence; h.history == 0 && !c.loaded.Load() {
			c.last = end
		}
	}
	if c.last >= end {
		return nil
	}
	// The oldest go first, so if the last line seen is still stored, all later ones are.
	seen, whole := c.last, c.last == 0
	for next := max(seen, 1); c.last < end; next = c.last + 1 {
		msg, err := h.stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && msg.Sequence > end && c.loaded.Load() {
			c.last, whole = end, false
		} else if err != nil {
			if !whole && c.last > seen && c.loaded.Load() { // the next try starts beyond the loss
				h.node.series.gaps.WithLabelValues(h.name, "too_old").Inc()
			}
			return err
		} else if whole = whole || msg.Sequence == seen; msg.Sequence > seen {
			h.node.series.lines.WithLabelValues(h.name, "read").Inc()
			c.deliver(msg.Sequence, msg.Data, msg.Time)
		}
	}
	if c.loaded.Load() && whole {
		h.node.series.gaps.WithLabelValues(h.name, "filled").Inc()
	} else if c.loaded.Load() {
		h.node.series.gaps.WithLabelValues(h.name, "too_old").Inc()
	}
	return nil
}

// post queues a live line, or with nil only starts the pump. It never waits.
func (c *channel) post(msg *nats.Msg) {
	c.queueMu.Lock()
	defer c.queueMu.Unlock()
	if len(c.queue) == maxQueued {
		c.behind.Store(true)
	} else if msg != nil {
		c.queue = append(c.queue, msg)
	}
	if !c.pumping {
		c.pumping = true
		c.hub.node.Inside.Go(func(context.Context) { c.pump() })
	}
}

func (c *channel) pump() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	for checked := false; ; {
		c.queueMu.Lock()
		queue := c.queue
		check := len(queue) == 0 && !checked && c.loaded.Load() && c.behind.Swap(false)
		c.queue, c.pumping = nil, len(queue) > 0 || check
		c.queueMu.Unlock()
		if check {
			checked = true
			c.fill(0)
		} else if len(queue) == 0 {
			return
		}
		for _, msg := range queue {
			if !c.loaded.Load() || !c.take(msg) {
				break // the store has the rest
			}
		}
	}
}

// take reports false if a live line has to wait for those before it.
func (c *channel) take(msg *nats.Msg) bool {
	number, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	before, _ := strconv.ParseUint(msg.Header.Get(jetstream.LastSequenceHeader), 10, 64)
	if before > c.last && !c.fill(before) {
		return false
	}
	if number > c.last {
		c.deliver(number, msg.Data, time.Now())
	}
	return true
}

func (c *channel) fill(end uint64) bool {
	h := c.hub
	h.readers <- struct{}{}
	defer func() { <-h.readers }()
	err := h.exchange(h.node.Inside.Draining(), func(ctx context.Context) error { return c.catchUp(ctx, end) })
	if err != nil {
		c.behind.Store(true)
	}
	return err == nil
}

func (c *channel) deliver(number uint64, data []byte, at time.Time) {
	h := c.hub
	c.last = number
	var r record
	if json.Unmarshal(data, &r) != nil || r.Format != format || r.Type != h.raw.ID {
		h.node.series.dropped.WithLabelValues(h.name, "unreadable").Inc()
		h.node.Inside.Log().Sample(slog.LevelWarn, "a line of chat has another format or type than this node's", "chat", h.name, "format", r.Format, "type", r.Type)
		return
	}
	l := &line{wire.Bytes{Data: r.Body}, h.raw, r.From, at}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent = append(c.recent, l); len(c.recent) > h.history {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	for m := range c.members {
		m.hear(l)
	}
}

func (c *channel) add(m *member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.recent {
		if time.Since(l.at) < c.hub.historyAge {
			m.hear(l)
		}
	}
	c.members[m] = struct{}{}
}

func (c *channel) remove(m *member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.members, m)
}

// Changed tells the members of a join or a leave.
func (c *channel) Changed(_, user string, in bool) {
	h := c.hub
	c.mu.Lock()
	empty := len(c.members) == 0
	c.mu.Unlock()
	if empty {
		return
	}
	if msg := h.node.notify(func() wire.Message { return h.notify(c.name, user, in) }); msg != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		for m := range c.members {
			h.node.send(h.name, m.session, msg)
		}
	}
}
