package battle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

// This is the side of a match's node; far.go is that of the others.

// A lodger is a match that another node has started here. It is remembered past
// its end, for a starter who must ask again.
type lodger struct {
	ready   chan struct{} // closed when saga or refusal is set
	saga    *saga
	refusal *wire.Error
	// told is called when the starter has been given the outcome.
	told func()
}

const (
	// tellTime is how long a leaving node waits for a starter to ask for an outcome.
	tellTime     = 5 * time.Second
	rememberTime = 2 * time.Minute
)

func (k *Kind) answerStart(ctx context.Context, s start) (refusal, error) {
	release, ok := k.inside.Hold()
	found, again := k.lodgers.LoadOrStore(s.ID, &lodger{ready: make(chan struct{}), told: release})
	l := found.(*lodger)
	if again {
		release()
		<-l.ready
		return refusal{l.refusal}, nil
	}
	l.refusal = wire.ErrInternal // if the game's simulation panics
	defer func() {
		close(l.ready)
		go k.forgetLodger(s.ID, l)
	}()
	err := error(errLeaving)
	if ok {
		var m *Match
		if m, err = k.lodge(ctx, s); err == nil {
			l.saga = m.saga
		}
	}
	if l.refusal, ok = errors.AsType[*wire.Error](err); !ok && err != nil {
		l.refusal = wire.ErrInternal.With("cause", err)
	}
	return refusal{l.refusal}, nil
}

func (k *Kind) lodge(ctx context.Context, s start) (*Match, error) {
	b, o := k.buildOf(s.Identity), Options{Roster: toStrings(s.Roster), Seed: s.Seed, Data: s.Data}
	if b == nil {
		return nil, wire.ErrUnavailable.With("cause", "the version has just been retired")
	}
	if err := check(o); err != nil {
		return nil, err
	}
	// This node must be in touch with NATS too, or it could seat nobody.
	if _, err := k.srv.Find(ctx, cmp.Or(o.Roster...)); errors.Is(err, wire.ErrUnavailable) {
		return nil, err
	}
	return k.open(ctx, s.ID, b, o)
}

func (k *Kind) forgetLodger(id string, l *lodger) {
	if l.saga != nil {
		<-l.saga.done
		pause.For(k.inside.Draining(), tellTime)
	}
	l.told()
	pause.For(k.inside.Draining(), rememberTime)
	k.lodgers.Delete(id)
}

// A saga is what other nodes may hear of a match. It does not keep the match's
// history in memory.
type saga struct {
	done chan struct{} // the match's
	end  atomic.Pointer[pending]

	mu      sync.Mutex
	left    []Player
	changed chan struct{} // nil unless someone waits
}

func (s *saga) leave(p Player) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left = append(s.left, p); s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// since returns the leaves after the first n, and a channel that the next one closes.
func (s *saga) since(n int) ([]Player, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return slices.Clone(s.left[min(max(n, 0), len(s.left)):]), s.changed
}

// here returns a match that runs on this node, or nil.
func (k *Kind) here(id string) *Match {
	if m := k.Match(id); m != nil && m.far == nil && m.open.Load() {
		return m
	}
	return nil
}

func (k *Kind) answerFind(_ context.Context, id string) (sighting, error) {
	m := k.here(id)
	if m == nil {
		return sighting{}, wire.ErrNoRoom
	}
	return sighting{start{ID: id, Identity: m.identity, Roster: toBytes(m.roster), Seed: m.room.options.Seed}, m.started}, nil
}

// answerFollow waits until there is news.
func (k *Kind) answerFollow(ctx context.Context, f following) (n news, err error) {
	var s *saga
	told := func() {}
	if f.Starter {
		// A start that is still on its way must not begin after its starter has given up.
		l := &lodger{ready: make(chan struct{}), refusal: wire.ErrNoRoom, told: told}
		close(l.ready)
		if _, known := k.lodgers.LoadOrStore(f.ID, l); !known {
			go k.forgetLodger(f.ID, l)
		}
	}
	if found, ok := k.lodgers.Load(f.ID); ok {
		l := found.(*lodger)
		if <-l.ready; f.Starter {
			told = l.told
		}
		s = l.saga
	} else if m := k.here(f.ID); m != nil {
		s = m.saga
	}
	if s == nil {
		return n, wire.ErrNoRoom
	}
	for {
		end := s.end.Load() // first, since no leave comes after it
		left, changed := s.since(f.Left)
		for _, p := range left {
			n.Left = append(n.Left, storePlayer(p))
		}
		if end != nil {
			defer told()
			n.End, err = end.marshal()
		}
		if end != nil || len(left) > 0 {
			return n, err
		}
		select {
		case <-changed:
		case <-s.done:
		case <-ctx.Done():
			return n, wire.ErrUnavailable
		}
	}
}

func (k *Kind) answerOrder(ctx context.Context, o order) (r receipt, _ error) {
	m, user := k.here(o.ID), string(o.User)
	if m == nil {
		return receipt{Ended: true}, nil
	}
	var err error
	switch o.Do {
	case "join", "watch":
		r.Place, err = m.admit(ctx, user, o.Do == "join", nil)
	case "join_at":
		r.Place, err = m.JoinAt(ctx, user, o.Places...)
	case "command":
		err = m.Command(ctx, o.Kind, o.Args...)
	case "remove":
		m.Remove(user, o.Reason)
	case "resync":
		m.Resync(user)
	case "abort":
		m.Abort()
	default:
		err = wire.ErrUnknownMessage.With("id", o.Do)
	}
	if err != nil {
		r.Reason, _ = errors.AsType[*wire.Error](err)
		r.Ended, r.Err = errors.Is(err, ErrEnded), err.Error()
	}
	return r, nil
}
