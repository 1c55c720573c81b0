package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
)

// A standing is what this node knows of its own lease. It is replaced, never
// changed.
type standing struct {
	term uint32
	// until is when doubt begins, and steady since when no renewal has failed.
	until, steady time.Time
	failing       bool
	revision      uint64
}

// ownKey is what the next renewal will expect and write. It belongs to the
// goroutine that renews.
type ownKey struct {
	revision uint64
	term     uint32
}

func (l *Ledger) holds(st *standing) bool {
	// The next to open a sole store does not wait for the TTL.
	return time.Now().Before(st.until) && !l.closed.Load() && (l.broker.Sole() == "" || l.broker.Connected())
}

// Sound implements fleet.Ledger.
func (l *Ledger) Sound() bool {
	st := l.standing.Load()
	return l.holds(st) && !st.failing && l.broker.Connected()
}

// takeID skips a number if an acknowledgement is lost.
func (l *Ledger) takeID(ctx context.Context) error {
	last, err := read[fleet.NodeID](ctx, l.broker, l.nodes, lastIDKey)
	if err != nil {
		return err
	}
	if last.record >= fleet.MaxNodeID {
		return fmt.Errorf("all %d node ids have been used; move the cluster to another NATS prefix", fleet.MaxNodeID)
	}
	l.id = last.record + 1
	_, err = l.broker.Swap(ctx, l.nodes, lastIDKey, encode(l.id), last.revision)
	return err
}

func (l *Ledger) keepRenewing(ctx context.Context, own *ownKey) {
	period := l.cfg.TTL / 5
	next := time.NewTimer(period)
	defer next.Stop()
	for {
		select {
		case <-next.C:
		case <-l.renewNow:
		case <-ctx.Done():
			return
		}
		next.Reset(period)
		// One that NATS drops leaves time for another before doubt begins.
		try, cancel := context.WithTimeout(ctx, min(2*period, 2*time.Second))
		err := l.renew(try, own)
		cancel()
		if err != nil && ctx.Err() == nil {
			l.fail(err)
			next.Reset(min(period/4, 100*time.Millisecond))
		}
	}
}

func (l *Ledger) renew(ctx context.Context, own *ownKey) error {
	if !l.broker.Connected() {
		return errAway
	}
	err := l.writeOwn(ctx, own)
	if broker.Conflict(err) {
		if err = l.readOwn(ctx, own); err == nil {
			err = l.writeOwn(ctx, own)
		}
	}
	return err
}

func (l *Ledger) writeOwn(ctx context.Context, own *ownKey) error {
	record := encode(nodeRecord{Term: own.term, Run: l.run, TTL: l.cfg.TTL, Sole: l.broker.Sole(), Node: l.table.own()})
	// Nobody can see the write, and begin to count a TTL, before this.
	sent := time.Now()
	revision, err := l.broker.Swap(ctx, l.nodes, nodeKey(l.id), record, own.revision)
	if err != nil {
		return err
	}
	own.revision = revision
	l.stand(&standing{term: own.term, until: sent.Add(l.cfg.TTL * 4 / 5), revision: revision})
	return nil
}

// readOwn finds out why the key has moved: an acknowledgement was lost, which
// breaks no term, or the node was buried, or NATS has lost writes.
func (l *Ledger) readOwn(ctx context.Context, own *ownKey) error {
	s, err := read[nodeRecord](ctx, l.broker, l.nodes, nodeKey(l.id))
	if err != nil {
		return err
	}
	live := s.filled && !s.record.Ended
	if live && s.record.Run != l.run {
		return fmt.Errorf("NATS has lost its store and given the id %d to another node; restart this one", l.id)
	}
	if !live || s.revision < own.revision {
		own.term = max(own.term, s.record.Term) + 1
	}
	own.revision = s.revision
	return nil
}

// stand takes up the standing that a renewal has won.
func (l *Ledger) stand(st *standing) {
	old := l.standing.Load()
	st.steady = old.steady
	if old.failing || !l.holds(old) {
		st.steady = time.Now()
	}
	l.standing.Store(st)
	l.doubt.Reset(time.Until(st.until))
	l.table.expect(old.revision)
	buried := old.term != 0 && st.term != old.term
	if buried {
		l.series.burials.Inc()
		l.log.Warn("this node was taken for dead, and is confirming its leases", "node", l.id)
		l.frayed.Store(true)
	} else if old.failing {
		l.log.Info("this node renews its lease again", "node", l.id)
	}
	if buried || !l.holds(old) {
		l.tellAll(true)
	}
	l.tendNow.raise()
	l.mendNow.raise()
}

func (l *Ledger) fail(err error) {
	l.series.failedRenewals.Inc()
	if st := *l.standing.Load(); !st.failing {
		st.failing = true
		l.standing.Store(&st)
		l.log.Warn("this node cannot renew its lease", "node", l.id, "error", err)
	}
}

func (l *Ledger) onDoubt() {
	if !l.holds(l.standing.Load()) && !l.closed.Load() {
		l.series.doubts.Inc()
		l.log.Warn("this node's leases are in doubt", "node", l.id)
		l.tellAll(false)
	}
}

func (l *Ledger) tellAll(lapsed bool) {
	for _, s := range l.allLeases() {
		s.tell(lapsed)
	}
}

// Report implements fleet.Ledger.
func (l *Ledger) Report(status fleet.Status) {
	if old := l.table.report(status); old.Ready != status.Ready || old.Draining != status.Draining {
		l.renewNow.raise()
	}
}
