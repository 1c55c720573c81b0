package referee

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
)

// A Basis is how a result was established.
type Basis uint8

// The bases, from the weakest.
const (
	Unconfirmed Basis = iota + 1 // a lone player's word, which is only ever provisional
	Majority                     // as is this
	Unanimous
	Simulated
)

func (b Basis) String() string {
	return [...]string{"none", "unconfirmed", "majority", "unanimous", "simulated"}[b]
}

// A Verdict is a result. Without a Basis it is a provisional tie if Tied, and
// otherwise says that the match was not played to its end.
type Verdict struct {
	lockstep.Result
	Basis Basis
	Tied  bool
}

// Claim takes a player's result. Only their first counts.
func (r *Referee) Claim(place int, result lockstep.Result) {
	if r.spoke.has(place) {
		return
	}
	r.spoke |= 1 << place
	if result.Ticks == 0 || result.Ticks > r.ticks {
		r.name(r.ticks-min(r.ticks, 1), 1<<place) // no client can have confirmed that tick
		return
	}
	r.witnesses[place].claim = result
	if r.claimed |= 1 << place; r.official == nil {
		r.heardAt = r.ticks
	}
	r.judgeClaims()
}

// advance takes how far the server has simulated.
func (r *Referee) advance(ticks uint64, result *lockstep.Result) {
	if r.known = ticks; result != nil {
		r.official, r.heardAt = result, r.ticks
	}
	r.judgeClaims()
}

// judgeClaims names whoever has ended where the server did not, or not where it did.
func (r *Referee) judgeClaims() {
	if r.claimed == 0 && r.official == nil {
		return
	}
	for place := range r.witnesses {
		w, bit := &r.witnesses[place], set(1)<<place
		switch claims := r.claimed.has(place); {
		case r.official == nil:
			if claims && w.claim.Ticks <= r.known {
				r.claimed &^= bit
				r.name(w.claim.Ticks-1, bit)
			}
		case claims && w.claim != *r.official:
			r.name(min(w.claim.Ticks, r.known)-1, bit)
		case w.passed > r.known:
			r.name(r.known-1, bit)
		}
	}
}

// Settle returns the verdict, if it is time for one. Otherwise see to Appeal.
// Once last has been set, there are no more reports to wait for.
func (r *Referee) Settle(last bool) (_ Verdict, settled bool) {
	if last && !r.last {
		r.last, r.lastAt = true, r.ticks
	}
	if r.last && !r.Provisional && r.claimed == 0 {
		r.doubt = max(r.doubt, r.lastAt) // a loser may have left rather than say so
	}
	heard := r.last || r.ticks-r.heardAt >= uint64(r.rules.Ticks(courtesy))
	switch {
	case r.official != nil:
		return Verdict{Result: *r.official, Basis: Simulated}, heard || r.present&^(r.spoke|r.named) == 0
	case r.Appeal():
		return Verdict{}, false
	case r.claimed == 0:
		return Verdict{}, r.last
	case !heard && r.present&^r.spoke != 0:
		return Verdict{}, false
	}
	v := r.vote()
	if v.Basis == 0 && !v.Tied {
		r.doubt = r.ticks
		return v, false
	}
	return v, true
}

// vote returns what the claims establish, which may be nothing. Silence is not
// agreement, so it takes a claim from everyone who played, and for one tick:
// then a single honest player is enough to keep a false end from standing.
func (r *Referee) vote() Verdict {
	best, agree := r.leading()
	elsewhere := func(place int) bool { return r.witnesses[place].claim.Ticks != best.Ticks }
	switch {
	case r.replaced || r.played&^r.claimed != 0 || slices.ContainsFunc(r.claimed.list(), elsewhere):
		return Verdict{}
	case agree == r.claimed && agree.len() > 1 && !r.Thorough:
		return Verdict{Result: best, Basis: Unanimous}
	case !r.Provisional:
		return Verdict{}
	case r.claimed.len() == 1:
		return Verdict{Result: best, Basis: Unconfirmed}
	case agree.len() > r.claimed.len()/2:
		return Verdict{Result: best, Basis: Majority}
	}
	return Verdict{Tied: true}
}

// leading returns the claim that most have made.
func (r *Referee) leading() (best lockstep.Result, most set) {
	for _, place := range r.claimed.list() {
		var agree set
		for other, w := range r.witnesses {
			if r.claimed.has(other) && w.claim == r.witnesses[place].claim {
				agree |= 1 << other
			}
		}
		if agree.len() > most.len() {
			best, most = r.witnesses[place].claim, agree
		}
	}
	return best, most
}
