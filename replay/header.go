package replay

import (
	"time"

	"github.com/evenstep/evenstep/internal/replayfile"
	"github.com/evenstep/evenstep/sim"
)

// A Header says what was played. Each text may have up to 4,096 bytes.
type Header struct {
	// Description is required. It names the fields where the game is not at hand.
	Description *sim.Description
	// Module is the SHA-256 of the WebAssembly module that ran, or zero.
	Module [32]byte
	// Match is the match's id, and Kind the kind of battle.
	Match, Kind string
	// RecordedBy is "server", say, or a user's id.
	RecordedBy string
	// Start is kept to the millisecond.
	Start time.Time
	// TickRate is in ticks a second.
	TickRate int
	// Seed, Players and Data are the match's sim.Setup.
	Seed    uint64
	Players int32
	Data    []byte
	// Roster has the users' ids by player, with "" for a vacant place.
	Roster []string
	// FirstTick is above 0 for one who joined late. The first thing recorded
	// must then be the key frame of the tick before.
	FirstTick uint64
}

// An End says how a match ended.
type End struct {
	// Ticks is how many ticks the match had, so its last is Ticks-1. More may
	// have been recorded while the result was being established. When
	// recording, 0 stands for all that were.
	Ticks uint64
	// Hash is that of the last tick, or 0 if it is not known.
	Hash uint64
	// Result is nil if none was established.
	Result *Result
	// Abort is why the match was broken off, if it was.
	Abort string
	// Established is how the result was, such as "vote" or "live".
	Established string
}

// A Result is a match's Final event. sim.Description's Event makes it readable.
type Result struct {
	Kind uint16 `json:"kind"`
	Data []byte `json:"data"`
}

// A Hash is that of the state after a tick.
type Hash struct{ Tick, Hash uint64 }

// A Place notes who plays as Player from Tick on; with UserID "", nobody.
type Place struct {
	Tick   uint64
	Player int32
	UserID string
}

func (h *Header) file() *replayfile.Header {
	f := &replayfile.Header{
		Description: h.Description, Module: h.Module, Match: h.Match, Kind: h.Kind, RecordedBy: h.RecordedBy,
		TickRate: h.TickRate, Seed: h.Seed, Players: h.Players, Data: h.Data, Roster: h.Roster, FirstTick: h.FirstTick,
	}
	if !h.Start.IsZero() {
		f.StartMillis = h.Start.UnixMilli()
	}
	return f
}

func headerOf(f *replayfile.Header) Header {
	h := Header{
		Description: f.Description, Module: f.Module, Match: f.Match, Kind: f.Kind, RecordedBy: f.RecordedBy,
		TickRate: f.TickRate, Seed: f.Seed, Players: f.Players, Data: f.Data, Roster: f.Roster, FirstTick: f.FirstTick,
	}
	if f.StartMillis != 0 {
		h.Start = time.UnixMilli(f.StartMillis).UTC()
	}
	return h
}

func (e *End) file() *replayfile.End {
	f := &replayfile.End{Ticks: e.Ticks, Hash: e.Hash, Abort: e.Abort, Established: e.Established}
	if e.Result != nil {
		f.HasResult, f.Kind, f.Data = true, e.Result.Kind, e.Result.Data
	}
	return f
}

func endOf(f *replayfile.End) *End {
	if f == nil {
		return nil
	}
	e := &End{Ticks: f.Ticks, Hash: f.Hash, Abort: f.Abort, Established: f.Established}
	if f.HasResult {
		e.Result = &Result{f.Kind, f.Data}
	}
	return e
}
