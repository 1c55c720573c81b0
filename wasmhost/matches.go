package wasmhost

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/evenstep/evenstep/sim"
)

// ErrStale is a module that was built from other code than a game's.
var ErrStale = errors.New("wasmhost: the module is not this game's; run `evenstep build` again")

const trialTicks = 300

// Matches fails with [ErrStale] unless the module has the game's identity and
// plays 300 ticks of random input from setup as the game does. Call it in a
// test, or at start-up, for a module that is kept beside a natively hosted game.
// It cannot see a change in code that those ticks do not reach.
func (m *Module) Matches(game sim.Program, setup sim.Setup) error {
	d, err := game.Describe()
	if err != nil {
		return err
	}
	if own := m.description.Identity; own != d.Identity {
		return fmt.Errorf("%w: it is %+v, and the game is %+v", ErrStale, own, d.Identity)
	}
	native, err := game.Open(setup)
	if err != nil {
		return err
	}
	defer native.Close()
	boxed, err := m.Open(setup)
	if err != nil {
		return err
	}
	defer boxed.Close()
	dice := sim.NewRand(setup.Seed)
	in := sim.Inputs{Held: make([]byte, int(setup.Players)*d.InputSize), Presence: make([]sim.Presence, setup.Players)}
	for ; in.Number < trialTicks; in.Number++ {
		fidget(&in, &dice)
		want, refused := native.Step(&in)
		got, err := boxed.Step(&in)
		if refused != nil && err != nil {
			return nil // both refuse this input
		}
		wantHash, err2 := native.Hash()
		hash, err3 := boxed.Hash()
		same := slices.EqualFunc(got, want, func(a, b sim.Event) bool { return a.Kind == b.Kind && bytes.Equal(a.Data, b.Data) })
		if err = errors.Join(refused, err, err2, err3); err != nil || !same || hash != wantHash {
			return errors.Join(fmt.Errorf("%w: they differ on tick %d", ErrStale, in.Number), err)
		}
	}
	return nil
}

func fidget(in *sim.Inputs, dice *sim.Rand) {
	for i := range in.Held {
		if dice.Chance(1, 8) {
			in.Held[i] = byte(dice.Uint64() >> (56 + dice.Uint64()%8)) // small values are likelier to mean something
		}
	}
	in.Commands = in.Commands[:0]
	for player := range in.Presence {
		if dice.Chance(1, 8) {
			in.Commands = append(in.Commands, sim.Command{Player: int32(player), Kind: uint16(dice.Uint64() % 8)})
		}
	}
}
