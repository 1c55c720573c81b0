package replay

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/evenstep/evenstep/internal/layout"
	"github.com/evenstep/evenstep/sim"
)

// A Part is the part of a match in which two records of it differ.
type Part string

// The parts.
const (
	InSetup  Part = "setup"
	InInputs Part = "inputs"
	InState  Part = "state"
	InResult Part = "result"
	InLength Part = "length"
)

// A Divergence is the first difference between two records of a match.
type Divergence struct {
	What Part `json:"what"`
	// The first tick that differs is one of From to To. They are equal unless
	// hashes are only periodic.
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
	// Fields has the first sim.MaxDifferences that differ at the tick At. For a
	// state that takes a key frame, so At may be after To, or Fields empty.
	Fields []sim.Difference `json:"fields,omitempty"`
	At     uint64           `json:"at"`
}

// String returns a sentence, and then a line for each field.
func (d *Divergence) String() string {
	var s strings.Builder
	switch {
	case d.What == InSetup:
		s.WriteString("the set-up differs")
	case d.What == InInputs:
		fmt.Fprintf(&s, "the inputs first differ at tick %d", d.To)
	case d.What == InResult:
		s.WriteString("the result differs")
	case d.What == InLength:
		s.WriteString("they agree as far as they can be compared, but cover different ticks")
	case d.From == d.To:
		fmt.Fprintf(&s, "the state first differs at tick %d", d.To)
	default:
		fmt.Fprintf(&s, "the state first differs at a tick from %d to %d", d.From, d.To)
	}
	if d.What == InState && len(d.Fields) == 0 {
		s.WriteString("; no key frame from there on shows the fields")
	} else if d.What == InState {
		fmt.Fprintf(&s, "; at tick %d:", d.At)
	}
	for _, f := range d.Fields {
		s.WriteString("\n  " + f.String())
	}
	return s.String()
}

// A search narrows down where states part, from comparisons in order of tick.
type search struct {
	from  uint64 // the tick after the last that agreed
	found *Divergence
}

func (s *search) saw(tick uint64, same bool, fields []sim.Difference) {
	switch {
	case s.found == nil && same:
		s.from = tick + 1
	case s.found == nil:
		s.found = &Divergence{What: InState, From: min(s.from, tick), To: tick, Fields: fields, At: tick}
	case s.found.Fields == nil && fields != nil:
		s.found.Fields, s.found.At = fields, tick
	}
}

// Diff returns the first difference between two replays, or nil. It needs no
// simulation, and ignores who recorded them and when. To compare a replay with
// its re-simulation, use [Verify].
func Diff(a, b *Replay) (*Divergence, error) {
	if fields := diffSetups(&a.Header, &b.Header); fields != nil {
		return &Divergence{What: InSetup, Fields: fields}, nil
	}
	state, err := diffHistories(a, b)
	if err != nil {
		return nil, err
	}
	first, next := max(a.Header.FirstTick, b.Header.FirstTick), min(a.played(), b.played())
	for tick := first; tick < next && (state == nil || tick <= state.To); tick++ {
		if fields := a.diffInputs(a.track.At(tick), b.track.At(tick)); fields != nil {
			return &Divergence{What: InInputs, From: tick, To: tick, At: tick, Fields: fields}, nil
		}
	}
	if state != nil {
		return state, nil
	}
	if a.End != nil && b.End != nil {
		if d := a.diffResults(a.End.Result, b.End.Result, max(a.End.Ticks, 1)-1, max(b.End.Ticks, 1)-1); d != nil {
			return d, nil
		}
	}
	if fields := differ(differ(nil, "First tick", a.Header.FirstTick, b.Header.FirstTick), "Ticks", a.played(), b.played()); fields != nil {
		return &Divergence{What: InLength, From: next, To: next, At: next, Fields: fields}, nil
	}
	return nil, nil
}

func differ[T comparable](found []sim.Difference, field string, a, b T) []sim.Difference {
	if a == b || len(found) >= sim.MaxDifferences {
		return found
	}
	return append(found, sim.Difference{Field: field, A: fmt.Sprint(a), B: fmt.Sprint(b)})
}

func diffSetups(a, b *Header) []sim.Difference {
	found := differ(nil, "Simulation", identityText(a.Description.Identity), identityText(b.Description.Identity))
	if found == nil && !sameLayouts(a.Description, b.Description) {
		found = differ(found, "Layouts", "one", "another")
	}
	found = differ(differ(found, "Seed", a.Seed, b.Seed), "Players", a.Players, b.Players)
	found = differ(found, "Data's length", len(a.Data), len(b.Data))
	for i := range min(len(a.Data), len(b.Data)) {
		if a.Data[i] != b.Data[i] {
			return differ(found, fmt.Sprintf("Data[%d]", i), a.Data[i], b.Data[i])
		}
	}
	return found
}

func (r *Replay) diffInputs(a, b sim.Inputs) (found []sim.Difference) {
	if bytes.Equal(a.Held, b.Held) && slices.Equal(a.Presence, b.Presence) && slices.Equal(a.Commands, b.Commands) {
		return nil
	}
	d := r.Header.Description
	for p := range a.Presence {
		name, heldA, heldB := fmt.Sprintf("Players[%d]", p), a.Held[p*d.InputSize:][:d.InputSize], b.Held[p*d.InputSize:][:d.InputSize]
		x, errX := layout.Read(&d.Input, heldA)
		y, errY := layout.Read(&d.Input, heldB)
		if errX == nil && errY == nil {
			found = layout.Diff(found, name+".Held", x, y)
		} else {
			found = differ(found, name+".Held", fmt.Sprintf("%x", heldA), fmt.Sprintf("%x", heldB))
		}
		found = differ(found, name+".Presence", a.Presence[p], b.Presence[p])
	}
	for i := range max(len(a.Commands), len(b.Commands)) {
		found = differ(found, fmt.Sprintf("Commands[%d]", i), commandText(a.Commands, i), commandText(b.Commands, i))
	}
	return found
}

func commandText(commands []sim.Command, i int) string {
	if i >= len(commands) {
		return "none"
	}
	return fmt.Sprintf("%+v", commands[i])
}

// knownHashes returns a hash for every tick that has one or a key frame.
func (r *Replay) knownHashes() ([]Hash, error) {
	all := slices.Clone(r.hashes())
	for _, k := range r.frames {
		state, err := unpack(k)
		if err != nil {
			return nil, err
		}
		all = append(all, Hash{k.Tick, xxh3.Hash(state)})
	}
	slices.SortStableFunc(all, byTick)
	return all, nil
}

func diffHistories(a, b *Replay) (*Divergence, error) {
	x, err := a.knownHashes()
	if err != nil {
		return nil, err
	}
	y, err := b.knownHashes()
	if err != nil {
		return nil, err
	}
	var s search
	for len(x) > 0 && len(y) > 0 && (s.found == nil || s.found.Fields == nil) {
		tick := min(x[0].Tick, y[0].Tick)
		inA, inB := hashesAt(&x, tick), hashesAt(&y, tick)
		if inA == nil || inB == nil {
			continue
		}
		var fields []sim.Difference
		same := slices.Equal(inA, inB)
		if !same {
			stateA, errA := a.KeyFrame(tick)
			if stateB, errB := b.KeyFrame(tick); errA == nil && errB == nil {
				fields = a.diffStates(stateA, stateB)
			}
		}
		s.saw(tick, same, fields)
	}
	return s.found, nil
}

// hashesAt takes the distinct hashes of a tick off the front of all.
func hashesAt(all *[]Hash, tick uint64) (found []uint64) {
	for ; len(*all) > 0 && (*all)[0].Tick == tick; *all = (*all)[1:] {
		found = append(found, (*all)[0].Hash)
	}
	slices.Sort(found)
	return slices.Compact(found)
}
