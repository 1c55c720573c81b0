package trunk

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/metrics"
)

// patience is how long a test waits for what should happen at once.
const patience = 30 * time.Second

// A ledger is the nodes of one test.
type ledger struct {
	nodes sync.Map
	last  atomic.Uint32
}

func (l *ledger) lookup(_ context.Context, id fleet.NodeID) (fleet.Node, bool) {
	n, ok := l.nodes.Load(id)
	if !ok {
		return fleet.Node{}, false
	}
	return n.(fleet.Node), true
}

func (l *ledger) set(id fleet.NodeID, addr string, key []byte) {
	l.nodes.Store(id, fleet.Node{ID: id, Addr: addr, Key: key})
}

// A node is a Mesh and the End of all its trunks. By default it drops records
// and echoes calls.
type node struct {
	*Mesh
	Config
	record   func(kind byte, body []byte) error
	call     func(ctx context.Context, method string, body []byte) ([]byte, error)
	accepted chan fleet.Trunk
	closed   atomic.Int32
}

func (n *node) Record(kind byte, body []byte) error { return n.record(kind, body) }
func (n *node) Closed()                             { n.closed.Add(1) }
func (n *node) Call(ctx context.Context, method string, body []byte) ([]byte, error) {
	return n.call(ctx, method, body)
}

func (l *ledger) start(t testing.TB, changes ...func(*node)) *node {
	t.Helper()
	m, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m.limits.opening = patience
	n := &node{
		Mesh: m, accepted: make(chan fleet.Trunk, 16),
		record: func(byte, []byte) error { return nil },
		call:   func(_ context.Context, _ string, body []byte) ([]byte, error) { return body, nil },
	}
	n.Config = Config{
		Self: fleet.NodeID(l.last.Add(1)), Lookup: l.lookup, Timeout: time.Hour,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})), Metrics: metrics.New(),
		Accept: func(t fleet.Trunk) fleet.End {
			n.accepted <- t
			return n
		},
	}
	l.set(n.Self, m.Addr(), m.Key())
	for _, change := range changes {
		change(n)
	}
	m.Start(n.Config)
	t.Cleanup(n.stop)
	return n
}

func (n *node) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	n.Close(ctx)
}

// open returns both ends of a trunk from n.
func (n *node) open(t testing.TB, to *node) (near, far fleet.Trunk) {
	t.Helper()
	near, err := n.Trunk(t.Context(), to.Self)
	if err != nil {
		t.Fatal(err)
	}
	return near, receive(t, to.accepted)
}

// metric reads a series as Prometheus would.
func (n *node) metric(name string) float64 {
	page := httptest.NewRecorder()
	n.Metrics.Handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	for line := range bytes.Lines(page.Body.Bytes()) {
		if text, ok := strings.CutPrefix(string(line), "evenstep_"+name+" "); ok {
			value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value
		}
	}
	return 0
}

func (n *node) expect(t testing.TB, name string, want float64) {
	t.Helper()
	until(t, name+" is "+strconv.Itoa(int(want)), func() bool { return n.metric(name) == want })
}

func (n *node) expectBreak(t testing.TB, trunk fleet.Trunk, why reason) {
	t.Helper()
	receive(t, trunk.Done())
	if got := n.metric(`trunks_broken_total{reason="` + string(why) + `"}`); got != 1 {
		t.Errorf("%v trunks broke as %s, want 1", got, why)
	}
}

func (n *node) expectFailure(t testing.TB, direction string, why reason) {
	t.Helper()
	n.expect(t, `trunks_failed_total{direction="`+direction+`",reason="`+string(why)+`"}`, 1)
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
