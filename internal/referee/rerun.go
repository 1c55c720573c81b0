package referee

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

// maxFrameBytes bounds the key frames of one rerun.
const maxFrameBytes = 2 << 20

// A State is the encoded state after a tick.
type State struct {
	Tick uint64
	Data []byte
}

// A Hash is that of the state after a tick.
type Hash struct{ Tick, Hash uint64 }

// A Rerun simulates a match's history on the server. It shares nothing with the
// referee, so it can run on another goroutine.
type Rerun struct {
	Program sim.Program
	Setup   sim.Setup
	Rules   lockstep.Rules
	History *lockstep.History
	// From, unless nil, is the Last of an earlier rerun, to go on from.
	From *State
	// Want has the ticks whose states are asked for.
	Want []uint64
	// FrameEvery, unless 0, is how many ticks lie between key frames.
	FrameEvery int
	// Stop, if set, is asked before each tick whether to give up.
	Stop func() error
}

// Findings are what a rerun saw.
type Findings struct {
	// Ticks is how far it got: to the end of the history, or to the Result.
	Ticks  uint64
	Result *lockstep.Result
	Hashes []Hash
	// Wanted lacks the ticks after the Result.
	Wanted, Frames []State
	// Last is the state after Ticks, unless there is a Result.
	Last *State
}

// Run may take as long as simulating the whole match.
func (r *Rerun) Run() (*Findings, error) {
	m, err := r.Program.Open(r.Setup)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	f := &Findings{}
	if from := r.From; from != nil && !slices.ContainsFunc(r.Want, func(tick uint64) bool { return tick <= from.Tick }) {
		if err := m.Decode(from.Data); err != nil {
			return nil, err
		}
		f.Ticks = from.Tick + 1
	}
	tick, room := r.Rules.NewTick(), maxFrameBytes
	for n := uint64(0); n < r.History.End() && f.Result == nil; n++ {
		if r.History.Read(n, tick); n < f.Ticks {
			continue
		}
		if r.Stop != nil {
			if err := r.Stop(); err != nil {
				return nil, err
			}
		}
		hashed := lockstep.Hashed(n, r.Rules.HashEvery)
		hash, result, err := step(m, &tick.Inputs, hashed)
		if err != nil {
			return nil, err
		}
		if f.Ticks, f.Result = n+1, result; hashed {
			f.Hashes = append(f.Hashes, Hash{n, hash})
		}
		if wanted := slices.Contains(r.Want, n); wanted || room > 0 && lockstep.Hashed(n, r.FrameEvery) {
			data, err := m.Encode(nil)
			if err != nil {
				return nil, err
			}
			if wanted {
				f.Wanted = append(f.Wanted, State{n, data})
			} else if room -= len(data); room >= 0 {
				f.Frames = append(f.Frames, State{n, data})
			}
		}
	}
	if f.Result == nil && f.Ticks > 0 {
		f.Last = &State{Tick: f.Ticks - 1}
		f.Last.Data, err = m.Encode(nil)
	}
	return f, err
}

// step gives a hash if asked to or if the match ends, and then also the result.
func step(m sim.Machine, in *sim.Inputs, hashed bool) (hash uint64, result *lockstep.Result, err error) {
	events, err := m.Step(in)
	for _, e := range events {
		if e.Final {
			result = &lockstep.Result{Ticks: in.Number + 1, Kind: e.Kind, Data: string(e.Data)}
		}
	}
	if err == nil && (hashed || result != nil) {
		if hash, err = m.Hash(); result != nil {
			result.Hash = hash
		}
	}
	return hash, result, err
}
