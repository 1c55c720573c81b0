package matchmaking_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/wire"
)

// A rig is a fleet with the queues "main" and "other". It records every end and
// every match, and at the test's end checks that no ticket ended twice.
type rig struct {
	t      testing.TB
	nats   *brokertest.Server
	config matchmaking.Config
	// game, if set, defines more on each node and may change its queues' Config.
	game  func(*node, *matchmaking.Config)
	nodes []*node

	mu      sync.Mutex
	ends    map[berth][]matchmaking.Result
	started []matchmaking.Match
}

type berth struct{ ticket, user string }

type node struct {
	*clustertest.Node
	rig         *rig
	srv         *evenstep.Server
	main, other *matchmaking.Queue
}

func newRig(t testing.TB, config matchmaking.Config) *rig {
	config.Interval = 20 * time.Millisecond
	r := &rig{t: t, nats: brokertest.One(t), config: config, ends: make(map[berth][]matchmaking.Result)}
	t.Cleanup(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for b, results := range r.ends {
			if len(results) > 1 {
				t.Errorf("%v ended more than once: %v", b, results)
			}
		}
	})
	return r
}

func (r *rig) add(role cluster.Role, modules ...uint8) *node {
	r.t.Helper()
	n := &node{rig: r}
	n.Node = clustertest.Start(r.t, clustertest.Options{
		Cluster: cluster.Config{Role: role, Modules: modules, NATS: cluster.NATS{URL: r.nats.URL()}, LeaseTTL: 3 * time.Second},
		Game: func(srv *evenstep.Server, self *cluster.Node) {
			config := r.config
			if n.srv = srv; r.game != nil {
				r.game(n, &config)
			}
			start := config.Start
			config.Start = func(ctx context.Context, m matchmaking.Match) (err error) {
				if start != nil {
					err = start(ctx, m)
				}
				r.mu.Lock()
				defer r.mu.Unlock()
				if err == nil {
					r.started = append(r.started, m)
				}
				return err
			}
			config.OnEnd = func(s *evenstep.Session, result matchmaking.Result) {
				r.mu.Lock()
				defer r.mu.Unlock()
				b := berth{result.Ticket, s.UserID()}
				r.ends[b] = append(r.ends[b], result)
			}
			n.main, n.other = matchmaking.Define(self, "main", config), matchmaking.Define(self, "other", config)
		},
	})
	for _, other := range r.nodes {
		clustertest.Meet(r.t, n.Node, other.Node)
	}
	r.nodes = append(r.nodes, n)
	return n
}

func (r *rig) matches() []matchmaking.Match {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.started)
}

// A player is a client that is logged in.
type player struct {
	*evenstep.Session
	node *node
}

func (n *node) login(user string) player {
	n.Connect(user)
	return player{n.Server.Session(user), n}
}

// metric reports whether the node has that line among its metrics.
func (n *node) metric(format string, args ...any) bool {
	page := httptest.NewRecorder()
	n.Server.Admin().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return strings.Contains(page.Body.String(), "\nevenstep_"+fmt.Sprintf(format, args...)+"\n")
}

func (n *node) awaitMetric(format string, args ...any) {
	n.rig.t.Helper()
	clustertest.Await(n.rig.t, fmt.Sprintf(format, args...), func() bool { return n.metric(format, args...) })
}

func (p player) try(q *matchmaking.Queue, ticket matchmaking.Ticket) (string, error) {
	return q.Enter(context.Background(), p.Session, ticket)
}

// enter tries again while a busy machine has the node's lease in doubt.
func (p player) enter(ticket matchmaking.Ticket) (id string) {
	t := p.node.rig.t
	t.Helper()
	var err error
	clustertest.Await(t, "the cluster is available", func() bool {
		id, err = p.try(p.node.main, ticket)
		return !errors.Is(err, wire.ErrUnavailable)
	})
	if err != nil {
		t.Fatalf("%s entering: %v", p.UserID(), err)
	}
	return id
}

func (p player) cancel() bool {
	cancelled, err := matchmaking.Cancel(context.Background(), p.node.Node.Node, p.Session)
	if err != nil {
		p.node.rig.t.Errorf("%s cancelling: %v", p.UserID(), err)
	}
	return cancelled
}

func (p player) waiting() string {
	queue, err := matchmaking.Waiting(context.Background(), p.node.Node.Node, p.Session)
	if err != nil {
		p.node.rig.t.Error(err)
	}
	return queue
}

func (p player) end(ticket string) matchmaking.Result {
	r := p.node.rig
	r.t.Helper()
	var results []matchmaking.Result
	clustertest.Await(r.t, "the ticket of "+p.UserID()+" ends", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		results = r.ends[berth{ticket, p.UserID()}]
		return len(results) > 0
	})
	return results[0]
}

// ends requires that reason, where nil is a match.
func (p player) ends(ticket string, reason *wire.Error) matchmaking.Result {
	t := p.node.rig.t
	t.Helper()
	result := p.end(ticket)
	if (result.Reason == nil) != (reason == nil) || reason != nil && !errors.Is(result.Reason, reason) {
		t.Fatalf("the ticket of %s ended with %v, want %v", p.UserID(), result.Reason, reason)
	}
	return result
}

func with(others ...player) (ticket matchmaking.Ticket) {
	for _, p := range others {
		ticket.Party = append(ticket.Party, matchmaking.Player{UserID: p.UserID()})
	}
	return ticket
}

// A gate holds each call of a hook until the test answers it.
type gate chan call

type call struct {
	match  matchmaking.Match
	answer chan error
}

func (g gate) start(ctx context.Context, m matchmaking.Match) error {
	c := call{m, make(chan error, 1)}
	select {
	case g <- c:
	case <-ctx.Done():
		return wire.ErrUnavailable
	}
	select {
	case err := <-c.answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) next(t testing.TB) call {
	t.Helper()
	select {
	case c := <-g:
		return c
	case <-time.After(clustertest.Patience):
		t.Fatal("no match was started")
		return call{}
	}
}
