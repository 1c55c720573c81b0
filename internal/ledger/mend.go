package ledger

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/evenstep/evenstep/internal/broker"
)

// menders is how many records are written at once after a burial.
const menders = 64

// mend confirms the leases of an earlier term and frees those that are over. It
// runs after every renewal, so what fails here is soon tried again.
func (l *Ledger) mend(ctx context.Context) {
	if !l.frayed.Swap(false) {
		return
	}
	var group errgroup.Group
	group.SetLimit(menders)
	var failed atomic.Bool
	for _, s := range l.allLeases() {
		phase := s.phase.Load()
		if phase == taking || phase == granted && s.term.Load() == l.standing.Load().term {
			continue
		}
		if l.away() {
			failed.Store(true)
			break
		}
		group.Go(func() error {
			err := l.retry(ctx, callTimeout, s.confirm)
			s.tell(false)
			if err == nil && s.phase.Load() == over {
				err = l.retry(ctx, callTimeout, s.settle)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || failed.Load() {
		l.frayed.Store(true)
		l.log.Debug("some leases have yet to be confirmed or freed", "error", err)
	}
}

// confirm moves a granted lease into the present term, or finds it lost. The
// write defeats whoever has read the record and is about to take it.
func (s *lease) confirm(ctx context.Context) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	defer s.endTurn()
	if s.phase.Load() != granted {
		return nil
	}
	l := s.ledger
	err := s.write(ctx, nameRecord{Owner: l.id, Term: l.standing.Load().term, Fence: s.fence, Inherited: s.inherited})
	if !broker.Conflict(err) {
		return err
	}
	found, failed := l.readName(ctx, s.key)
	if failed != nil {
		return failed
	}
	if found.record.Owner == l.id && found.record.Fence == s.fence {
		s.revision = found.revision
		return err
	}
	s.unsure = true
	if s.end() {
		l.series.lost.Inc()
	}
	return nil
}

// settle makes sure that the record of a lease which is over does not name this
// node, and that no delayed write can make it.
func (s *lease) settle(ctx context.Context) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	defer s.endTurn()
	if s.settled {
		return nil
	}
	var err error
	if s.unsure {
		err = s.settleUnsure(ctx)
	} else {
		err = s.free(ctx, s.revision, !s.spent.Load())
	}
	if err != nil {
		s.unsure = true
		return err
	}
	s.drop()
	return nil
}

func (s *lease) settleUnsure(ctx context.Context) error {
	l := s.ledger
	found, err := l.readName(ctx, s.key)
	switch {
	case err != nil:
		return err
	case found.record.Owner == l.id && s.fence == 0:
		// Nobody was given it, so what was left stays for the next holder.
		return s.free(ctx, found.revision, found.record.Inherited)
	case found.record.Owner == l.id:
		return s.free(ctx, found.revision, !s.spent.Load())
	case !found.filled:
		return s.free(ctx, found.revision, false)
	case found.revision <= s.revision:
		// Our write may still be on its way. Moving the revision on refuses it.
		_, err = l.broker.Swap(ctx, l.names, s.key, encode(found.record), found.revision)
	}
	return err
}

func (s *lease) free(ctx context.Context, revision uint64, bequeath bool) error {
	l := s.ledger
	if !bequeath {
		return l.remove(ctx, l.names, s.key, revision)
	}
	_, err := l.broker.Swap(ctx, l.names, s.key, encode(nameRecord{}), revision)
	return err
}
