package simtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenstep/evenstep/sim"
)

// A way is one manner of simulating a tick, with what makes it go wrong.
type way struct{ name, suspects string }

const outside = "a package variable, a captured variable, a clock or the order of a Go map"

var (
	straight  = way{name: "in the first run"}
	restarted = way{"in a second start", outside}
	decoded   = way{"after encoding and decoding", outside + "; or a slice's capacity, a nil slice told from an empty one, or a pointer kept across an append"}
	wiped     = way{"with scratch wiped", "a value that an earlier tick left in scratch, or a slice of scratch kept in the state"}
	rolled    = way{"after a rollback", "a value that a later or mispredicted tick left in scratch, or " + outside}
	guessed   = way{name: "with the inputs of another tick"}
	decoyed   = way{name: "in a start with another seed"}
)

// maxGuesses is how many ticks' inputs are kept to mispredict with.
const maxGuesses = 64

// inputs is the part of a tick that comes from outside.
type inputs[Input any] struct {
	Players  []sim.Player[Input]
	Commands []sim.Command
}

// A record is a tick as the reference simulated it.
type record[State, Input any] struct {
	before, after State
	inputs        inputs[Input]
	events        []sim.Event
}

// A run is one sync test. Its reference is never restored, and the other matches
// are compared with it.
type run[State, Input any] struct {
	game   sim.Game[State, Input]
	config Config[Input]
	plan   *sim.Plan[State]
	inputs *sim.Plan[inputs[Input]]

	reference, decoder, roller *sim.Match[State, Input]

	rand    sim.Rand
	next    sim.Tick[Input]
	lent    inputs[Input]          // the copy that a step is given
	history []record[State, Input] // a ring of the last Depth ticks
	guesses []inputs[Input]        // a ring of the last maxGuesses ticks
	guesser sim.Rand               // apart from rand, so that Depth changes no input
	encoded []byte
	memory  *memory

	tick int // being simulated
	way  way
}

func (r *run[State, Input]) fault(field, format string, args ...any) error {
	return &Fault{r.config.Setup.Seed, int64(r.tick), field, fmt.Sprintf(format, args...)}
}

func (r *run[State, Input]) start() (err error) {
	if r.inputs, err = sim.NewPlan[inputs[Input]](); err != nil {
		return err
	}
	setup := r.config.Setup
	setup.Data = slices.Clone(setup.Data)
	r.memory = &memory{}
	if err = r.memory.watch(r.game.Assets, &setup.Data); err != nil {
		return err
	}
	for _, m := range []**sim.Match[State, Input]{&r.reference, &r.decoder, &r.roller} {
		if *m, err = sim.NewMatch(r.game, setup); err != nil {
			return err
		}
	}
	r.plan = r.reference.Plan()
	// A stream of its own, or the inputs would mirror the game's draws.
	r.rand = sim.NewRand(^setup.Seed)
	r.guesser = sim.NewRand(setup.Seed + 1)
	r.guesses = make([]inputs[Input], maxGuesses)
	r.next.Players = make([]sim.Player[Input], setup.Players)
	r.history = make([]record[State, Input], r.config.Depth)
	if err = r.checkAssets(); err != nil {
		return err
	}
	if err = r.checkSharing(nil); err != nil {
		return err
	}
	if err = r.checkSharing(r.decoder); err != nil {
		return err
	}
	r.way = restarted
	return r.compare(&r.reference.State, &r.decoder.State)
}

func (r *run[State, Input]) record(n int) *record[State, Input] { return &r.history[n%len(r.history)] }

func (r *run[State, Input]) play(n int) error {
	r.tick, r.way = n, straight
	r.next.Number, r.next.Commands, r.next.Assets = uint64(n), r.next.Commands[:0], r.game.Assets
	if r.config.Inputs != nil {
		r.config.Inputs(&r.rand, &r.next)
	}
	rec := r.record(n)
	r.inputs.Snapshot(&rec.inputs, &inputs[Input]{r.next.Players, r.next.Commands})
	r.inputs.Snapshot(&r.guesses[n%maxGuesses], &rec.inputs)
	r.plan.Snapshot(&rec.before, &r.reference.State)
	events, err := r.step(r.reference, &rec.inputs)
	if err != nil {
		return err
	}
	if err := r.checkSharing(nil); err != nil {
		return err
	}
	r.plan.Snapshot(&rec.after, &r.reference.State)
	rec.events = slices.Clone(events)
	for i := range rec.events {
		rec.events[i].Data = slices.Clone(rec.events[i].Data)
	}
	r.startDecoy(n)
	if err := r.replayDecoded(n); err != nil {
		return err
	}
	if err := r.replayWiped(n); err != nil {
		return err
	}
	return r.replayRolled(n)
}

// startDecoy starts another match between a tick and its replays, as a server
// may. Whatever Start keeps outside the state then differs between them.
func (r *run[State, Input]) startDecoy(n int) {
	if r.game.Start == nil {
		return
	}
	setup := r.config.Setup
	setup.Seed += uint64(n) + 1
	setup.Data, setup.Assets = slices.Clone(setup.Data), r.game.Assets
	r.way = decoyed
	r.game.Start(new(State), setup)
}

// replayDecoded keeps its scratch, which has seen the same ticks as the
// reference's, so a difference here is not the fault of scratch.
func (r *run[State, Input]) replayDecoded(n int) error {
	r.encoded = r.plan.Encode(r.encoded[:0], &r.record(n).before)
	r.decoder.State = *new(State)
	if err := r.plan.Decode(&r.decoder.State, r.encoded); err != nil {
		return r.fault("", "%v", err)
	}
	if err := r.memory.clip(&r.decoder.State); err != nil {
		return err
	}
	if err := r.replay(r.decoder, n, decoded); err != nil {
		return err
	}
	return r.checkSharing(r.decoder)
}

func (r *run[State, Input]) replayWiped(n int) error {
	game := r.game
	game.Start = nil
	m, err := sim.NewMatch(game, r.config.Setup)
	if err != nil {
		return err
	}
	r.plan.Restore(&m.State, &r.record(n).before)
	return r.replay(m, n, wiped)
}

func (r *run[State, Input]) replayRolled(n int) error {
	// The shallow rollback guesses at a tick that scratch has not yet seen, as a
	// client does; a cache that already held the truth would not take the guess.
	if err := r.rollBack(n, n); err != nil {
		return err
	}
	return r.rollBack(max(n+1-r.config.Depth, 0), n)
}

func (r *run[State, Input]) rollBack(first, n int) error {
	if err := r.mispredict(first, n); err != nil {
		return err
	}
	r.plan.Restore(&r.roller.State, &r.record(first).before)
	for i := first; i <= n; i++ {
		if err := r.replay(r.roller, i, rolled); err != nil {
			return err
		}
	}
	return nil
}

// mispredict plays some of the ticks from first to last with the wrong inputs,
// for what that leaves in scratch. It borrows those of other ticks, because more
// calls of Config.Inputs would upset one that follows a script.
func (r *run[State, Input]) mispredict(first, last int) error {
	r.plan.Restore(&r.roller.State, &r.record(first).before)
	kept := min(last+1, maxGuesses)
	from := int(r.guesser.Range(0, int32(kept-1)))
	for i := range int(r.guesser.Range(1, int32(last-first+1))) {
		r.tick, r.way = first+i, guessed
		if _, err := r.step(r.roller, &r.guesses[(from+i)%kept]); err != nil {
			return err
		}
	}
	return nil
}

func (r *run[State, Input]) replay(m *sim.Match[State, Input], n int, w way) error {
	r.tick, r.way = n, w
	events, err := r.step(m, &r.record(n).inputs)
	if err != nil {
		return err
	}
	if err := r.compare(&r.record(n).after, &m.State); err != nil {
		return err
	}
	want := r.record(n).events
	for i := range max(len(want), len(events)) {
		if i >= len(want) || i >= len(events) || want[i].ID != events[i].ID {
			return r.fault(fmt.Sprintf("events[%d]", i), "events[%d]: %s vs %s %s; look for %s",
				i, r.describe(want, i), r.describe(events, i), w.name, w.suspects)
		}
	}
	return nil
}

func (r *run[State, Input]) describe(events []sim.Event, i int) string {
	if i >= len(events) {
		return "none"
	}
	return fmt.Sprintf("%T(% x)", r.game.Events[events[i].Kind], events[i].Data)
}

// step simulates the current tick and checks that it wrote only what it may.
func (r *run[State, Input]) step(m *sim.Match[State, Input], given *inputs[Input]) ([]sim.Event, error) {
	r.inputs.Restore(&r.lent, given)
	events, err := m.Step(sim.Tick[Input]{Number: uint64(r.tick), Players: r.lent.Players, Commands: r.lent.Commands})
	if err != nil {
		return nil, r.fault("", "%v", err)
	}
	if r.inputs.Hash(given) != r.inputs.Hash(&r.lent) {
		d := r.inputs.Diff(given, &r.lent)[0]
		return nil, r.fault("Tick."+d.Field, "the game wrote to Tick.%v; a rollback uses the inputs again, so change a copy", d)
	}
	if r.way == rolled || r.way == guessed {
		// Assets can be large, and the other ways have checked this tick.
		return events, nil
	}
	return events, r.checkAssets()
}

func (r *run[State, Input]) compare(want, got *State) error {
	if r.plan.Hash(want) == r.plan.Hash(got) {
		return nil
	}
	diff := r.plan.Diff(want, got)
	var more strings.Builder
	for _, d := range diff[1:min(len(diff), 8)] {
		more.WriteString("\n\talso " + d.String())
	}
	return r.fault(diff[0].Field, "%v %s; look for %s%s", diff[0], r.way.name, r.way.suspects, &more)
}

func (r *run[State, Input]) checkAssets() error {
	if d, ok := r.memory.written(); ok {
		return r.fault(d.Field, "the game wrote to %v; assets are not rolled back, so keep what changes in the state", d)
	}
	return nil
}

// checkSharing looks at the reference's slices. With other, it looks instead for
// those that another match has too, which can only have come from outside.
func (r *run[State, Input]) checkSharing(other *sim.Match[State, Input]) error {
	name, foreign := "Tick", any(&r.lent)
	if other != nil {
		name, foreign = "another match's state", &other.State
	}
	a, b, err := r.memory.shared(&r.reference.State, name, foreign)
	if err != nil || a == "" {
		return err
	}
	return r.fault(a, "%s shares memory with %s, which a snapshot cannot preserve and a restore overwrites; copy the elements", a, b)
}
