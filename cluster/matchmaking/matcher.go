package matchmaking

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/lineup"
	"github.com/evenstep/evenstep/internal/pause"
)

const (
	// recheckEvery is how often a node asks for a lease whose holder looks well.
	recheckEvery = 5 * time.Second
	maxStarts    = 64
)

// campaign makes a game node the queue's matcher whenever nobody else is, until it leaves.
func (q *Queue) campaign(alive context.Context) {
	d, leaving := q.desk, q.desk.Inside.Leaving()
	var holder fleet.NodeID
	var asked time.Time
	for going := true; going; going = pause.For(leaving, watchEvery) {
		self, _ := d.node(d.Ledger.Self())
		if other, _ := d.node(holder); !self.Game || !d.Ledger.Sound() || other.Ready && time.Since(asked) < recheckEvery {
			continue
		}
		// Not under leaving: giving up half-way could leave the lease with nobody to free it.
		ctx, cancel := context.WithTimeout(alive, callTimeout)
		lease, err := d.Ledger.Acquire(ctx, "matchmaking/"+q.name, nil)
		cancel()
		holder, asked = 0, time.Now()
		if taken, ok := errors.AsType[*fleet.Taken](err); ok {
			holder = taken.Owner
		} else if err == nil {
			m := &matcher{Queue: q, lease: lease, alive: alive, slots: make(chan struct{}, maxStarts), listings: make(map[string]*listing)}
			m.run(leaving)
			ctx, cancel := context.WithTimeout(alive, callTimeout)
			_ = lease.Release(ctx, false) // the ledger goes on trying
			cancel()
		}
	}
}

// A matcher is one term of a node as the one that matches a queue.
type matcher struct {
	*Queue
	lease fleet.Lease
	alive context.Context
	slots chan struct{}

	mu       sync.Mutex
	listings map[string]*listing
}

// A listing is the matcher's copy of a ticket or of an offer.
type listing struct {
	node   fleet.NodeID
	entry  *entry // nil for an offer
	ticket lineup.Ticket

	// Guarded by matcher.mu.
	offer  opening
	busy   int
	rested time.Time // it is left out until then
}

func (m *matcher) run(ctx context.Context) {
	m.series.matcher.Set(1)
	defer m.series.matcher.Set(0)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ticker := time.NewTicker(m.config.Interval)
	defer ticker.Stop()
	followed := make(map[fleet.NodeID]context.Context)
	for m.lease.State() != fleet.Lost {
		maps.DeleteFunc(followed, func(_ fleet.NodeID, following context.Context) bool { return following.Err() != nil })
		for _, node := range m.desk.Ledger.Nodes() {
			if followed[node.ID] == nil {
				following, stop := context.WithCancel(ctx)
				followed[node.ID] = following
				m.desk.Inside.Go(func(context.Context) {
					defer stop()
					m.follow(following, node.ID)
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if m.inOffice() {
			m.round(ctx)
		}
	}
}

func (m *matcher) inOffice() bool { return m.lease.State() == fleet.Held && m.desk.Ledger.Sound() }

// follow copies a node's tickets and offers until an answer is lost.
func (m *matcher) follow(ctx context.Context, node fleet.NodeID) {
	req := pollReq{rand.Text()}
	for {
		rsp, err := pollCall.of(m.name).call(ctx, m.desk, node, pollWait+callTimeout, req)
		if err != nil {
			m.update(node, pollRsp{Afresh: true})
			pause.For(ctx, time.Second)
			return
		}
		m.update(node, rsp)
		if !rsp.More && !pause.For(ctx, m.config.Interval/4) {
			return
		}
	}
}

func (m *matcher) update(node fleet.NodeID, news pollRsp) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if news.Afresh {
		maps.DeleteFunc(m.listings, func(_ string, l *listing) bool { return l.node == node })
	}
	for _, id := range news.Gone {
		delete(m.listings, id)
	}
	for _, e := range news.Tickets {
		t := lineup.Ticket{Since: e.Since, Size: len(e.Players), Version: e.Version}
		for _, p := range e.Players {
			t.Rating += p.Rating / float64(t.Size)
		}
		for _, r := range e.Routes {
			t.Routes = append(t.Routes, lineup.Route(r))
		}
		m.listings[e.ID] = &listing{node: node, entry: e, ticket: t}
	}
	for _, o := range news.Offers {
		if m.listings[o.ID] == nil {
			m.listings[o.ID] = &listing{node: node}
		}
		m.listings[o.ID].offer = o
	}
}

func (m *matcher) round(ctx context.Context) {
	var (
		waiting, vacant []*listing
		tickets         []lineup.Ticket
		offers          []lineup.Offer
		offerIDs        []string
	)
	began := time.Now()
	m.mu.Lock()
	for id, l := range m.listings {
		switch o := &l.offer; {
		case l.busy > 0 || began.Before(l.rested):
		case l.entry != nil:
			waiting, tickets = append(waiting, l), append(tickets, l.ticket)
		default:
			vacant, offerIDs = append(vacant, l), append(offerIDs, id)
			offers = append(offers, lineup.Offer{Since: o.Since, Places: o.Places, Rating: o.Rating, Version: o.Version, Region: o.Region})
		}
	}
	m.mu.Unlock()
	if len(tickets) == 0 {
		return
	}
	matches, fills := lineup.Round(m.config.rules(), m.desk.now(), tickets, offers)
	m.series.round.Observe(time.Since(began).Seconds())

	for _, found := range matches {
		p := &proposal{matcher: m, id: rand.Text()}
		match := Match{ID: p.id, Teams: make([][]Player, len(found.Teams)), Version: found.Version, Region: found.Region, teamSize: m.config.TeamSize}
		for team, members := range found.Teams {
			for _, i := range members {
				p.parts = append(p.parts, &part{listing: waiting[i], team: team})
				match.Teams[team] = append(match.Teams[team], playersOf(waiting[i].entry.Players)...)
			}
		}
		p.launch(ctx, func(ctx context.Context) outcome {
			return m.attempt(ctx, p.id, func() error { return m.config.Start(ctx, match) })
		})
	}
	for _, f := range fills {
		p := &proposal{matcher: m, id: rand.Text(), offer: vacant[f.Offer], parts: []*part{{listing: waiting[f.Ticket], team: f.Team}}}
		p.launch(ctx, func(ctx context.Context) outcome {
			return m.fill(ctx, p.offer.node, fillReq{m.name, offerIDs[f.Offer], f.Team, waiting[f.Ticket].entry.Players})
		})
	}
}
