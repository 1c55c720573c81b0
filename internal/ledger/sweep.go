package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
)

const sweepTimeout = 10 * time.Minute

// keepSweeping sweeps whenever this is the oldest node. Two at once do no harm.
func (l *Ledger) keepSweeping(ctx context.Context) {
	// The first comes early, for the sake of processes that never run for long.
	for wait := l.cfg.sweepEvery / 12; ; wait = l.cfg.sweepEvery {
		if !pause.For(ctx, wait) {
			return
		}
		if l.Nodes()[0].ID != l.id || !l.Sound() {
			continue
		}
		if err := l.sweep(ctx); err != nil && ctx.Err() == nil {
			l.log.Warn("the ledger was not swept to the end", "error", err)
		}
	}
}

// sweep removes what nobody has wanted for a day, by NATS's clock. A wrong clock
// could cost an inheritance, but no live node's name and no stash.
func (l *Ledger) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	own, err := l.broker.Last(ctx, l.nodes, nodeKey(l.id))
	if err != nil {
		return err
	}
	before := own.Created().Add(-l.cfg.keep)
	gone := map[fleet.NodeID]slot[nodeRecord]{}
	known := map[fleet.NodeID]bool{}
	err = scan(ctx, l.nodes, "*", func(key string, s slot[nodeRecord]) error {
		if id, ok := parseID(key); ok {
			known[id] = true
			if s.record.Ended && s.written.Before(before) {
				gone[id] = s
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = scan(ctx, l.names, nameKeys+"*", func(key string, s slot[nameRecord]) error {
		owner := s.record.Owner
		if !s.written.Before(before) {
			return nil
		}
		if owner == 0 || gone[owner].filled && gone[owner].record.Term >= s.record.Term {
			return l.sweepKey(ctx, l.names, key, s.revision)
		}
		if !known[owner] || gone[owner].filled {
			// This marks its owner as ended, if it is, for a later sweep to find.
			known[owner] = true
			delete(gone, owner)
			return l.call(ctx, func(ctx context.Context) error {
				_, err := l.ended(ctx, s.record)
				return err
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	for id, s := range gone {
		if err := l.sweepKey(ctx, l.nodes, nodeKey(id), s.revision); err != nil {
			return err
		}
	}
	return l.sweepObjects(ctx, before)
}

// scan visits the keys that match filter and hold a T. They may be stale.
func scan[T any](ctx context.Context, kv jetstream.KeyValue, filter string, visit func(string, slot[T]) error) error {
	w, err := kv.Watch(ctx, filter, jetstream.IgnoreDeletes())
	if err != nil {
		return err
	}
	defer func() {
		_ = w.Stop() // Its consumer expires in any case.
		for range w.Updates() {
			// The watcher's goroutine may be waiting to send.
		}
	}()
	for {
		e, open := <-w.Updates()
		if !open {
			return errors.Join(errAway, ctx.Err())
		} else if e == nil {
			return nil
		}
		if s, err := decode[T](e); err == nil {
			if err := visit(e.Key(), s); err != nil {
				return err
			}
		}
	}
}

func (l *Ledger) sweepKey(ctx context.Context, kv jetstream.KeyValue, key string, revision uint64) error {
	return l.call(ctx, func(ctx context.Context) error {
		err := l.remove(ctx, kv, key, revision)
		if err == nil {
			l.series.swept.Inc()
		} else if broker.Conflict(err) {
			return nil
		}
		return err
	})
}

// sweepObjects removes the parts that no stash points at, and the chunks of parts
// that were never finished.
func (l *Ledger) sweepObjects(ctx context.Context, before time.Time) error {
	// A handle of its own, since Info changes it.
	stream, err := l.broker.JetStream().Stream(ctx, l.objectStream.CachedInfo().Config.Name)
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return err
	}
	// A list that came in pages may have missed a part, whose chunks must stay.
	kinds := []string{"M", "C"}
	if len(info.State.Subjects) >= server.JSMaxSubjectDetails-1000 {
		kinds = kinds[:1]
	}
	owned := map[string]bool{}
	for _, kind := range kinds {
		for subject := range info.State.Subjects {
			if !strings.HasPrefix(subject, l.objectSubject(kind, "")) || owned[subject] {
				continue
			}
			err := l.call(ctx, func(ctx context.Context) error {
				m, err := stream.GetLastMsgForSubject(ctx, subject)
				switch {
				case errors.Is(err, jetstream.ErrMsgNotFound):
					return nil
				case err != nil:
					return err
				case kind == "M":
					return l.sweepPart(ctx, m, before, owned)
				case m.Time.Before(before):
					l.series.swept.Inc()
					return l.purge(ctx, subject)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// sweepPart looks at the object that m describes, and notes its chunks in owned.
func (l *Ledger) sweepPart(ctx context.Context, m *jetstream.RawStreamMsg, before time.Time, owned map[string]bool) error {
	var part jetstream.ObjectInfo
	if err := json.Unmarshal(m.Data, &part); err != nil {
		return err
	}
	owned[l.objectSubject("C", part.NUID)] = true
	if !m.Time.Before(before) {
		return nil
	}
	stash, err := read[stashRecord](ctx, l.broker, l.names, part.Description)
	if err != nil || strings.HasPrefix(part.Name, stash.record.ID+".") {
		return err
	}
	l.series.swept.Inc()
	return l.removeObject(ctx, part.Name)
}
