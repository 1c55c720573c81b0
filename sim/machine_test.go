package sim_test

import (
	"strings"
	"testing"

	"github.com/evenstep/evenstep/sim"
)

type (
	tally struct {
		Steps   int32
		Players []sim.Player[pad]
	}
	pad struct {
		X    int16
		Jump bool
	}
	total struct{ Steps int32 }
)

var tallyGame = sim.Game[tally, pad]{
	Name: "tally", Events: []any{total{}},
	Step: func(s *tally, t *sim.Tick[pad]) {
		s.Steps, s.Players = s.Steps+1, append(s.Players[:0], t.Players...)
		switch t.Number {
		case 7:
			sim.Emit(t, total{s.Steps})
			sim.Finish(t, total{s.Steps})
			sim.Finish(t, total{-1})
		case 9:
			panic("boom")
		}
	},
}

func openTally(t *testing.T) (sim.Machine, *sim.Inputs) {
	m, err := tallyGame.Open(sim.Setup{Players: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m, &sim.Inputs{Held: []byte{0xFE, 0xFF, 1, 5, 0, 2}, Presence: []sim.Presence{sim.Away | sim.Joined, sim.Vacant | sim.Left}}
}

func TestAMachineDecodesInputsAndTakesBadOnesAsNeutral(t *testing.T) {
	m, in := openTally(t)
	if _, err := m.Step(in); err != nil {
		t.Fatal(err)
	}
	got := [2]sim.Player[pad](sim.StateOf[tally](m).Players)
	if want := [2]sim.Player[pad]{{Held: pad{-2, true}, Away: true, Joined: true}, {Vacant: true, Left: true}}; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if sim.StateOf[pad](m) != nil {
		t.Error("StateOf gave a state of another type")
	}
}

func TestAMachineGoesBackToSnapshotsAndEncodings(t *testing.T) {
	m, in := openTally(t)
	_, _ = m.Step(in)
	want, _ := m.Hash()
	encoded, _ := m.Encode(nil)
	if err := m.Save(3); err != nil {
		t.Fatal(err)
	}
	for _, back := range []func() error{func() error { return m.Load(3) }, func() error { return m.Decode(encoded) }} {
		_, _ = m.Step(in)
		moved, _ := m.Hash()
		err := back()
		if got, _ := m.Hash(); err != nil || got != want || moved == want {
			t.Errorf("hash %x, then %x, want %x: %v", moved, got, want, err)
		}
	}
	if sim.SnapshotOf[tally](m, 3).Steps != 1 || sim.SnapshotOf[tally](m, 2) != nil || sim.SnapshotOf[tally](m, 4) != nil {
		t.Error("SnapshotOf gave the wrong snapshot")
	}
}

func TestOnlyTheFirstFinishOfATickIsTheResult(t *testing.T) {
	m, in := openTally(t)
	in.Number = 7
	events, err := m.Step(in)
	if err != nil || len(events) != 2 || events[0].Final || !events[1].Final || events[0].ID.Hash == events[1].ID.Hash {
		t.Fatalf("%+v, %v", events, err)
	}
	d, _ := tallyGame.Describe()
	var got total
	if !sim.ReadEvent(d.Event(events[1].Kind, events[1].Data), &got) || got.Steps != 1 || sim.ReadEvent(d.Event(1, nil), &got) || d.InputSize != 3 {
		t.Errorf("the result reads as %+v, and the input has %d bytes", got, d.InputSize)
	}
}

func TestProgramsAndMachinesSayWhatIsWrong(t *testing.T) {
	m, in := openTally(t)
	in.Number = 9
	twice, fragile := tallyGame, tallyGame
	twice.Exclusive, fragile.Start = [][]uint16{{1, 2}, {2}}, func(s *tally, _ sim.Setup) { _ = s.Players[0] }
	errorOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"Step panicked: boom":    errorOf(m.Step(in)),
		"not those of 2 players": errorOf(m.Step(&sim.Inputs{})),
		"no slot 256":            m.Save(sim.MaxSnapshots),
		"holds no snapshot":      m.Load(0),
		"kind 2 twice":           errorOf(twice.Describe()),
		"Start panicked":         errorOf(fragile.Open(sim.Setup{})),
		"a string or a slice":    errorOf(sim.Game[pad, tally]{Name: "a", Step: func(*pad, *sim.Tick[tally]) {}}.Describe()),
		"takes 33 bytes":         errorOf(sim.Game[pad, [33]byte]{Name: "a", Step: func(*pad, *sim.Tick[[33]byte]) {}}.Describe()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
