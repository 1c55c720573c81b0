package inside

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/sim/grid"
)

const (
	// keptSignals and keptMatches bound what one process remembers.
	keptSignals, keptMatches = 256, 256
	// foldTime is how long a signal's repeats are counted in its entry, so that
	// one cheat does not push all others out.
	foldTime = 5 * time.Minute
	// maxDetail bounds a signal's report, in bytes.
	maxDetail = 2 << 10
)

// A Board is where worlds and battles put what the console shows, so that neither
// side links the other. Its maps are written before serving, by kind of room.
type Board struct {
	Worlds  map[string]func(state any) WorldSketch // runs on the room's loop
	Battles map[string]BattleKind
	// Watched is set by a console. Without one nothing is kept.
	Watched atomic.Bool

	mu sync.Mutex
	// The least recent come first. Bad links raise refusals by the thousand, which
	// must not push out the rare foul.
	refusals, fouls, desyncs []Signal
	ended                    []MatchInfo
}

// BoardOf returns a server's board.
func BoardOf(srv Server) *Board {
	type key struct{}
	return srv.Shared(key{}, func() any {
		return &Board{Worlds: make(map[string]func(any) WorldSketch), Battles: make(map[string]BattleKind)}
	}).(*Board)
}

// MaxSketched bounds the entities in a sketch.
const MaxSketched = 5000

// A WorldSketch is a world at one moment.
type WorldSketch struct {
	// Map is the kind's, which never changes. It is nil with a navigator.
	Map             *grid.Map
	MapHash         []byte
	Blocked, Opened []grid.Cell // since
	Entities        []EntitySketch
	Total           int // of entities, which may be more than are listed
}

// An EntitySketch has a position in cells.
type EntitySketch struct {
	ID         uint64
	X, Y       float64
	User       string // "" unless it is a player
	Away, Busy bool
}

// A BattleKind is safe for concurrent use.
type BattleKind struct {
	// Running returns the matches that this process runs.
	Running func() []MatchInfo
	// Replay reads a finished replay. It is nil if none are recorded.
	Replay func(ctx context.Context, match string) ([]byte, error)
}

// A MatchInfo describes a match. Ending is "" while it runs.
type MatchInfo struct {
	ID, Kind, Ending string
	Version          string
	Started          time.Time
	Length           time.Duration
	Players          []string
	Desynced         []string
	// Peers is set unless the server relays it, and Provisional until its verdict.
	Peers, Provisional bool
}

// A Signal is a sign of cheating, or a desync.
type Signal struct {
	First, Last time.Time
	Count       int
	Kind, Room  string
	User        string // "" if it is about a whole match
	Reason      string
	Detail      string  // of the newest
	Distance    float64 // the greatest, in cells
}

// NoteRefusal records a claim that a world did not believe. Its Last is set.
func (b *Board) NoteRefusal(s Signal) { b.note(&b.refusals, s) }

// NoteFoul is NoteRefusal for foul play in a battle.
func (b *Board) NoteFoul(s Signal) { b.note(&b.fouls, s) }

// NoteDesync is NoteRefusal for a wrong state or result.
func (b *Board) NoteDesync(s Signal) { b.note(&b.desyncs, s) }

func (b *Board) note(list *[]Signal, s Signal) {
	if !b.Watched.Load() {
		return
	}
	if len(s.Detail) > maxDetail {
		s.Detail = strings.ToValidUTF8(s.Detail[:maxDetail], "") + "…"
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	s.First, s.Count = s.Last, 1
	for i := len(*list) - 1; i >= 0; i-- {
		if old := &(*list)[i]; old.User == s.User && old.Reason == s.Reason && old.Room == s.Room && s.Last.Sub(old.Last) < foldTime {
			s.First, s.Count, s.Distance = old.First, old.Count+1, max(old.Distance, s.Distance)
			*list = slices.Delete(*list, i, i+1)
			break
		}
	}
	*list = keep(*list, s, keptSignals)
}

func keep[T any](list []T, item T, limit int) []T {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}

// NoteEnded records a match that has its outcome.
func (b *Board) NoteEnded(m MatchInfo) {
	if !b.Watched.Load() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = keep(b.ended, m, keptMatches)
}

// NoteVerdict makes a provisional outcome final, if its match is still kept.
func (b *Board) NoteVerdict(match, ending string, desynced []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.ended, func(m MatchInfo) bool { return m.ID == match }); i >= 0 {
		m := &b.ended[i]
		m.Ending, m.Desynced, m.Provisional = ending, desynced, false
	}
}

// Cheats returns a copy of the refusals and the fouls, as do Desyncs and Ended of theirs.
func (b *Board) Cheats() []Signal { return append(copyOf(b, &b.refusals), copyOf(b, &b.fouls)...) }

// Desyncs is described at Cheats.
func (b *Board) Desyncs() []Signal { return copyOf(b, &b.desyncs) }

// Ended is described at Cheats.
func (b *Board) Ended() []MatchInfo { return copyOf(b, &b.ended) }

func copyOf[T any](b *Board, list *[]T) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(*list)
}
