package sim

import (
	"errors"
	"strconv"
	"unsafe"

	"github.com/evenstep/evenstep/sim/internal/plan"
)

// A Machine is one run of a [Program], in terms of bytes. It belongs to one
// goroutine. Only Evenstep implements it, and may add methods.
type Machine interface {
	// Step simulates one tick. Its events are valid until the next Step. After
	// an error, which includes a panic in the game, the match cannot go on.
	Step(*Inputs) ([]Event, error)
	// Save keeps a snapshot in a slot below MaxSnapshots, and Load goes back to it.
	Save(slot int) error
	Load(slot int) error
	// Hash, Encode and Decode are those of [Plan], on the live state.
	Hash() (uint64, error)
	Encode(buf []byte) ([]byte, error)
	Decode(data []byte) error
	// Close frees what the machine holds.
	Close()
}

// Inputs are a [Tick] in terms of bytes.
type Inputs struct {
	Number uint64
	// Held is the encoding of each player's held input in turn. Zero bytes are
	// neutral, and so are bytes that do not decode.
	Held     []byte
	Presence []Presence // by player
	Commands []Command
}

// Presence holds the flags of a [Player].
type Presence uint8

// The flags of a Presence.
const (
	Away Presence = 1 << iota
	Vacant
	Joined
	Left
)

type machine[State, Input any] struct {
	*Match[State, Input]
	input     *plan.Node
	inputSize int
	typed     []Player[Input]
	snapshots []*State
}

// Open implements [Program].
func (g Game[State, Input]) Open(setup Setup) (_ Machine, err error) {
	defer catch(&err, "Start")
	match, c, err := newMatch(g, setup)
	if err == nil {
		err = checkInput(c)
	}
	if err != nil {
		return nil, err
	}
	size, _ := c.input.FixedSize()
	return &machine[State, Input]{Match: match, input: c.input, inputSize: size, typed: make([]Player[Input], setup.Players)}, nil
}

// StateOf returns the live state of a machine that a [Game] with that State
// opened, and otherwise nil. Only read it.
func StateOf[State any](m Machine) *State {
	if native, ok := m.(interface{ state() *State }); ok {
		return native.state()
	}
	return nil
}

func (m *machine[State, Input]) state() *State { return &m.State } //nolint:unused // called through an interface, which the linter misses on a generic type

func (m *machine[State, Input]) Step(in *Inputs) (_ []Event, err error) {
	if len(in.Presence) != len(m.typed) || len(in.Held) != len(m.typed)*m.inputSize {
		return nil, errors.New("sim: the inputs of tick " + strconv.FormatUint(in.Number, 10) + " are not those of " + strconv.Itoa(len(m.typed)) + " players")
	}
	for i, flags := range in.Presence {
		p := &m.typed[i]
		*p = Player[Input]{Away: flags&Away != 0, Vacant: flags&Vacant != 0, Joined: flags&Joined != 0, Left: flags&Left != 0}
		_ = m.input.Decode(unsafe.Pointer(&p.Held), in.Held[i*m.inputSize:][:m.inputSize]) // a failure leaves it neutral
	}
	defer catch(&err, "Step")
	return m.Match.Step(Tick[Input]{Number: in.Number, Players: m.typed, Commands: in.Commands})
}

// catch turns a panic of the game's into an error. It cannot use package fmt.
func catch(err *error, in string) {
	what := "a value that is neither an error nor a string"
	switch v := recover().(type) {
	case nil:
		return
	case error:
		what = v.Error()
	case string:
		what = v
	}
	*err = errors.New("sim: the game's " + in + " panicked: " + what)
}

func (m *machine[State, Input]) Save(slot int) error {
	if slot < 0 || slot >= MaxSnapshots {
		return errors.New("sim: there is no slot " + strconv.Itoa(slot) + " for a snapshot")
	}
	for len(m.snapshots) <= slot {
		m.snapshots = append(m.snapshots, nil)
	}
	if m.snapshots[slot] == nil {
		m.snapshots[slot] = new(State)
	}
	m.plan.Snapshot(m.snapshots[slot], &m.State)
	return nil
}

func (m *machine[State, Input]) Load(slot int) error {
	if slot < 0 || slot >= len(m.snapshots) || m.snapshots[slot] == nil {
		return errors.New("sim: slot " + strconv.Itoa(slot) + " holds no snapshot")
	}
	m.plan.Restore(&m.State, m.snapshots[slot])
	return nil
}

func (m *machine[State, Input]) Hash() (uint64, error) { return m.plan.Hash(&m.State), nil }

func (m *machine[State, Input]) Encode(buf []byte) ([]byte, error) {
	return m.plan.Encode(buf, &m.State), nil
}

func (m *machine[State, Input]) Decode(data []byte) error { return m.plan.Decode(&m.State, data) }

func (m *machine[State, Input]) Close() { m.snapshots = nil }

// SnapshotOf is [StateOf] for the snapshot in a slot. It is nil if there is none.
func SnapshotOf[State any](m Machine, slot int) *State {
	if native, ok := m.(interface{ snapshot(int) *State }); ok {
		return native.snapshot(slot)
	}
	return nil
}

func (m *machine[State, Input]) snapshot(slot int) *State { //nolint:unused // called through an interface, which the linter misses on a generic type
	if slot < 0 || slot >= len(m.snapshots) {
		return nil
	}
	return m.snapshots[slot]
}
