package referee

import "github.com/evenstep/evenstep/internal/lockstep"

// A ballot is the vote on the state after one tick.
type ballot struct {
	tick          uint64
	voters, voted set
	votes         []uint64 // by place
	truth         uint64
	decided       bool
}

func (r *Referee) ballot(tick uint64) *ballot {
	return &r.ballots[tick/uint64(r.rules.HashEvery)%uint64(len(r.ballots))]
}

func (r *Referee) openBallot(tick uint64) {
	b := r.ballot(tick)
	*b = ballot{tick: tick, voters: r.present, votes: b.votes}
	every := r.rules.HashEvery
	if age := uint64((r.rules.Ticks(patience) + every - 1) / every * every); tick >= age {
		r.checkTie(r.ballot(tick - age))
	}
}

// Hashes takes a player's hashes, from that after the tick first on. Those of
// ticks that are forgotten or have not closed count for nothing.
func (r *Referee) Hashes(place int, first uint64, hashes []uint64) {
	if !lockstep.Hashed(first, r.rules.HashEvery) {
		return
	}
	for i, hash := range hashes {
		tick := first + uint64(i*r.rules.HashEvery)
		if tick >= r.ticks {
			return
		}
		r.passed[place] = max(r.passed[place], tick+1)
		if b := r.ballot(tick); b.tick == tick && b.voters.has(place) {
			r.vote(b, place, hash)
		}
	}
}

func (r *Referee) vote(b *ballot, place int, hash uint64) {
	if b.decided {
		if hash != b.truth {
			r.name(b.tick, 1<<place)
		}
		return
	}
	if b.voted.has(place) {
		return
	}
	b.voted |= 1 << place
	b.votes[place] = hash
	// The majority is of all who could vote, since silence is not agreement.
	if agree := b.agreeing(hash); agree.len() > max(1, b.voters.len()/2) {
		b.truth, b.decided = hash, true
		r.name(b.tick, b.voted&^agree)
	} else if b.voted == b.voters {
		r.checkTie(b)
	}
}

func (b *ballot) agreeing(hash uint64) (agree set) {
	for place, vote := range b.votes {
		if b.voted.has(place) && vote == hash {
			agree |= 1 << place
		}
	}
	return agree
}

func (r *Referee) checkTie(b *ballot) {
	for place, vote := range b.votes {
		if !b.decided && !r.tied && b.voted.has(place) && b.agreeing(vote) != b.voted {
			r.tied = true
			r.onDesync(Desync{Tick: b.tick})
		}
	}
}
