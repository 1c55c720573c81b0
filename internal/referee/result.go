package referee

import "github.com/evenstep/evenstep/internal/lockstep"

// A Basis is how a result was established.
type Basis uint8

// The bases, from the weakest.
const (
	Unconfirmed Basis = iota + 1 // nobody contradicts it, but no majority of two or more reported it
	Majority
	Unanimous
	Simulated
)

func (b Basis) String() string {
	return [...]string{"none", "unconfirmed", "majority", "unanimous", "simulated"}[b]
}

// A Verdict is a result, or without a Basis a dispute that no vote can settle.
type Verdict struct {
	lockstep.Result
	Basis Basis
}

// Claim takes a player's result. Only their first counts.
func (r *Referee) Claim(place int, result lockstep.Result) {
	switch {
	case r.claimed.has(place):
	case result.Ticks == 0 || result.Ticks > r.ticks:
		r.name(r.ticks-min(r.ticks, 1), 1<<place) // no client can have confirmed that tick
	case r.machine != nil:
		if r.official == nil || result != *r.official {
			r.name(result.Ticks-1, 1<<place)
		}
	default:
		r.claims[place], r.claimAt = result, r.ticks
		r.claimed |= 1 << place
	}
}

// Settle returns the verdict, if it is time for one. With last set there will
// be no more reports.
//
// A claim ends nothing while another player has run past its tick and plays on:
// a loser must not be able to stop a match by lying.
func (r *Referee) Settle(last bool) (_ Verdict, settled bool) {
	if r.official != nil {
		return Verdict{*r.official, Simulated}, true
	}
	if r.claimed == 0 {
		return Verdict{}, false
	}
	best, agree := r.leading()
	var beyond set // have run past the claimed end without claiming one
	for place, passed := range r.passed {
		if passed > best.Ticks && !r.claimed.has(place) {
			beyond |= 1 << place
		}
	}
	voters, against := r.present|r.claimed|beyond, r.claimed&^agree|beyond
	waited := func(d int64) bool {
		return last || r.present&^r.claimed == 0 || r.ticks-r.claimAt >= uint64(r.rules.Ticks(d))
	}
	switch {
	case agree.len() > max(1, voters.len()/2):
		if agree == voters {
			return Verdict{best, Unanimous}, true
		}
		if !waited(courtesy) {
			return Verdict{}, false
		}
		r.name(best.Ticks-1, against)
		return Verdict{best, Majority}, true
	case !waited(patience) || beyond&r.present|r.active&^r.claimed != 0 && !last:
		return Verdict{}, false
	case against == 0:
		return Verdict{best, Unconfirmed}, true
	}
	return Verdict{}, true
}

// leading returns the claim that most have made, and of equals the latest end.
func (r *Referee) leading() (best lockstep.Result, most set) {
	for place, claim := range r.claims {
		if !r.claimed.has(place) {
			continue
		}
		var agree set
		for other := range r.claims {
			if r.claimed.has(other) && r.claims[other] == claim {
				agree |= 1 << other
			}
		}
		if agree.len() > most.len() || agree.len() == most.len() && claim.Ticks > best.Ticks {
			best, most = claim, agree
		}
	}
	return best, most
}
