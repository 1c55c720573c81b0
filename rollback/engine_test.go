package rollback_test

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(err error) { must(0, err) }

func idle(tick uint64) *sim.Inputs {
	return &sim.Inputs{Number: tick, Held: make([]byte, 6), Presence: make([]sim.Presence, 2)}
}

func newEngine(config rollback.Config) *rollback.Engine {
	return must(rollback.New(sumgame.Game, sim.Setup{Players: 2}, config))
}

// The game ends on a command, so that its end can be mispredicted.
func fickle() sim.Game[sumgame.State, sumgame.Input] {
	g := sumgame.Game
	g.Step = func(s *sumgame.State, t *sim.Tick[sumgame.Input]) {
		sumgame.Game.Step(s, t)
		for _, c := range t.Commands {
			if c.Kind == sumgame.Ultimate {
				sim.Finish(t, sumgame.Result{Sum: s.Sum})
			}
		}
	}
	return g
}

func TestAnyOrderOfGuessesEndsAsAPlainRunDoes(t *testing.T) {
	for seed := range uint64(60) {
		const length = 300
		r, setup := rand.New(rand.NewPCG(seed, 0)), sim.Setup{Seed: seed, Players: 2, Data: sumgame.Data(length, 0)}
		plain := must(fickle().Open(setup))
		var truth []*sim.Inputs
		var hashes []uint64
		happened := map[sim.EventID]string{}
		calm := 2 + r.IntN(30)
		for tick := range uint64(length) {
			in := idle(tick)
			if tick > 0 {
				copy(in.Held, truth[tick-1].Held)
			}
			if r.IntN(calm) == 0 {
				in.Held[r.IntN(6)] = byte(r.IntN(3))
			}
			if r.IntN(calm) == 0 {
				in.Commands = []sim.Command{{Player: r.Int32N(2), Args: [4]int64{r.Int64N(2)}}}
			}
			for _, e := range must(plain.Step(in)) {
				happened[e.ID] = string(e.Data)
			}
			truth, hashes = append(truth, in), append(hashes, must(plain.Hash()))
		}

		config := rollback.Config{MaxPrediction: 1 + r.IntN(12), MaxSteps: 1 + r.IntN(20), HashEvery: 1 + r.IntN(3)}
		var next uint64
		config.OnConfirmed = func(c rollback.Confirmation) {
			due := (next+1)%uint64(config.HashEvery) == 0 || next == length-1
			if c.Inputs.Number != next || c.Hashed != due || due && c.Hash != hashes[next] {
				t.Fatalf("seed %d: tick %d is confirmed as %+v", seed, next, c)
			}
			next++
		}
		e := must(rollback.New(fickle(), setup, config))
		open, closed, confirmed := map[sim.EventID]bool{}, map[sim.EventID]bool{}, map[sim.EventID]string{}
		for e.Confirmed() < length {
			for n := r.IntN(3) << (r.IntN(20) / 19 * 6); n > 0 && e.Buffered() < min(length, e.Horizon()); n-- {
				check(e.Confirm(truth[e.Buffered()]))
			}
			if tick := e.Buffered() + r.Uint64N(8); r.IntN(calm) == 0 && tick < e.Horizon() {
				guess := rollback.Input{Held: []byte{0, 0, byte(r.IntN(2))}, Commands: []sim.Command{{Kind: uint16(r.IntN(3))}}}
				check(e.SetInput(tick, r.Int32N(2), guess))
			}
			before, again := e.Displayed(), e.Stats().Resimulated
			check(e.Advance(e.Displayed() + r.Uint64N(4)<<(r.IntN(10)/9*5)))
			if e.Displayed() > min(e.Confirmed()+uint64(config.MaxPrediction), before+uint64(config.MaxSteps)) ||
				e.Stats().Resimulated-again > 2*uint64(config.MaxPrediction) {
				t.Fatalf("seed %d: a bound is broken: %+v", seed, e.Stats())
			}
			if got := rollback.StateAt[sumgame.State](e, rollback.Current).Ticks; got != e.Displayed() {
				t.Fatalf("seed %d: the live state is after %d ticks, not %d", seed, got, e.Displayed())
			}
			for _, event := range e.TakeEvents() {
				if closed[event.ID] || open[event.ID] == (event.Status == rollback.Predicted) {
					t.Fatalf("seed %d: %v is %v out of turn", seed, event.ID, event.Status)
				}
				if open[event.ID] = true; event.Status != rollback.Predicted {
					closed[event.ID] = true
				}
				if event.Status == rollback.Confirmed {
					confirmed[event.ID] = string(event.Data)
				}
			}
		}
		var result sumgame.Result
		final, finished := e.Result()
		if !finished || !sim.ReadEvent(final, &result) || result.Sum != sim.StateOf[sumgame.State](plain).Sum {
			t.Fatalf("seed %d: the result is %+v", seed, final)
		}
		if !maps.Equal(confirmed, happened) || len(open) != len(closed) {
			t.Fatalf("seed %d: %d events confirmed of %d; %d predicted, %d concluded", seed, len(confirmed), len(happened), len(open), len(closed))
		}
	}
}

func TestOnlyAWrongGuessRollsBackAndShowsBothStates(t *testing.T) {
	e := newEngine(rollback.Config{})
	check(e.Advance(6))
	check(e.Confirm(idle(0)))
	check(e.Advance(7))
	if e.Stats().Rollbacks != 0 || rollback.StateAt[sumgame.State](e, rollback.Mispredicted) != nil {
		t.Fatal("a right guess rolled back")
	}
	shown := *rollback.StateAt[sumgame.State](e, rollback.Current)
	wrong := idle(1)
	wrong.Held[3] = 9
	check(e.Confirm(wrong))
	check(e.Advance(9))
	if s := e.Stats(); s.Rollbacks != 1 || s.LastRollback != 6 {
		t.Errorf("%+v", s)
	}
	plan := must(sim.NewPlan[sumgame.State]())
	for moment, ticks := range map[rollback.Moment]uint64{rollback.Current: 9, rollback.Previous: 8, rollback.Mispredicted: 7, rollback.Corrected: 7} {
		state := rollback.StateAt[sumgame.State](e, moment)
		if state.Ticks != ticks || (state.Sum == shown.Sum) != (moment == rollback.Mispredicted) {
			t.Errorf("moment %d is %+v", moment, state)
		}
		if !bytes.Equal(must(e.Encode(nil, moment)), plan.Encode(nil, state)) {
			t.Errorf("moment %d is encoded as another state", moment)
		}
	}
}

func TestAnEngineThatStopsCancelsWhatItPredicted(t *testing.T) {
	stops := map[string]func(*rollback.Engine){
		"stop":    (*rollback.Engine).Stop,
		"restore": func(e *rollback.Engine) { check(e.Restore(must(e.Encode(nil, rollback.Current)), idle(50))) },
		"panic": func(e *rollback.Engine) {
			check(e.SetInput(3, sim.Server, rollback.Input{Commands: []sim.Command{{Kind: sumgame.Crash}}}))
			if err := e.Advance(4); err == nil || !strings.Contains(err.Error(), "crash") || !errors.Is(e.Advance(5), err) {
				t.Errorf("a panic gave %v", err)
			}
		},
	}
	for name, stop := range stops {
		e := newEngine(rollback.Config{})
		check(e.SetInput(1, 0, rollback.Input{Commands: []sim.Command{{}}}))
		check(e.Advance(3))
		stop(e)
		if got := e.TakeEvents(); len(got) != 2 || got[0].Status != rollback.Predicted || got[1].Status != rollback.Cancelled {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestBadInputsAreRefused(t *testing.T) {
	e := newEngine(rollback.Config{})
	check(e.ConfirmUpTo(2))
	_, tooDeep := rollback.New(sumgame.Game, sim.Setup{}, rollback.Config{MaxPrediction: 65})
	for want, err := range map[string]error{
		"after the tick was confirmed": e.SetInput(1, 0, rollback.Input{}),
		"beyond the horizon":           e.SetInput(e.Horizon(), 0, rollback.Input{}),
		"not in the match":             e.SetInput(2, 2, rollback.Input{}),
		"not 3 bytes":                  e.SetInput(2, 0, rollback.Input{Held: []byte{1}}),
		"out of turn":                  e.Confirm(idle(3)),
		"not that of 2 players":        e.Confirm(&sim.Inputs{Number: 2}),
		"call Advance first":           e.ConfirmUpTo(1000),
		"shorter than its header":      e.Restore(nil, idle(1)),
		"over 64":                      tooDeep,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A meter is a program, and its machine, that counts what is asked of it.
type meter struct {
	sim.Program
	sim.Machine
	work map[string]int
}

func (m *meter) Open(setup sim.Setup) (_ sim.Machine, err error) {
	m.Machine, err = m.Program.Open(setup)
	return m, err
}
func (m *meter) Save(slot int) error   { m.work["save"]++; return m.Machine.Save(slot) }
func (m *meter) Load(slot int) error   { m.work["load"]++; return m.Machine.Load(slot) }
func (m *meter) Hash() (uint64, error) { m.work["hash"]++; return m.Machine.Hash() }
func (m *meter) Step(in *sim.Inputs) ([]sim.Event, error) {
	m.work["step"]++
	return m.Machine.Step(in)
}

func TestARollbackOfEightTicksCopiesTheStateFourTimes(t *testing.T) {
	m := &meter{Program: sumgame.Game, work: map[string]int{}}
	e := must(rollback.New(m, sim.Setup{Players: 2}, rollback.Config{HashEvery: 30}))
	check(e.Advance(8))
	clear(m.work)
	wrong := idle(0)
	wrong.Held[0] = 1
	check(e.Confirm(wrong))
	check(e.Advance(8))
	if !maps.Equal(m.work, map[string]int{"step": 8, "load": 1, "save": 3}) {
		t.Error(m.work)
	}
}
