package ledger

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

var quiet = slog.New(slog.DiscardHandler)

// A node with the long TTL is never in doubt within a test, however busy the
// machine. It also renews, and so buries and mends, only when it is nudged.
const (
	short = time.Second
	long  = time.Hour
)

func open(t testing.TB, b *broker.Broker, cfg Config) *Ledger {
	t.Helper()
	cfg.Logger = quiet
	l, err := Open(t.Context(), b, fleet.Node{Name: t.Name(), Key: []byte{1, 2}}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer cancel()
		l.Close(ctx)
	})
	return l
}

func join(t testing.TB, url string, ttl time.Duration) *Ledger {
	t.Helper()
	return open(t, brokertest.Open(t, url), Config{TTL: ttl})
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("still waiting until", what)
		}
	}
}

// surely repeats a call that a busy machine made time out.
func surely(t testing.TB, call func() error) {
	t.Helper()
	eventually(t, "the ledger answers", func() bool {
		err := call()
		if err != nil && !errors.Is(err, wire.ErrUnavailable) {
			t.Fatal(err)
		}
		return err == nil
	})
}

// acquire waits until the name is free.
func acquire(t testing.TB, l *Ledger, name string, onChange func(fleet.LeaseState)) (s fleet.Lease) {
	t.Helper()
	surely(t, func() (err error) {
		if s, err = l.Acquire(t.Context(), name, onChange); takenBy(err) != 0 {
			return wire.ErrUnavailable
		}
		return err
	})
	return s
}

func takenBy(err error) fleet.NodeID {
	if taken, ok := errors.AsType[*fleet.Taken](err); ok {
		return taken.Owner
	}
	return 0
}

func owner(t testing.TB, l *Ledger, name string) (id fleet.NodeID) {
	t.Helper()
	surely(t, func() (err error) {
		id, err = l.Owner(t.Context(), name)
		return err
	})
	return id
}

func stashed(t testing.TB, l *Ledger, name string) (data []byte) {
	t.Helper()
	surely(t, func() (err error) {
		data, err = l.Stashed(t.Context(), name)
		return err
	})
	return data
}

func lists(l, other *Ledger) bool {
	return slices.ContainsFunc(l.Nodes(), func(n fleet.Node) bool { return n.ID == other.Self() })
}

// history records what onChange is told.
type history struct {
	mu     sync.Mutex
	states []fleet.LeaseState
}

func (h *history) add(s fleet.LeaseState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.states = append(h.states, s)
}

func (h *history) await(t testing.TB, last ...fleet.LeaseState) {
	t.Helper()
	eventually(t, "onChange is told", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return slices.Equal(h.states[max(0, len(h.states)-len(last)):], last)
	})
}
