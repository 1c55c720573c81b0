package matchmaking

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"

	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// A Vacancy is places in a running match. [Match.Vacancy] fills in all but Seat and Done.
type Vacancy struct {
	// Match is for Result.Match, in up to 256 bytes.
	Match string
	// Places has the number of vacant places in each team.
	Places []int
	// Version and Region are those of the match's tickets. Rating and a ticket's
	// must be within each other's windows.
	Version, Region string
	Rating          float64
	// Seat seats one ticket's players in a team. It runs in the process that made
	// the offer, possibly for several tickets at once. An error must mean that
	// nobody was seated, and the ticket waits on unless it is blamed. Any error
	// but wire.ErrNoSession, wire.ErrUnavailable or a [Blame] withdraws the offer.
	Seat func(ctx context.Context, team int, players []Player) error
	// Done, if set, withdraws the offer when it is closed.
	Done <-chan struct{}
}

// An offer is a Vacancy on the node that made it. Places is guarded by desk.mu.
type offer struct {
	opening
	vacancy   Vacancy
	seating   int
	withdrawn chan struct{}
}

// Offer lets the queue's tickets fill vacant places, which they do in preference
// to starting a match. It never waits, so a room's loop may call it. The offer
// lasts until it is filled or withdrawn. After withdraw has returned, Seat runs
// only for tickets that had been given their places before.
//
// It fails with wire.ErrInvalidField or wire.ErrServerFull.
func (q *Queue) Offer(v Vacancy) (withdraw func(), err error) {
	if invalid := v.check(); invalid != nil {
		return nil, invalid
	}
	d := q.desk
	o := &offer{
		opening: opening{ID: rand.Text(), Version: v.Version, Region: v.Region, Since: d.now(), Rating: v.Rating, Places: slices.Clone(v.Places)},
		vacancy: v, withdrawn: make(chan struct{}),
	}
	withdraw = func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		q.withdraw(o)
	}
	if slices.Max(o.Places) == 0 {
		return withdraw, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(q.offers) >= maxListed {
		return nil, wire.ErrServerFull
	}
	q.offers[o.ID] = o
	q.series.offers.Inc()
	q.feed.touch(o.ID)
	if v.Done != nil {
		go func() {
			select {
			case <-v.Done:
			case <-o.withdrawn:
			case <-d.Inside.Draining().Done():
			}
			withdraw()
		}()
	}
	return withdraw, nil
}

func (v *Vacancy) check() *wire.Error {
	switch {
	case v.Seat == nil:
		return wire.Invalid("seat", "required", "")
	case len(v.Places) == 0:
		return wire.Invalid("places", "required", "")
	case len(v.Places) > maxPlaces:
		return wire.Invalid("places", "max_count", strconv.Itoa(maxPlaces))
	case slices.Min(v.Places) < 0:
		return wire.Invalid("places", "min", "0")
	}
	return cmp.Or(clustered.CheckText("match", v.Match, maxVersion), clustered.CheckText("version", v.Version, maxVersion), clustered.CheckText("region", v.Region, maxName), checkRating(v.Rating))
}

func (q *Queue) withdraw(o *offer) {
	if q.offers[o.ID] != nil {
		delete(q.offers, o.ID)
		close(o.withdrawn)
		q.series.offers.Dec()
		q.feed.drop(o.ID)
	}
}

// takePlaces returns the offer, unless the matcher's copy of it was out of date.
func (q *Queue) takePlaces(req fillReq) *offer {
	q.desk.mu.Lock()
	defer q.desk.mu.Unlock()
	o := q.offers[req.Offer]
	if o == nil || req.Team < 0 || req.Team >= len(o.Places) || o.Places[req.Team] < len(req.Players) {
		return nil
	}
	select {
	case <-o.vacancy.Done:
		return nil
	default:
	}
	o.Places[req.Team] -= len(req.Players)
	o.seating++
	q.feed.touch(o.ID)
	return o
}

func (d *desk) fill(ctx context.Context, _ fleet.NodeID, req fillReq) (outcome, error) {
	q := d.queues[req.Queue]
	if q == nil {
		return outcome{}, nil
	}
	o := q.takePlaces(req)
	if o == nil {
		return outcome{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, q.config.StartTimeout)
	defer cancel()
	out := q.attempt(ctx, o.vacancy.Match, func() error { return o.vacancy.Seat(ctx, req.Team, playersOf(req.Players)) })

	d.mu.Lock()
	defer d.mu.Unlock()
	o.seating--
	switch {
	case out.Reason != nil && out.Blamed == nil:
		q.withdraw(o)
		if !errors.Is(out.Reason, wire.ErrOutcomeUnknown) {
			out.Reason = nil // the match is at fault, not the ticket
		}
	case !out.Matched && q.offers[o.ID] != nil:
		o.Places[req.Team] += len(req.Players)
		q.feed.touch(o.ID)
	case o.seating == 0 && slices.Max(o.Places) == 0:
		q.withdraw(o)
	}
	return out, nil
}
