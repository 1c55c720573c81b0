package matchmaking

import (
	"context"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

const (
	// pollWait is how long a poll waits for a change.
	pollWait = 10 * time.Second
	// pagePlayers bounds an answer to a poll, far below what a call can carry.
	pagePlayers = 512
)

// A feed tracks what the matcher has yet to hear of a node's tickets and offers
// in one queue. It grows only with those, also when nobody reads it.
type feed struct {
	reader      string
	stale, sent map[string]bool
	changed     chan struct{} // nil unless a poll waits
}

// touch notes that a ticket or an offer is new, or has changed.
func (f *feed) touch(id string) {
	if f.reader == "" {
		return
	}
	f.stale[id] = true
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

func (f *feed) drop(id string) {
	if delete(f.stale, id); f.sent[id] {
		f.touch(id)
	}
}

func (q *Queue) poll(ctx context.Context, _ fleet.NodeID, req pollReq) (pollRsp, error) {
	rsp, changed := q.changes(req.Reader, true)
	if changed == nil {
		return rsp, nil
	}
	timer := time.NewTimer(pollWait)
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	case <-ctx.Done():
		return rsp, wire.ErrUnavailable
	case <-q.desk.Inside.Draining().Done():
		return rsp, wire.ErrUnavailable
	}
	rsp, _ = q.changes(req.Reader, false)
	return rsp, nil
}

// changes returns a page of news, or else a channel that is closed when there is
// some. Only a poll that has just arrived may take the feed from another reader.
func (q *Queue) changes(reader string, arrived bool) (rsp pollRsp, changed <-chan struct{}) {
	d, f := q.desk, &q.feed
	d.mu.Lock()
	defer d.mu.Unlock()
	if f.reader != reader {
		if !arrived {
			return rsp, nil
		}
		q.restartFeed(reader)
		rsp.Afresh = true
	}
	if len(f.stale) == 0 && !rsp.Afresh {
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		return rsp, f.changed
	}
	room := pagePlayers
	for id := range f.stale {
		if room <= 0 {
			rsp.More = true
			break
		}
		delete(f.stale, id)
		f.sent[id] = true
		if st := d.stubs[id]; st != nil {
			rsp.Tickets = append(rsp.Tickets, st.entry)
			room -= len(st.Players) - 1
		} else if o := q.offers[id]; o != nil {
			listed := o.opening
			listed.Places = slices.Clone(listed.Places)
			rsp.Offers = append(rsp.Offers, listed)
		} else {
			rsp.Gone = append(rsp.Gone, id)
			delete(f.sent, id)
		}
		room--
	}
	return rsp, nil
}

func (q *Queue) restartFeed(reader string) {
	if q.feed.changed != nil {
		close(q.feed.changed)
	}
	q.feed = feed{reader: reader, stale: make(map[string]bool), sent: make(map[string]bool)}
	for id, st := range q.desk.stubs {
		if st.queue == q && st.entered && st.leads() {
			q.feed.touch(id)
		}
	}
	for id := range q.offers {
		q.feed.touch(id)
	}
}
