// Package referee decides whose simulation of a battle is right, from the
// players' reports and, where there is one, the server's own run.
//
// It is a state machine. Its time is the count of ticks that it has been given.
package referee

import (
	"math/bits"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

const (
	// patience is how long a vote waits for the silent.
	patience = 5 * lockstep.Second
	// courtesy is how long a majority waits for the rest.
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

// A Desync is a disagreement about the state after a tick.
type Desync struct {
	Tick uint64
	// Named are the places that are wrong, or none in a tie.
	Named []int
}

// A Referee judges one match. It belongs to one goroutine.
type Referee struct {
	rules    lockstep.Rules
	machine  sim.Machine // nil if the server does not simulate
	onDesync func(Desync)

	ticks    uint64
	present  set
	active   set // present and not away
	named    set
	tied     bool
	ballots  []ballot // a ring
	passed   []uint64 // by place: the ticks that it has reported to have run
	claims   []lockstep.Result
	claimed  set
	claimAt  uint64 // ticks at the newest claim
	official *lockstep.Result
}

// New returns a referee. machine may be nil. onDesync is told of each player
// once, and of the first tie.
func New(rules lockstep.Rules, machine sim.Machine, onDesync func(Desync)) *Referee {
	r := &Referee{
		rules: rules, machine: machine, onDesync: onDesync,
		ballots: make([]ballot, rules.Ticks(memory)/rules.HashEvery+2),
		passed:  make([]uint64, rules.Players), claims: make([]lockstep.Result, rules.Players),
	}
	votes := make([]uint64, len(r.ballots)*rules.Players)
	for i := range r.ballots {
		r.ballots[i].votes = votes[i*rules.Players:][:rules.Players]
	}
	return r
}

// Tick takes each tick as it closes. An error is the server's simulation's.
func (r *Referee) Tick(in *sim.Inputs) error {
	r.ticks, r.present, r.active = in.Number+1, 0, 0
	for place, presence := range in.Presence {
		if presence&sim.Vacant == 0 {
			r.present |= 1 << place
		}
		if presence&lockstep.Lasting == 0 {
			r.active |= 1 << place
		}
		if presence&sim.Joined != 0 {
			r.named &^= 1 << place
		}
	}
	hashed := lockstep.Hashed(in.Number, r.rules.HashEvery)
	if hashed {
		r.openBallot(in.Number)
	}
	if r.machine == nil || r.official != nil {
		return nil
	}
	events, err := r.machine.Step(in)
	if err != nil {
		return err
	}
	for _, e := range events {
		if e.Final {
			r.official = &lockstep.Result{Ticks: r.ticks, Kind: e.Kind, Data: string(e.Data)}
			if r.official.Hash, err = r.machine.Hash(); err != nil {
				return err
			}
		}
	}
	if hashed {
		b := r.ballot(in.Number)
		b.truth, err = r.machine.Hash()
		b.decided = true
	}
	return err
}

func (r *Referee) name(tick uint64, wrong set) {
	if wrong &^= r.named; wrong != 0 {
		r.named |= wrong
		r.onDesync(Desync{tick, wrong.list()})
	}
}
