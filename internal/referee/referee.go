// Package referee decides whose simulation of a battle is right. While all
// who played agree it takes their word. Where they do not, it appeals to the
// server's own run, and only that ever names a player.
//
// It is a state machine. Its time is the count of ticks that it has been given.
package referee

import (
	"math/bits"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

const (
	// patience is how long a vote on a hash waits for the silent.
	patience = 5 * lockstep.Second
	// courtesy is how long a result waits for the rest.
	courtesy = lockstep.Second
	// memory is for how long a hash is still compared.
	memory = 30 * lockstep.Second
)

// A set of places.
type set uint64

func (s set) has(place int) bool { return s>>place&1 != 0 }
func (s set) len() int           { return bits.OnesCount64(uint64(s)) }

func (s set) list() (places []int) {
	for ; s != 0; s &= s - 1 {
		places = append(places, bits.TrailingZeros64(uint64(s)))
	}
	return places
}

// A Desync names the places whose state after a tick is not the server's.
type Desync struct {
	Tick  uint64
	Named []int
}

// A witness is what one place has reported.
type witness struct {
	since  uint64 // the first tick whose hash counts
	passed uint64 // ticks that it has run
	right  uint64 // ticks after which its hash was the server's
	claim  lockstep.Result
}

// A Referee judges one match. It belongs to one goroutine.
type Referee struct {
	// Provisional leaves a lone player's result, a tie and an unfinished match
	// to a later verdict. Thorough takes no result on the players' word.
	Provisional, Thorough bool
	// OnHash, if set, gets the hashes that a vote or the server has established.
	OnHash func(tick, hash uint64)

	rules    lockstep.Rules
	machine  sim.Machine // nil unless the server simulates live
	onDesync func(Desync)

	ticks     uint64
	present   set
	played    set  // were ever present
	replaced  bool // someone who played can no longer claim
	named     set
	ballots   []ballot // a ring
	witnesses []witness

	spoke, claimed set    // have claimed a result; have one that stands
	heardAt        uint64 // ticks at the newest claim, or when the result became known
	last           bool   // there will be no more reports
	lastAt         uint64

	known    uint64 // ticks that the server has simulated
	doubt    uint64 // ticks that it must
	official *lockstep.Result
}

// New returns a referee. machine may be nil. onDesync is told of each player
// once, until they are cured.
func New(rules lockstep.Rules, machine sim.Machine, onDesync func(Desync)) *Referee {
	r := &Referee{
		rules: rules, machine: machine, onDesync: onDesync,
		ballots: make([]ballot, rules.Ticks(memory)/rules.HashEvery+2), witnesses: make([]witness, rules.Players),
	}
	votes := make([]uint64, len(r.ballots)*rules.Players)
	for i := range r.ballots {
		r.ballots[i].votes = votes[i*rules.Players:][:rules.Players]
	}
	return r
}

// Tick takes each tick as it closes. An error is the server's simulation's.
func (r *Referee) Tick(in *sim.Inputs) error {
	r.ticks, r.present = in.Number+1, 0
	for place, presence := range in.Presence {
		if presence&sim.Vacant == 0 {
			r.present |= 1 << place
		}
		if presence&(sim.Vacant|sim.Left) != sim.Vacant {
			r.played |= 1 << place
		}
	}
	hashed := lockstep.Hashed(in.Number, r.rules.HashEvery)
	if hashed {
		r.openBallot(in.Number)
	}
	if r.machine == nil || r.official != nil {
		return nil
	}
	hash, result, err := step(r.machine, in, hashed)
	if err != nil {
		return err
	}
	if hashed {
		r.prove(in.Number, hash)
	}
	r.advance(r.ticks, result)
	return nil
}

// Appeal reports whether the referee waits for a [Rerun] of the ticks so far.
func (r *Referee) Appeal() bool { return r.doubt > r.known && r.official == nil }

// Known returns how many ticks the server has simulated, and whether the last
// of them ended the match.
func (r *Referee) Known() (ticks uint64, finished bool) { return r.known, r.official != nil }

// Learn takes what a rerun has found.
func (r *Referee) Learn(f *Findings) {
	if f.Ticks <= r.known {
		return
	}
	for _, h := range f.Hashes {
		if h.Tick >= r.known {
			r.prove(h.Tick, h.Hash)
		}
	}
	r.advance(f.Ticks, f.Result)
}

// Admit gives a place to a newcomer, who does not speak for their forerunner.
func (r *Referee) Admit(place int) {
	r.replaced = r.replaced || r.played.has(place)
	r.Reset(place, 0)
}

// Reset forgets what a player who is cured has reported. Their hashes count
// from the tick since on.
func (r *Referee) Reset(place int, since uint64) {
	since, bit := min(since, r.ticks), set(1)<<place
	r.witnesses[place] = witness{since: since, right: since}
	r.named, r.spoke, r.claimed = r.named&^bit, r.spoke&^bit, r.claimed&^bit
	for i := range r.ballots {
		r.ballots[i].voted &^= bit
	}
}

// Right returns for how many ticks a place is known to have been right.
func (r *Referee) Right(place int) uint64 { return r.witnesses[place].right }

func (r *Referee) name(tick uint64, wrong set) {
	if wrong &^= r.named; wrong != 0 {
		r.named |= wrong
		r.onDesync(Desync{tick, wrong.list()})
	}
}
