package referee

import "github.com/evenstep/evenstep/internal/lockstep"

// A ballot is the vote on the state after one tick.
type ballot struct {
	tick          uint64
	voters, voted set
	votes         []uint64 // by place
	truth         uint64
	proven, told  bool // truth is the server's; OnHash has had the tick
}

func (r *Referee) ballot(tick uint64) *ballot {
	return &r.ballots[tick/uint64(r.rules.HashEvery)%uint64(len(r.ballots))]
}

func (r *Referee) openBallot(tick uint64) {
	b := r.ballot(tick)
	*b = ballot{tick: tick, voters: r.present, votes: b.votes}
	every := r.rules.HashEvery
	if age := uint64((r.rules.Ticks(patience) + every - 1) / every * every); tick >= age {
		r.count(r.ballot(tick-age), true)
	}
}

// Hashes takes a player's hashes, from that after the tick first on. Those of
// ticks that are forgotten or have not closed count for nothing.
func (r *Referee) Hashes(place int, first uint64, hashes []uint64) {
	if !lockstep.Hashed(first, r.rules.HashEvery) {
		return
	}
	w := &r.witnesses[place]
	for i, hash := range hashes {
		tick := first + uint64(i*r.rules.HashEvery)
		if tick >= r.ticks {
			break
		}
		w.passed = max(w.passed, tick+1)
		if b := r.ballot(tick); tick >= w.since && b.tick == tick && (b.voters &^ b.voted).has(place) {
			b.voted |= 1 << place
			b.votes[place] = hash
			r.count(b, false)
		}
	}
	r.judgeClaims()
}

func (r *Referee) count(b *ballot, overdue bool) {
	voted := b.voted &^ r.named
	if voted == 0 {
		return
	}
	hash := b.truth
	for place := 0; !b.proven; place++ {
		if hash = b.votes[place]; voted.has(place) {
			break
		}
	}
	var agree set
	for place, vote := range b.votes {
		if w := &r.witnesses[place]; voted.has(place) && vote == hash {
			if agree |= 1 << place; b.proven {
				w.right = max(w.right, b.tick+1)
			}
		}
	}
	switch {
	case b.proven:
		r.name(b.tick, voted&^agree)
	case agree != voted:
		r.doubt = max(r.doubt, b.tick+1)
	// The majority is of all who could vote, since silence is not agreement.
	case !b.told && agree.len() > max(1, b.voters.len()/2) && (overdue || agree == b.voters&^r.named):
		if b.told = true; r.OnHash != nil {
			r.OnHash(b.tick, hash)
		}
	}
}

// prove takes the server's own hash of a tick.
func (r *Referee) prove(tick, hash uint64) {
	if b := r.ballot(tick); b.tick == tick {
		b.truth, b.proven = hash, true
		r.count(b, false)
	}
	if r.OnHash != nil {
		r.OnHash(tick, hash)
	}
}
