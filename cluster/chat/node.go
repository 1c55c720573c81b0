package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/roster"
	"github.com/evenstep/evenstep/wire"
)

const (
	// format is that of all that is stored, or sent to another node.
	format = 1
	// presenceEvery is how stale what a node knows of others' users may be.
	presenceEvery = 200 * time.Millisecond
	rosterMethod  = "chat.roster"
)

type series struct {
	lines, refused, dropped, gaps, unanswered *metrics.Counters
	channels                                  *metrics.Gauges
}

func declare(m metrics.Maker) *series {
	return &series{
		lines:      m.Counter("chat_lines", "Lines that this node stored, received, or read from the store.", "chat", "what"),
		refused:    m.Counter("chat_refused", "Joins and lines that were refused.", "chat", "reason"),
		dropped:    m.Counter("chat_dropped", "Lines and notifies that did not reach a member.", "chat", "reason"),
		gaps:       m.Counter("chat_gaps", "Times that this node had missed lines of a channel.", "chat", "result"),
		channels:   m.Gauge("chat_channels", "Channels with members on this node.", "chat"),
		unanswered: m.Counter("chat_presence_unanswered", "Questions about presence that a gateway did not answer."),
	}
}

// A node is what the chats and the presence of one server share.
type node struct {
	clustered.Parts
	roster *roster.Roster
	series *series
}

type nodeKey struct{}

func nodeOf(of *cluster.Node) *node {
	parts := clustered.Of(of)
	in := parts.Inside
	return in.Shared(nodeKey{}, func() any {
		n := &node{Parts: parts, series: metrics.Extend(in.Metrics(), declare)}
		n.roster = roster.New(roster.Config{
			Gateways: n.gateways, Every: presenceEvery,
			Call: func(ctx context.Context, to fleet.NodeID, body []byte) ([]byte, error) {
				return in.Fleet().Call(ctx, to, rosterMethod, body)
			},
			Failed: func(to fleet.NodeID, err error) {
				n.series.unanswered.WithLabelValues().Inc()
				in.Log().Sample(slog.LevelWarn, "a gateway did not say who is present", "node", to, "error", err)
			},
		})
		in.OnCall(rosterMethod, func(_ context.Context, _ fleet.NodeID, body []byte) ([]byte, error) { return n.roster.Answer(body) })
		in.OnStart(func(context.Context) { n.roster.Run(in.Draining()) })
		return n
	}).(*node)
}

func (n *node) gateways() []fleet.NodeID {
	ids := []fleet.NodeID{n.Ledger.Self()}
	for _, other := range n.Ledger.Nodes() {
		if other.Gateway && (other.Ready || other.Draining) && !slices.Contains(ids, other.ID) {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

// list takes a gateway that does not answer for dead, unless the fault may be this node's.
func (n *node) list(ctx context.Context, topics []string, limit int) ([]roster.Listing, error) {
	all, whole := n.roster.List(ctx, topics, limit)
	switch {
	case whole:
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !n.Ledger.Sound():
		return nil, wire.ErrUnavailable.With("cause", "nats")
	}
	return all, nil
}

// notify runs a hook of the game's outside any handler.
func (n *node) notify(hook func() wire.Message) wire.Message {
	defer func() {
		if v := recover(); v != nil {
			n.Inside.Metrics().Panics.WithLabelValues("hook").Inc()
			n.Inside.Log().Sample(slog.LevelError, "game code panicked", "in", "chat", "panic", fmt.Sprint(v), "stack", string(debug.Stack()))
		}
	}()
	return hook()
}

func (n *node) send(chat string, s *evenstep.Session, msg wire.Message) {
	err := s.Send(msg)
	if err == nil || err == wire.ErrNoSession {
		return
	}
	n.series.dropped.WithLabelValues(chat, "session_refused").Inc()
	if err != wire.ErrQueueFull { // a resync tells of that
		n.Inside.Log().SampleAside(slog.LevelWarn, "a session refused a notify of chat or presence", "type", msg.WireType().Name, "error", err)
	}
}

// An order is something to do for a session, on the gateway that holds it.
type order struct {
	Format  int      `json:"format"`
	Do      string   `json:"do"`
	User    string   `json:"user"`
	Channel string   `json:"channel,omitempty"`
	Users   []string `json:"users,omitempty"`
	Line    []byte   `json:"line,omitempty"`
}

func (n *node) holds(s *evenstep.Session) bool { return n.Inside.Fleet().Holder(s) == n.Ledger.Self() }

// forward sends an order to the gateway for which s stands in.
func (n *node) forward(ctx context.Context, method string, s *evenstep.Session, o order) error {
	o.Format, o.User = format, s.UserID()
	body, _ := json.Marshal(o)
	_, err := n.Inside.Fleet().Call(ctx, n.Inside.Fleet().Holder(s), method, body)
	return err
}

func (n *node) onOrder(method string, obey func(context.Context, *evenstep.Session, *order) error) {
	n.Inside.OnCall(method, func(ctx context.Context, _ fleet.NodeID, body []byte) ([]byte, error) {
		var o order
		if json.Unmarshal(body, &o) != nil || o.Format != format {
			return nil, wire.ErrBadBody
		}
		s := n.Server.Session(o.User)
		if s == nil || !n.holds(s) {
			return nil, wire.ErrNoSession
		}
		return nil, obey(ctx, s, &o)
	})
}
