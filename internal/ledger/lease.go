package ledger

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
)

// The phases of a lease, in order. One that is never granted skips the second.
const (
	taking = iota
	granted
	// over means that the record may yet have to be freed.
	over
)

type lease struct {
	ledger *Ledger
	key    string
	phase  atomic.Int32
	// term is the one in which the record was last written.
	term atomic.Uint32
	// These are fixed once it is granted. The fence is 0 until it is written.
	fence     uint64
	inherited bool
	// released silences onChange, and spent says that nothing is bequeathed.
	released, spent atomic.Bool

	// turn is full while someone reads or writes the record, and guards the rest
	// of this block.
	turn chan struct{}
	// revision is the last that was written, or that a write expected.
	revision uint64
	// unsure is set if a write may have been made, or may yet be, unbeknown to us.
	unsure bool
	// settled is set once the record is not ours and cannot become so.
	settled bool

	telling  sync.Mutex
	told     fleet.LeaseState
	onChange func(fleet.LeaseState)
}

func (s *lease) Fence() uint64   { return s.fence }
func (s *lease) Inherited() bool { return s.inherited }

func (s *lease) State() fleet.LeaseState {
	switch {
	case s.phase.Load() == over || s.ledger.closed.Load():
		return fleet.Lost
	case s.current():
		return fleet.Held
	}
	return fleet.InDoubt
}

func (s *lease) current() bool {
	st := s.ledger.standing.Load()
	return st.term == s.term.Load() && s.ledger.holds(st)
}

func (s *lease) Release(ctx context.Context, bequeath bool) error {
	if s.released.Swap(true) {
		return nil
	}
	s.spent.Store(!bequeath)
	if !s.end() {
		return nil
	}
	err := s.ledger.call(ctx, s.settle)
	if err != nil {
		s.ledger.frayed.Store(true)
	}
	return err
}

// end reports whether it was this call that ended a granted lease.
func (s *lease) end() bool {
	ended := s.phase.CompareAndSwap(granted, over)
	if ended {
		s.ledger.series.leases.Dec()
	}
	return ended
}

// tell passes on a new state. With lapsed, it first makes up for a doubt that came
// and went before the timer could run, which a caller of State may have seen.
func (s *lease) tell(lapsed bool) {
	if s.onChange == nil {
		return
	}
	s.telling.Lock()
	defer s.telling.Unlock()
	say := func(state fleet.LeaseState) {
		if state != s.told && s.told != fleet.Lost && !s.released.Load() {
			s.told = state
			s.onChange(state)
		}
	}
	if s.phase.Load() == taking {
		return
	}
	if lapsed {
		say(fleet.InDoubt)
	}
	say(s.State())
}

func (s *lease) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *lease) endTurn() { <-s.turn }

// write swaps in a record of this node's, expecting s.revision.
func (s *lease) write(ctx context.Context, r nameRecord) error {
	revision, err := s.ledger.broker.Swap(ctx, s.ledger.names, s.key, encode(r), s.revision)
	if err == nil {
		s.revision, s.unsure = revision, false
		s.term.Store(r.Term)
	} else if !broker.Conflict(err) {
		s.unsure = true
	}
	return err
}

// drop makes way for the name's next lease on this node.
func (s *lease) drop() {
	s.settled = true
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	delete(s.ledger.leases, s.key)
}

func (l *Ledger) allLeases() []*lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.leases))
}
