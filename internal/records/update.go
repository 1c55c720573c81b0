package records

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

// updateTimeout bounds the wait for other writers of the same key.
const updateTimeout = 5 * time.Second

var errContended = wire.ErrUnavailable.With("cause", "contended")

// Update reads into record, calls change, and writes the record if change says
// so. It starts again if another node wrote first. It fails as Write does, or with
// change's error.
func (s *Store) Update(ctx context.Context, key string, record proto.Message, change func() (write bool, ttl time.Duration, err error)) error {
	// Not around the requests: cutting a write short would leave it in doubt.
	waiting, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	done, ok := s.turns.take(waiting, key)
	if !ok {
		return errContended
	}
	defer done()
	for wait := time.Millisecond; ; wait = min(2*wait, 50*time.Millisecond) {
		revision, err := s.Read(ctx, key, record)
		if err != nil {
			return err
		}
		write, ttl, err := change()
		if err != nil || !write {
			return err
		}
		if _, err := s.Write(ctx, key, revision, record, ttl); !errors.Is(err, ErrConflict) {
			return err
		}
		if !pause.For(waiting, wait/2+rand.N(wait)) {
			return errContended
		}
	}
}

// turns queue a node's own writers of a key, of which all but one would
// otherwise lose each round.
type turns struct {
	mu    sync.Mutex
	byKey map[string]*turn
}

type turn struct {
	held    chan struct{}
	waiting int // guarded by turns.mu
}

func (ts *turns) take(ctx context.Context, key string) (done func(), ok bool) {
	t := ts.count(key, 1)
	select {
	case t.held <- struct{}{}:
		return func() { <-t.held; ts.count(key, -1) }, true
	case <-ctx.Done():
		ts.count(key, -1)
		return nil, false
	}
}

func (ts *turns) count(key string, n int) *turn {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.byKey[key]
	if t == nil {
		t = &turn{held: make(chan struct{}, 1)}
		ts.byKey[key] = t
	}
	if t.waiting += n; t.waiting == 0 {
		delete(ts.byKey, key)
	}
	return t
}
