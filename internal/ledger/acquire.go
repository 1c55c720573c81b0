package ledger

import (
	"context"
	"errors"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
)

// Acquire implements fleet.Ledger. A name that nobody has had lately costs one
// write.
func (l *Ledger) Acquire(ctx context.Context, name string, onChange func(fleet.LeaseState)) (fleet.Lease, error) {
	key, err := keyOf(nameKeys, name)
	if err != nil {
		return nil, err
	}
	s := &lease{ledger: l, key: key, onChange: onChange, turn: make(chan struct{}, 1)}
	s.turn <- struct{}{}
	defer s.endTurn()
	entered := false
	err = l.call(ctx, func(ctx context.Context) error {
		if !entered {
			if err := l.enter(ctx, s); err != nil {
				return err
			}
			entered = true
		}
		return s.take(ctx)
	})
	if err != nil {
		if entered {
			s.abandon()
		}
		if _, taken := errors.AsType[*fleet.Taken](err); taken {
			l.series.taken.Inc()
		}
		return nil, err
	}
	l.series.leases.Inc()
	l.series.acquired.Inc()
	s.phase.Store(granted)
	if !s.current() {
		// The others were told of this while it was being taken.
		l.frayed.Store(true)
		go s.tell(false)
	}
	return s, nil
}

// enter makes s this node's only lease of its name, once any earlier one is
// settled.
func (l *Ledger) enter(ctx context.Context, s *lease) error {
	for {
		l.mu.Lock()
		old := l.leases[s.key]
		if old == nil {
			l.leases[s.key] = s
		}
		l.mu.Unlock()
		if old == nil {
			return nil
		}
		switch old.phase.Load() {
		case granted:
			return &fleet.Taken{Owner: l.id}
		case taking:
			if err := old.takeTurn(ctx); err != nil {
				return err
			}
			old.endTurn()
		case over:
			if err := old.settle(ctx); err != nil {
				return err
			}
		}
	}
}

// take makes one try at the record.
func (s *lease) take(ctx context.Context) error {
	if s.fence != 0 && s.current() {
		return nil
	}
	l := s.ledger
	st := l.standing.Load()
	if !l.holds(st) {
		return errAway
	}
	mine := nameRecord{Owner: l.id, Term: st.term}
	var err error
	guess := s.revision == 0 && !s.unsure
	if guess {
		err = s.write(ctx, mine)
	}
	if !guess || broker.Conflict(err) {
		err = s.takeOver(ctx, &mine)
	}
	if err != nil {
		return err
	}
	s.fence, s.inherited = s.revision, mine.Inherited
	if !s.current() {
		return errAway
	}
	return nil
}

func (s *lease) takeOver(ctx context.Context, mine *nameRecord) error {
	l := s.ledger
	found, err := l.readName(ctx, s.key)
	if err != nil {
		return err
	}
	mine.Inherited = found.filled
	if owner := found.record.Owner; owner == l.id {
		// An acknowledgement was lost. Writing again proves that the read is fresh.
		mine.Inherited = found.record.Inherited
	} else if owner != 0 {
		if ended, err := l.ended(ctx, found.record); err != nil {
			return err
		} else if !ended {
			return &fleet.Taken{Owner: owner}
		}
	}
	// The last write, if there was one, no longer counts.
	s.unsure = s.unsure || s.fence != 0
	s.fence, s.revision = 0, found.revision
	return s.write(ctx, *mine)
}

// abandon ends a lease that nobody was given, and has its record freed if it may
// have one.
func (s *lease) abandon() {
	s.released.Store(true)
	s.unsure = s.unsure || s.fence != 0
	s.fence = 0
	s.phase.Store(over)
	if s.unsure {
		s.ledger.frayed.Store(true)
	} else {
		s.drop()
	}
}

// Owner implements fleet.Ledger.
func (l *Ledger) Owner(ctx context.Context, name string) (owner fleet.NodeID, err error) {
	key, err := keyOf(nameKeys, name)
	if err != nil {
		return 0, err
	}
	err = l.call(ctx, func(ctx context.Context) error {
		found, err := l.readName(ctx, key)
		if err != nil || found.record.Owner == 0 {
			return err
		}
		_, live := l.table.recall(found.record.Owner)
		if !live {
			ended, err := l.ended(ctx, found.record)
			if err != nil || ended {
				return err
			}
		}
		owner = found.record.Owner
		return nil
	})
	return owner, err
}
