package lineup

import (
	"cmp"
	"math"
	"slices"
)

// maxSkips bounds the unsuitable neighbours that are passed over for one
// choice, which keeps a round linear when nobody suits anybody.
const maxSkips = 64

// A shelf holds tickets of one size, or offers, in order of rating.
type shelf struct {
	size  int
	items []item
	taken []bool // by item.index; shared with the other shelves
}

type item struct {
	rating float64
	index  int
	// hop leads down and up from a taken item, past others that are taken.
	hop [2]int32
}

func (s *shelf) add(index int, rating float64) {
	at := int32(len(s.items))
	s.items = append(s.items, item{rating, index, [2]int32{at - 1, at + 1}})
}

func (r *round) shelveTickets(byAge []int) {
	// Sorting positions in byAge keeps the older first among equal ratings.
	sorted := make([]item, len(byAge))
	for age, i := range byAge {
		sorted[age] = item{rating: r.tickets[i].Rating, index: age}
	}
	slices.SortFunc(sorted, byRating)
	r.parties = make(map[pool][]*shelf)
	for _, it := range sorted {
		i := byAge[it.index]
		t := &r.tickets[i]
		for _, route := range r.routes(t) {
			key := pool{t.Version, route.Region}
			shelves := r.parties[key]
			at := slices.IndexFunc(shelves, func(s *shelf) bool { return s.size == t.Size })
			if at < 0 {
				at, shelves = len(shelves), append(shelves, &shelf{size: t.Size, taken: r.taken})
				r.parties[key] = shelves
			}
			shelves[at].add(i, t.Rating)
		}
	}
}

func (r *round) shelveOffers(offers []Offer) {
	r.offers, r.filled, r.vacant = slices.Clone(offers), make([]bool, len(offers)), make(map[pool]*shelf)
	var sorted []item
	for i, o := range offers {
		if r.offers[i].Places = slices.Clone(o.Places); len(o.Places) > 0 {
			sorted = append(sorted, item{rating: o.Rating, index: i})
		}
	}
	slices.SortFunc(sorted, byRating)
	for _, it := range sorted {
		key := pool{offers[it.index].Version, offers[it.index].Region}
		if r.vacant[key] == nil {
			r.vacant[key] = &shelf{taken: r.filled}
		}
		r.vacant[key].add(it.index, it.rating)
	}
}

func byRating(a, b item) int { return cmp.Or(cmp.Compare(a.rating, b.rating), a.index-b.index) }

// free returns the first position, from at in one direction, that is not taken
// or is off the shelf. It shortens the way for the next time.
func (s *shelf) free(at int32, direction int) int32 {
	end := at
	for end >= 0 && int(end) < len(s.items) && s.taken[s.items[end].index] {
		end = s.items[end].hop[direction]
	}
	for at != end {
		hop := &s.items[at].hop[direction]
		at, *hop = *hop, end
	}
	return end
}

// A cursor walks outwards from a rating. A copy walks on its own.
type cursor struct {
	*shelf
	down, up int32
}

func (s *shelf) around(rating float64) cursor {
	at, _ := slices.BinarySearchFunc(s.items, rating, func(it item, rating float64) int { return cmp.Compare(it.rating, rating) })
	return cursor{s, int32(at - 1), int32(at)}
}

// next returns the nearest item that it has not passed, or -1.
func (c *cursor) next(rating float64) (index int, distance float64) {
	c.down, c.up = c.free(c.down, 0), c.free(c.up, 1)
	below := math.Inf(1)
	if c.down >= 0 {
		below = rating - c.items[c.down].rating
	}
	switch {
	case int(c.up) < len(c.items) && c.items[c.up].rating-rating <= below:
		c.up++
		return c.items[c.up-1].index, c.items[c.up-1].rating - rating
	case c.down >= 0:
		c.down--
		return c.items[c.down+1].index, below
	}
	return -1, 0
}
