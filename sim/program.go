package sim

import (
	"errors"
	"slices"
	"strconv"
)

const (
	// MaxInputSize is the longest encoding of a held input, in bytes.
	MaxInputSize = 32
	// MaxSnapshots is how many snapshots one [Machine] can hold.
	MaxSnapshots = 256
)

// A Program is a simulation without its Go types: a [Game], or a WebAssembly
// module that was built from one. Battles and replays take a Program. It is
// safe for concurrent use. Only Evenstep implements it, and may add methods.
type Program interface {
	// Describe reads all of the assets, so keep the result.
	Describe() (*Description, error)
	// Open starts a match.
	Open(Setup) (Machine, error)
}

// A Description is all that can be known of a [Program] without running it.
type Description struct {
	Identity     Identity
	State, Input Layout
	Events       []Layout // by Event.Kind
	// InputSize is the length of one player's held input in [Inputs].
	InputSize int
	// Exclusive is the game's Exclusive.
	Exclusive [][]uint16
}

// Event returns an event that was kept as its kind and data, such as a match's
// result, in the form that [ReadEvent] takes.
func (d *Description) Event(kind uint16, data []byte) Event {
	e := Event{Kind: kind, Data: data}
	if int(kind) < len(d.Events) {
		e.layout = &d.Events[kind]
	}
	return e
}

// Describe implements [Program]. Beyond what [NewMatch] checks, the input must
// have a fixed size of at most [MaxInputSize].
func (g Game[State, Input]) Describe() (*Description, error) {
	state, c, err := g.compile()
	if err == nil {
		err = errors.Join(checkInput(c), checkExclusive(g.Exclusive))
	}
	if err != nil {
		return nil, err
	}
	size, _ := c.input.FixedSize()
	d := &Description{
		Identity: g.identity(state, c), State: state.Layout(), Input: layoutOf(c.input),
		InputSize: size, Exclusive: g.Exclusive,
	}
	for _, e := range c.events {
		d.Events = append(d.Events, layoutOf(e))
	}
	return d, nil
}

func checkInput(c compiled) error {
	switch size, fixed := c.input.FixedSize(); {
	case !fixed:
		return errors.New("sim: the input " + c.input.Type.String() + " holds a string or a slice; use an array, or send it as commands")
	case size > MaxInputSize:
		return errors.New("sim: the input " + c.input.Type.String() + " takes " + strconv.Itoa(size) + " bytes; the most is " + strconv.Itoa(MaxInputSize))
	}
	return nil
}

func checkExclusive(groups [][]uint16) error {
	var seen []uint16
	for _, group := range groups {
		for _, kind := range group {
			if slices.Contains(seen, kind) {
				return errors.New("sim: the game's Exclusive lists the kind " + strconv.Itoa(int(kind)) + " twice; a command is in one group at most")
			}
			seen = append(seen, kind)
		}
	}
	return nil
}
