// Package lineup decides who plays with whom. It is a pure function from the
// waiting tickets and the time to matches, and imports no network or clock.
package lineup

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Window is a limit that widens with waiting. A Max of 0 is none.
type Window struct{ Start, PerSecond, Max float64 }

// At returns the limit after a wait.
func (w Window) At(waited time.Duration) float64 {
	return min(w.Start+w.PerSecond*max(waited, 0).Seconds(), cmp.Or(w.Max, math.Inf(1)))
}

// Rules are those of one queue.
type Rules struct {
	Teams, TeamSize int
	// A ticket that has waited for ShortAfter, unless that is 0, may start a
	// match whose teams have as few as MinTeamSize players.
	ShortAfter  time.Duration
	MinTeamSize int
	// Timeout is how long a ticket lives.
	Timeout         time.Duration
	Rating, Latency Window
}

// A Route is a ticket's latency to a region.
type Route struct {
	Region  string
	Latency float64
}

// A Ticket is a party, which may be of one.
type Ticket struct {
	Since   time.Duration
	Size    int
	Rating  float64
	Version string
	// Routes are in order of latency, and name no region twice.
	Routes []Route
}

// An Offer is the vacant places, by team, of a running match.
type Offer struct {
	Since           time.Duration
	Places          []int
	Rating          float64
	Version, Region string
}

// A Match has, for each team, the indexes of its tickets.
type Match struct {
	Teams           [][]int
	Version, Region string
}

// A Fill gives a ticket places in an offer. Both are indexes.
type Fill struct{ Ticket, Offer, Team int }

type pool struct{ version, region string }

// A round is the working state of one call of Round.
type round struct {
	Rules
	now     time.Duration
	tickets []Ticket
	taken   []bool
	parties map[pool][]*shelf // one shelf for each size
	offers  []Offer
	filled  []bool
	vacant  map[pool]*shelf
	search  search
}

// Round serves the tickets, oldest first. Each gets places in an offer, else a
// full match, else a short-handed one if it has waited for that. No ticket is
// used twice, and the arguments are left as they were.
func Round(rules Rules, now time.Duration, tickets []Ticket, offers []Offer) (matches []Match, fills []Fill) {
	r := &round{Rules: rules, now: now, tickets: tickets, taken: make([]bool, len(tickets))}
	r.search = search{round: r, failed: make(map[state]bool), futile: make([]int, len(tickets))}
	order := make([]int, 0, len(tickets))
	for i, t := range tickets {
		// A node of another release may have let in a party that fits no team.
		if t.Size >= 1 && t.Size <= rules.TeamSize && now-t.Since < rules.Timeout {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(tickets[a].Since, tickets[b].Since), a-b) })
	r.shelveTickets(order)
	r.shelveOffers(offers)
	for _, i := range order {
		if r.taken[i] {
			continue
		}
		if fill, ok := r.backfill(i); ok {
			fills = append(fills, fill)
		} else if match, ok := r.serve(i); ok {
			r.balance(match.Teams)
			matches = append(matches, match)
		}
	}
	return matches, fills
}

// routes returns those that the ticket accepts by now.
func (r *round) routes(t *Ticket) []Route {
	limit, n := r.Latency.At(r.now-t.Since), 0
	for n < len(t.Routes) && t.Routes[n].Latency <= limit {
		n++
	}
	return t.Routes[:n]
}

func (r *round) serve(i int) (Match, bool) {
	if r.search.spares(i) {
		return Match{}, false
	}
	if match, ok := r.gather(i, r.now, r.TeamSize); ok {
		return match, true
	}
	since := r.tickets[i].Since
	if r.ShortAfter > 0 && r.now-since >= r.ShortAfter {
		if match, ok := r.gather(i, r.now, r.MinTeamSize); ok {
			return match, true
		}
	}
	// Newcomers who match each other at once would never come to accept an
	// outlier. So an old ticket keeps back those who will in time.
	if by := since + r.Timeout - r.Timeout/10; r.now-since >= r.Timeout/4 && by > r.now {
		r.gather(i, by, r.TeamSize)
	}
	return Match{}, false
}

// gather takes teams round a ticket, by the rating windows of the given time.
func (r *round) gather(i int, at time.Duration, least int) (Match, bool) {
	t := &r.tickets[i]
	for _, route := range r.routes(t) {
		if teams := r.search.run(i, r.parties[pool{t.Version, route.Region}], at, least); teams != nil {
			return Match{Teams: teams, Version: t.Version, Region: route.Region}, true
		}
	}
	return Match{}, false
}

// backfill puts a ticket in the emptiest team of the nearest offer that has room.
func (r *round) backfill(i int) (Fill, bool) {
	t := &r.tickets[i]
	window := r.Rating.At(r.now - t.Since)
	for _, route := range r.routes(t) {
		offers := r.vacant[pool{t.Version, route.Region}]
		if offers == nil {
			continue
		}
		c := offers.around(t.Rating)
		for range maxSkips {
			next, distance := c.next(t.Rating)
			if next < 0 || distance > window {
				break
			}
			o := &r.offers[next]
			if most := slices.Max(o.Places); most >= t.Size && distance <= r.Rating.At(r.now-o.Since) {
				team := slices.Index(o.Places, most)
				o.Places[team] -= t.Size
				r.taken[i], r.filled[next] = true, slices.Max(o.Places) == 0
				return Fill{Ticket: i, Offer: next, Team: team}, true
			}
		}
	}
	return Fill{}, false
}
