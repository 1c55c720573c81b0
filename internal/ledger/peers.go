package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
)

// feedSubject is where NATS repeats each write to the bucket of nodes. A watch
// would be a consumer on one server, and blind for many seconds when that dies.
// What the feed drops shows as a gap in the revisions, and is read from the leader.
func (l *Ledger) feedSubject() string { return l.broker.Subject("ledger", "nodes", ">") }

func (l *Ledger) onFeed(m *nats.Msg) {
	revision, err := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return
	}
	s := slot[nodeRecord]{revision: revision, filled: len(m.Data) > 0}
	id, ok := parseID(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:])
	if ok && (!s.filled || json.Unmarshal(m.Data, &s.record) == nil) {
		l.table.apply(id, s)
	}
	if !l.table.advance(revision-1, revision) {
		l.tendNow.raise()
	}
}

func parseID(key string) (fleet.NodeID, bool) {
	id, err := strconv.ParseUint(key, 10, 32)
	return fleet.NodeID(id), err == nil
}

// catchUp reads every key that has changed since the last revision accounted for.
func (l *Ledger) catchUp(ctx context.Context) error {
	for {
		seen, _ := l.table.progress()
		e, err := l.broker.Next(ctx, l.nodes, seen)
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if id, ok := parseID(e.Key()); ok {
			if s, err := decode[nodeRecord](e); err == nil {
				l.table.apply(id, s)
			} else {
				l.log.Error("a node is left out of the table", "error", err)
			}
		}
		l.table.advance(seen, e.Revision())
	}
}

// hideStale unlists the nodes that were overdue before this one came. NATS's
// clock is no proof, so their names wait for their burial.
func (l *Ledger) hideStale(ctx context.Context) error {
	own, err := l.readNode(ctx, l.id)
	if err == nil {
		l.table.hide(own.written)
	}
	return err
}

// tend runs after every renewal, so what fails here is soon tried again.
func (l *Ledger) tend(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var err error
	if _, behind := l.table.progress(); behind {
		err = l.catchUp(ctx)
	}
	if err == nil {
		err = l.bury(ctx)
	}
	if err != nil {
		l.log.Debug("the table of nodes may be behind", "error", err)
	}
}

// bury ends the term of each node that has been silent for its TTL, all of which
// this node has spent in touch with NATS. So an outage buries nobody.
func (l *Ledger) bury(ctx context.Context) error {
	st, sound := l.standing.Load(), l.Sound()
	for id, p := range l.table.overdue(func(p *peer) bool {
		if p.record.Sole != "" && p.record.Sole != l.broker.Sole() {
			return true
		}
		return sound && min(time.Since(p.heard), time.Since(st.steady)) >= p.record.TTL
	}) {
		err := l.markEnded(ctx, id, p.record.Term, p.revision)
		if err == nil {
			l.series.deaths.Inc()
			l.log.Warn("a node has died", "node", id, "name", p.last.Name)
		} else if broker.Conflict(err) {
			var s slot[nodeRecord]
			if s, err = l.readNode(ctx, id); err == nil && s.revision == 0 {
				l.table.forget(id)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) markEnded(ctx context.Context, id fleet.NodeID, term uint32, revision uint64) (err error) {
	mark := slot[nodeRecord]{record: nodeRecord{Term: term, Ended: true}, filled: true}
	if mark.revision, err = l.broker.Swap(ctx, l.nodes, nodeKey(id), encode(mark.record), revision); err == nil {
		l.table.apply(id, mark)
	}
	return err
}

func (l *Ledger) readNode(ctx context.Context, id fleet.NodeID) (slot[nodeRecord], error) {
	s, err := read[nodeRecord](ctx, l.broker, l.nodes, nodeKey(id))
	if err == nil {
		l.table.apply(id, s)
	}
	return s, err
}

// ended reports whether the term in which a name was last written is certainly
// over, and its owner not back to confirm it.
func (l *Ledger) ended(ctx context.Context, r nameRecord) (bool, error) {
	s, err := l.readNode(ctx, r.Owner)
	if err != nil || s.filled && !s.record.Ended {
		return false, err
	}
	if s.record.Term < r.Term {
		// The key was swept or the read is stale, and only a write can tell which.
		err = l.markEnded(ctx, r.Owner, r.Term, s.revision)
	}
	return err == nil, err
}

// Lookup returns a live node, from the table or else from NATS. While NATS is
// away, any node that was live in the last ten minutes counts.
func (l *Ledger) Lookup(ctx context.Context, id fleet.NodeID) (fleet.Node, bool) {
	if n, live := l.table.recall(id); live {
		return n, true
	}
	err := l.call(ctx, func(ctx context.Context) error {
		_, err := l.readNode(ctx, id)
		return err
	})
	if n, live := l.table.recall(id); live || err != nil && n.ID != 0 {
		return n, true
	}
	return fleet.Node{}, false
}
