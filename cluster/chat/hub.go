package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

const (
	// natsTimeout bounds one call's wait for NATS.
	natsTimeout = 3 * time.Second
	// spare is how many lines of a channel are stored beyond its history, for a
	// node that has to catch up.
	spare = 64
	// spotChecks is how many channels a node compares with the store each second. It
	// finds a lost line that no other follows.
	spotChecks = 16
	// maxReaders bounds the channels that catch up at once, as all do after an outage.
	maxReaders = 32
)

type settings struct {
	notify                       func(channel, userID string, joined bool) wire.Message
	linger, historyAge           time.Duration
	history, lineBytes, channels int
	historyBytes                 int64
	rate                         wire.Rate
}

// A hub is a Chat without its type. Its lines go into one stream, which orders
// them, and which republishes each on its channel's subject. So a node needs only
// a plain subscription for each channel that it has members of.
type hub struct {
	settings
	node     *node
	name     string
	raw      *wire.Type // the line's, for a body that is encoded already
	rule     ratelimit.Rule
	began    time.Time
	received metrics.Counter
	live     chan *nats.Msg
	readers  chan struct{}

	opened chan struct{} // closed once these two are set
	stream jetstream.Stream
	mutes  jetstream.KeyValue

	mu        sync.Mutex // after a member's, and before a channel's
	bySubject map[string]*channel
	members   map[*evenstep.Session]*member
}

// A record is a line as it is stored.
type record struct {
	Format int     `json:"format"`
	Type   wire.ID `json:"type"`
	From   string  `json:"from,omitempty"`
	Body   []byte  `json:"body"`
}

func newHub(n *node, name string, typ *wire.Type, s settings) *hub {
	raw := *typ
	raw.Codec = wire.Raw()
	h := &hub{
		settings: s, node: n, name: name, raw: &raw, rule: ratelimit.NewRule(s.rate), began: time.Now(),
		received: n.series.lines.WithLabelValues(name, "received"),
		live:     make(chan *nats.Msg, 1<<14), readers: make(chan struct{}, maxReaders), opened: make(chan struct{}),
		bySubject: make(map[string]*channel), members: make(map[*evenstep.Session]*member),
	}
	n.Inside.OnStart(func(context.Context) { h.run(n.Inside.Draining()) })
	return h
}

func (h *hub) method() string              { return "chat.order." + h.name }
func (h *hub) topic(channel string) string { return h.name + "/" + channel }

// subject takes "stored" or "live".
func (h *hub) subject(kind, token string) string {
	return h.node.Broker.Subject("chat", h.name, kind, token)
}

func (h *hub) open(ctx context.Context) (err error) {
	b, stored := h.node.Broker, h.subject("stored", "*")
	h.stream, err = b.Stream(ctx, jetstream.StreamConfig{
		Name: "chat_" + h.name, Subjects: []string{stored},
		MaxMsgsPerSubject: int64(h.history + spare), MaxAge: h.historyAge, MaxBytes: h.historyBytes,
		RePublish: &jetstream.RePublish{Source: h.subject("stored", ">"), Destination: h.subject("live", ">")},
	})
	if err == nil {
		h.mutes, err = b.Bucket(ctx, jetstream.KeyValueConfig{Bucket: "mutes_" + h.name, TTL: longestMute + 24*time.Hour})
	}
	return err
}

// run hands each line to its channel, until ctx ends.
func (h *hub) run(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for err := h.open(ctx); err != nil; err = h.open(ctx) {
		select {
		case <-ticker.C:
			h.node.Inside.Log().Sample(slog.LevelError, "a chat's stream could not be opened", "chat", h.name, "error", err)
		case <-ctx.Done():
			return
		}
	}
	conn := h.node.Broker.Conn()
	reconnects := conn.Stats().Reconnects
	close(h.opened)
	for {
		select {
		case msg := <-h.live:
			h.received.Inc()
			h.mu.Lock()
			c := h.bySubject[msg.Subject]
			h.mu.Unlock()
			if c != nil {
				c.post(msg)
			}
		case <-ticker.C:
			if now := conn.Stats().Reconnects; conn.IsConnected() {
				h.check(now != reconnects)
				reconnects = now
			}
		case <-ctx.Done():
			return
		}
	}
}

// check has the channels that are behind catch up, and a few others or all.
func (h *hub) check(all bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	seen := 0
	for _, c := range h.bySubject { // which starts at random
		if seen++; all || seen <= spotChecks || c.behind.Load() {
			c.behind.Store(true)
			c.post(nil)
		}
	}
}

// exchange runs one call's exchange with NATS.
func (h *hub) exchange(ctx context.Context, do func(context.Context) error) error {
	if !h.node.Broker.Connected() {
		return wire.ErrUnavailable.With("cause", "nats")
	}
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	select {
	case <-h.opened:
		return broker.Unavailable(do(ctx))
	case <-ctx.Done():
		return broker.Unavailable(ctx.Err())
	}
}

func (h *hub) refuse(reason string, err error) error {
	h.node.series.refused.WithLabelValues(h.name, reason).Inc()
	return err
}

func (h *hub) encode(line wire.Message) ([]byte, error) {
	body, err := wire.CodecOf(line).Encode(nil, line)
	if err != nil {
		return nil, h.refuse("bad_line", fmt.Errorf("chat: encoding %s: %w", h.raw.Name, err))
	} else if len(body) > h.lineBytes {
		return nil, h.refuse("size", wire.ErrTooLarge.With("limit", h.lineBytes))
	}
	return body, nil
}

func (h *hub) publish(ctx context.Context, channel, from string, body []byte) error {
	data, _ := json.Marshal(record{format, h.raw.ID, from, body})
	err := h.exchange(ctx, func(ctx context.Context) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		_, err := h.node.Broker.JetStream().Publish(ctx, h.subject("stored", broker.Token(channel)), data)
		if err != nil && ctx.Err() != nil || errors.Is(err, nats.ErrConnectionClosed) || errors.Is(err, nats.ErrDisconnected) {
			return wire.ErrOutcomeUnknown
		}
		return err
	})
	switch {
	case err == wire.ErrOutcomeUnknown:
		return h.refuse("outcome_unknown", err)
	case err != nil:
		return h.refuse("unavailable", err)
	}
	h.node.series.lines.WithLabelValues(h.name, "stored").Inc()
	return nil
}

// acquire returns a channel, which lasts until a release for each acquire.
func (h *hub) acquire(name string) *channel {
	subject := h.subject("live", broker.Token(name))
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.bySubject[subject]
	if c == nil {
		c = &channel{hub: h, name: name, subject: subject, turn: make(chan struct{}, 1), members: make(map[*member]struct{})}
		h.bySubject[subject] = c
		h.node.series.channels.WithLabelValues(h.name).Inc()
		if h.notify != nil {
			h.node.roster.Watch(h.topic(name), c, h.linger)
		}
	}
	c.refs++
	return c
}

func (h *hub) release(c *channel) {
	h.mu.Lock()
	c.refs--
	last := c.refs == 0
	if last {
		delete(h.bySubject, c.subject)
		h.node.series.channels.WithLabelValues(h.name).Dec()
		h.node.roster.Unwatch(h.topic(c.name), c)
	}
	h.mu.Unlock()
	if last && c.subscription != nil {
		_ = c.subscription.Unsubscribe() // fails only on a closed connection
	}
}
