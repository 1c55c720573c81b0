package scene

import (
	"errors"
	"strconv"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

const (
	ticks   = 10_000
	players = 4
	seed    = 7470
)

// Inputs plays at random.
func Inputs(r *sim.Rand, t *sim.Tick[Input]) {
	for i := range int32(len(t.Players)) {
		if r.Chance(1, 25) {
			t.Players[i].Held = Input{X: sim.Between[int8](r, -127, 127), Y: sim.Between[int8](r, -127, 127), Jump: r.Chance(1, 4)}
		}
		if r.Chance(1, 8) {
			t.Commands = append(t.Commands, sim.Command{Player: i, Kind: sim.Between(r, slash, shoot), Args: [4]int64{sim.Between(r, 0, int64(fixed.Turn))}})
		}
	}
}

// playback is a match with its players, and a record of all that it did.
type playback struct {
	match  *sim.Match[Arena, Input]
	dice   sim.Rand
	tick   sim.Tick[Input]
	digest uint64
	events [eventKinds]int32
}

func newPlayback() (*playback, error) {
	game, err := NewGame()
	if err != nil {
		return nil, err
	}
	match, err := sim.NewMatch(game, sim.Setup{Seed: seed, Players: players})
	return &playback{match: match, dice: sim.NewRand(seed), tick: sim.Tick[Input]{Players: make([]sim.Player[Input], players)}}, err
}

// note folds every tick into the digest, so a difference that heals still shows.
func (p *playback) note(hash uint64) {
	mix := sim.NewRand(p.digest ^ hash)
	p.digest = mix.Uint64()
}

func (p *playback) step() error {
	p.tick.Commands = p.tick.Commands[:0]
	Inputs(&p.dice, &p.tick)
	events, err := p.match.Step(p.tick)
	p.tick.Number++
	p.note(p.match.Plan().Hash(&p.match.State))
	for _, e := range events {
		p.note(e.ID.Hash + uint64(e.ID.Ordinal))
		if read := (Event{}); sim.ReadEvent(e, &read) {
			p.events[read.Kind]++
		}
	}
	return err
}

// play runs the whole scene. Now and then it mispredicts and rolls back, or
// goes on from its own encoding.
func (p *playback) play() error {
	plan, state := p.match.Plan(), &p.match.State
	var snapshot Arena
	var encoded []byte
	for p.tick.Number < ticks {
		if err := p.step(); err != nil {
			return err
		}
		if p.tick.Number%50 != 0 {
			continue
		}
		plan.Snapshot(&snapshot, state)
		encoded = plan.Encode(encoded[:0], state)
		if _, err := p.match.Step(p.tick); err != nil {
			return err
		}
		for _, d := range plan.Diff(&snapshot, state) {
			for _, c := range d.String() {
				p.note(uint64(c))
			}
		}
		if p.tick.Number%100 == 0 {
			plan.Restore(state, &snapshot)
		} else if err := plan.Decode(state, encoded); err != nil {
			return err
		}
		if plan.Hash(state) != plan.Hash(&snapshot) {
			return errors.New("scene: the state did not come back as it was saved")
		}
	}
	return nil
}

// Hash plays the scene and returns the hash of all its states and events, in
// hexadecimal.
func Hash() (string, error) {
	p, err := newPlayback()
	if err != nil {
		return "", err
	}
	err = p.play()
	return p.hash(), err
}

func (p *playback) hash() string { return strconv.FormatUint(p.digest, 16) }
