package lockstep

import (
	"cmp"
	"slices"

	"github.com/evenstep/evenstep/sim"
)

// The limits of the format.
const (
	Version = 1

	MaxPlayers  = 64
	MaxRate     = 120
	MaxSlots    = 16
	MaxCommands = 16 // of one player, or of the server, in a tick
	tickBits    = 20
	MaxTicks    = 1<<tickBits - 1
	// MaxAhead is how far beyond the open tick an input may be.
	MaxAhead = 128
	// MaxPending is how many of a player's commands may await their fate.
	MaxPending = 64
	// MaxInput is the longest input packet, in bytes.
	MaxInput    = 1000
	MaxData     = 64 << 10
	MaxSnapshot = 16 << 20
	MaxHistory  = 256 << 20
	// MaxHashes is the most in one report.
	MaxHashes = 256

	maxSeq  = 1<<40 - 1
	maxText = 1 << 10
)

// Times are nanoseconds in an int64, from any origin.
const (
	Millisecond int64 = 1e6
	Second      int64 = 1e9
)

// Rules are what the relay and the players of one match agree on.
type Rules struct {
	Players, InputSize int
	Rate               int // ticks a second
	Slots              int
	Commands           int // the most of one player in a tick
	Tolerance          int // how many ticks late a command may run
	HashEvery          int
	Strict             bool
}

// Period is the length of a tick.
func (ru *Rules) Period() int64 { return Second / int64(ru.Rate) }

// Ticks returns how many ticks cover a time.
func (ru *Rules) Ticks(d int64) int { return int((d*int64(ru.Rate) + Second - 1) / Second) }

// Hashed reports whether hashes are compared after a tick, given Rules.HashEvery.
func Hashed(tick uint64, every int) bool { return every > 0 && (tick+1)%uint64(every) == 0 }

// Excludes reports whether one group holds both kinds of command.
func Excludes(groups [][]uint16, a, b uint16) bool {
	for _, group := range groups {
		if slices.Contains(group, a) {
			return slices.Contains(group, b)
		}
	}
	return false
}

// Order sorts a tick's commands: the server's first, then by slot, then by a
// draw among the players that is new on each tick. It is stable.
func Order(commands []sim.Command, seed, tick uint64) {
	if len(commands) < 2 {
		return
	}
	draw := func(player int32) uint64 { return mix(mix(seed+tick*0x9E3779B97F4A7C15) + uint64(player)) }
	slices.SortStableFunc(commands, func(a, b sim.Command) int {
		if a.Player == sim.Server || b.Player == sim.Server {
			return cmp.Compare(a.Player, b.Player)
		}
		return cmp.Or(cmp.Compare(a.Slot, b.Slot), cmp.Compare(draw(a.Player), draw(b.Player)))
	})
}

// mix is the finaliser of SplitMix64.
func mix(v uint64) uint64 {
	v = (v ^ v>>30) * 0xBF58476D1CE4E5B9
	v = (v ^ v>>27) * 0x94D049BB133111EB
	return v ^ v>>31
}

// A Fate is what became of a command.
type Fate uint8

// The fates. The relay gives those from Late to Early.
const (
	Ran      Fate = iota
	Late          // beyond the tolerance
	Excluded      // its tick had another of its group
	TooMany       // its tick was full, or its player's bytes were spent
	Early         // beyond MaxAhead
	Ended         // the match or the seat ended first
)

func (f Fate) String() string {
	return [...]string{"ran", "late", "excluded", "too_many", "early", "ended"}[f]
}

// An Ending is why a match is over.
type Ending uint8

// The endings.
const (
	Finished Ending = iota + 1
	Disputed
	Aborted
	Abandoned
	TooLong
	Shutdown
	Failed
)

func (e Ending) String() string {
	return [...]string{"running", "finished", "disputed", "aborted", "abandoned", "too_long", "shutdown", "failed"}[e]
}
