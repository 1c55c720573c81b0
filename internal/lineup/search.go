package lineup

import (
	"math"
	"time"
)

// A search fills the teams one after another with the tickets nearest in rating
// to an anchor. It backtracks over the sizes of parties, within a budget.
type search struct {
	*round
	anchor  int
	at      time.Duration
	least   int
	budget  int
	cursors []cursor
	picks   []pick
	options []option // a stack, with a frame for each pick
	failed  map[state]bool

	tried  []int // the tickets that this run has picked
	wasted int   // steps of the round's failed runs
	futile []int // by ticket, the steps of the last failed run that picked it
}

// affordable is the steps that a round may waste before it economises.
const affordable = 50_000

// spares reports whether to leave a ticket for a later round. In a crowd that is
// too small for a match, each would repeat the same long search. So once much
// has been wasted they take turns by lot, the more rarely the longer it was.
func (s *search) spares(i int) bool {
	return s.wasted > affordable && scatter(uint64(s.now)+uint64(i))%uint64(1+s.futile[i]/2) != 0
}

type pick struct{ ticket, team int }

// An option is the best ticket of one size, and its cursor once it is picked.
type option struct {
	ticket, shelf int
	distance      float64
	after         cursor
}

// A state is what matters of a path: the same sizes in another order fail too.
type state struct {
	sizes      uint64 // a hash of how many there are of each
	team, room int
}

// A span has the ratings in a group, and those that all of it accept.
type span struct{ lowest, highest, floor, ceiling float64 }

// with returns the span with one more ticket, and whether every two in it accept each other.
func (s *search) with(g span, i int) (span, bool) {
	t := &s.tickets[i]
	window := s.Rating.At(s.at - t.Since)
	g = span{min(g.lowest, t.Rating), max(g.highest, t.Rating), max(g.floor, t.Rating-window), min(g.ceiling, t.Rating+window)}
	return g, g.floor <= g.lowest && g.highest <= g.ceiling
}

// run returns teams of at least so many players and marks them taken, or returns nil.
func (s *search) run(anchor int, shelves []*shelf, at time.Duration, least int) [][]int {
	t := &s.tickets[anchor]
	s.anchor, s.at, s.least, s.budget = anchor, at, least, 64+4*s.Teams*(s.TeamSize+1)
	s.cursors, s.tried, s.picks = s.cursors[:0], s.tried[:0], append(s.picks[:0], pick{anchor, 0})
	if len(s.failed) > 64 {
		s.failed = make(map[state]bool) // clearing would cost its full size each time
	}
	clear(s.failed)
	for _, shelf := range shelves {
		s.cursors = append(s.cursors, shelf.around(t.Rating))
	}
	inf := math.Inf(1)
	alone, _ := s.with(span{inf, -inf, -inf, inf}, anchor)
	if !s.extend(state{room: s.TeamSize - t.Size}, alone) {
		s.wasted += len(s.tried)
		for _, i := range s.tried {
			s.futile[i] = len(s.tried)
		}
		return nil
	}
	teams := make([][]int, s.Teams)
	for _, p := range s.picks {
		teams[p.team], s.taken[p.ticket] = append(teams[p.team], p.ticket), true
	}
	return teams
}

func (s *search) extend(st state, g span) bool {
	if st.team == s.Teams {
		return true
	}
	if s.budget <= 0 && s.least > 0 || s.failed[st] {
		return false
	}
	s.budget--
	if s.pick(st, g) || s.TeamSize-st.room >= s.least && s.extend(state{st.sizes, st.team + 1, s.TeamSize}, g) {
		return true
	}
	s.failed[st] = true
	return false
}

// pick tries one more ticket of each size that fits, the nearest first.
func (s *search) pick(st state, g span) bool {
	base := len(s.options)
	defer func() { s.options = s.options[:base] }()
	for i, c := range s.cursors {
		if c.size > st.room {
			continue
		}
		if ticket, distance := s.suitable(&c, g); ticket >= 0 {
			s.options = append(s.options, option{ticket, i, distance, c})
			for at := len(s.options) - 1; at > base && s.before(s.options[at], s.options[at-1]); at-- {
				s.options[at], s.options[at-1] = s.options[at-1], s.options[at]
			}
		}
	}
	for at, end := base, len(s.options); at < end; at++ {
		o := s.options[at]
		saved := s.cursors[o.shelf]
		s.cursors[o.shelf], s.picks = o.after, append(s.picks, pick{o.ticket, st.team})
		s.tried = append(s.tried, o.ticket)
		grown, _ := s.with(g, o.ticket)
		if s.extend(state{st.sizes + scatter(uint64(saved.size)), st.team, st.room - saved.size}, grown) {
			return true
		}
		s.cursors[o.shelf], s.picks = saved, s.picks[:len(s.picks)-1]
	}
	return false
}

func (s *search) before(a, b option) bool {
	return a.distance < b.distance || a.distance == b.distance && s.tickets[a.ticket].Since < s.tickets[b.ticket].Since
}

// suitable moves c past the nearest ticket that can join the group, or returns -1.
func (s *search) suitable(c *cursor, g span) (ticket int, distance float64) {
	rating := s.tickets[s.anchor].Rating
	for range maxSkips {
		if ticket, distance = c.next(rating); ticket < 0 || distance > max(g.ceiling-rating, rating-g.floor) {
			break
		}
		if _, ok := s.with(g, ticket); ok && ticket != s.anchor {
			return ticket, distance
		}
	}
	return -1, 0
}

// scatter hashes a number.
func scatter(x uint64) uint64 {
	x *= 0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	return x ^ x>>27
}
