package replay

import (
	"errors"
	"fmt"
	"io"

	"github.com/evenstep/evenstep/sim"
)

const (
	snapshots      = 32
	minSnapshotGap = 120
)

// A Playback plays a replay and seeks in it. It checks nothing; [Verify] does. It
// belongs to one goroutine.
type Playback struct {
	replay  *Replay
	machine sim.Machine
	next    uint64
	gap     uint64 // slot i holds the state before the tick FirstTick + i*gap
	saved   [snapshots]bool
	inputs  sim.Inputs
}

// NewPlayback opens the match, before its first tick.
func NewPlayback(r *Replay, program sim.Program) (*Playback, error) {
	if err := r.madeBy(program); err != nil {
		return nil, err
	}
	m, err := r.open(program)
	if err != nil {
		return nil, err
	}
	first := r.Header.FirstTick
	return &Playback{replay: r, machine: m, next: first, gap: max((r.played()-first)/snapshots+1, minSnapshotGap)}, nil
}

// madeBy checks that program is the simulation that the replay describes.
func (r *Replay) madeBy(program sim.Program) error {
	d, err := program.Describe()
	if err != nil {
		return err
	}
	if own := r.Header.Description; own.Identity != d.Identity {
		return fmt.Errorf("%w: the replay is of %s, and the simulation is %s", ErrOtherSimulation, identityText(own.Identity), identityText(d.Identity))
	} else if !sameLayouts(own, d) {
		return fmt.Errorf("%w: it describes other fields than its simulation has", ErrDamaged)
	}
	return nil
}

// ErrOtherSimulation is a simulation whose identity is not the replay's.
var ErrOtherSimulation = errors.New("the replay was made by another simulation")

func identityText(id sim.Identity) string {
	return fmt.Sprintf("%q version %q (kit %d, layout %016x, assets %016x)", id.Name, id.Version, id.Kit, id.Layout, id.Assets)
}

func sameLayouts(a, b *sim.Description) bool {
	same := a.InputSize == b.InputSize && len(a.Events) == len(b.Events) && a.State.Hash() == b.State.Hash() && a.Input.Hash() == b.Input.Hash()
	for i := 0; same && i < len(a.Events); i++ {
		same = a.Events[i].Hash() == b.Events[i].Hash()
	}
	return same
}

// open returns a machine that is ready for the first recorded tick.
func (r *Replay) open(program sim.Program) (sim.Machine, error) {
	h := &r.Header
	m, err := program.Open(sim.Setup{Seed: h.Seed, Players: h.Players, Data: h.Data})
	if err != nil || h.FirstTick == 0 {
		return m, err
	}
	if err = r.restore(m, h.FirstTick-1); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (r *Replay) restore(m sim.Machine, tick uint64) error {
	state, err := r.KeyFrame(tick)
	if err != nil {
		return err
	}
	return m.Decode(state)
}

// Machine returns the match, to read its state from, as with sim.StateOf.
func (p *Playback) Machine() sim.Machine { return p.machine }

// Tick returns the number of the tick that Step will play.
func (p *Playback) Tick() uint64 { return p.next }

// Step plays a tick and returns its events, which are valid until the next
// call. After the match's last tick it returns io.EOF.
func (p *Playback) Step() ([]sim.Event, error) {
	if p.next >= p.replay.played() {
		return nil, io.EOF
	}
	if since := p.next - p.replay.Header.FirstTick; since%p.gap == 0 && !p.saved[since/p.gap] {
		if err := p.machine.Save(int(since / p.gap)); err != nil {
			return nil, err
		}
		p.saved[since/p.gap] = true
	}
	p.inputs = p.replay.track.At(p.next)
	p.next++
	return p.machine.Step(&p.inputs)
}

// Seek makes tick the next to be played, or the nearest that the replay has.
// It goes on from the closest of the present state, a key frame, and the
// snapshots that it took while playing.
func (p *Playback) Seek(tick uint64) error {
	r, first := p.replay, p.replay.Header.FirstTick
	tick = min(max(tick, first), r.played())
	if tick == p.next {
		return nil
	}
	if p.next == first { // Step saves the start, which a jump would lose
		if _, err := p.Step(); err != nil {
			return err
		}
	}
	slot := min((tick-first)/p.gap, snapshots-1)
	for !p.saved[slot] {
		slot--
	}
	from := first + slot*p.gap
	jump := func() error { return p.machine.Load(int(slot)) }
	if i, _ := r.frameFrom(tick); i > 0 && r.frames[i-1].Tick >= from {
		from = r.frames[i-1].Tick + 1
		jump = func() error { return r.restore(p.machine, from-1) }
	}
	if p.next > tick || p.next < from {
		if err := jump(); err != nil {
			return err
		}
		p.next = from
	}
	for p.next < tick {
		if _, err := p.Step(); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the machine.
func (p *Playback) Close() { p.machine.Close() }
