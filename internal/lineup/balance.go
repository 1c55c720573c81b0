package lineup

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// maxExact is the most tickets in two teams whose every split is tried.
	maxExact = 10
	// passes bounds the times that each two teams are evened out.
	passes = 3
)

// A load is some players, and the sum of their ratings.
type load struct {
	players int
	rating  float64
}

func (l load) plus(o load) load  { return load{l.players + o.players, l.rating + o.rating} }
func (l load) minus(o load) load { return load{l.players - o.players, l.rating - o.rating} }
func (l load) mean() float64     { return l.rating / float64(max(l.players, 1)) }

func (r *round) load(tickets ...int) (l load) {
	for _, i := range tickets {
		t := &r.tickets[i]
		l = l.plus(load{t.Size, t.Rating * float64(t.Size)})
	}
	return l
}

// A gap is how uneven two teams are. Since only a smaller one is accepted, no
// team ever grows beyond the larger or shrinks below the smaller.
type gap struct {
	players int
	rating  float64
}

func gapOf(side, total load) gap {
	other := total.minus(side)
	return gap{max(side.players-other.players, other.players-side.players), math.Abs(side.mean() - other.mean())}
}

func (g gap) less(o gap) bool {
	return g.players < o.players || g.players == o.players && g.rating < o.rating-1e-9
}

// balance evens out the teams' numbers, and then their mean ratings.
func (r *round) balance(teams [][]int) {
	for pass, changed := 0, r.TeamSize > 1; changed && pass < passes; pass++ {
		changed = false
		for a := range teams {
			for b := range a {
				if len(teams[a])+len(teams[b]) <= maxExact {
					changed = r.split(&teams[b], &teams[a]) || changed
					continue
				}
				for n := 0; n < r.TeamSize && (r.trade(&teams[a], &teams[b]) || r.trade(&teams[b], &teams[a])); n++ {
					changed = true
				}
			}
		}
		changed = changed && len(teams) > 2
	}
}

// split tries every way to share out two teams' tickets.
func (r *round) split(a, b *[]int) bool {
	var space [maxExact]int
	all := append(append(space[:0], *a...), *b...)
	if len(all) < 2 {
		return false
	}
	total := r.load(all...)
	best, chosen := gapOf(r.load(*a...), total), uint(0)
	// In a Gray code each step moves one ticket. The last stays put, by symmetry.
	var side load
	for step := uint(1); step < 1<<(len(all)-1); step++ {
		mask, bit := step^step>>1, bits.TrailingZeros(step)
		if moved := r.load(all[bit]); mask>>bit&1 == 1 {
			side = side.plus(moved)
		} else {
			side = side.minus(moved)
		}
		if g := gapOf(side, total); g.less(best) {
			best, chosen = g, mask
		}
	}
	if chosen == 0 {
		return false
	}
	*a, *b = (*a)[:0], (*b)[:0]
	for bit, i := range all {
		if chosen>>bit&1 == 1 {
			*a = append(*a, i)
		} else {
			*b = append(*b, i)
		}
	}
	return true
}

// trade makes the best move of one ticket from a to b, for one of b's or for none.
func (r *round) trade(a, b *[]int) bool {
	side := r.load(*a...)
	total := side.plus(r.load(*b...))
	best, give, take := gapOf(side, total), -1, -1
	for i, mine := range *a {
		rest := side.minus(r.load(mine))
		if g := gapOf(rest, total); g.less(best) {
			best, give, take = g, i, -1
		}
		for j, theirs := range *b {
			if g := gapOf(rest.plus(r.load(theirs)), total); g.less(best) {
				best, give, take = g, i, j
			}
		}
	}
	switch {
	case take >= 0:
		(*a)[give], (*b)[take] = (*b)[take], (*a)[give]
	case give >= 0:
		*b = append(*b, (*a)[give])
		*a = slices.Delete(*a, give, give+1)
	}
	return give >= 0
}
