// Package peerplay is a battle among peers, as state machines: a [Peer] for each
// player and an [Umpire] on the server. docs/p2p-protocol.md specifies both.
//
// Each player signs a stream of their own inputs, and a tick is what the streams
// hold for it. Everyone keeps a ledger of all the streams. The umpire's is the
// true one, and the umpire alone says on which ticks a player's stream counts.
//
// Times are nanoseconds from any origin. The package starts no goroutine, reads
// no clock and draws no random number.
package peerplay

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

const (
	// Version is that of the protocol.
	Version = 1
	// MaxPlayers is the most in a match.
	MaxPlayers = 4

	forever uint64 = 1 << 40
)

// ErrMalformed is the error for what no peer or server of this version sends.
var ErrMalformed = errors.New("p2p: a malformed message")

// Tests that play for hours put something cheaper here.
var sign, verify = ed25519.Sign, ed25519.Verify

// A place is one player's stream, and the umpire's word on it.
type place struct {
	stream
	// edges are the ticks on which the player starts and stops, by turns. Their
	// number is the term, which each signature names, so that inputs which a
	// ruling has cut off cannot be held against their owner.
	edges  []uint32
	key    ed25519.PublicKey
	held   bool
	left   bool
	leftAt uint64
}

func (pl *place) term() uint32  { return uint32(len(pl.edges)) }
func (pl *place) playing() bool { return len(pl.edges)%2 == 1 }

func (pl *place) edge() uint64 {
	if len(pl.edges) == 0 {
		return 0
	}
	return uint64(pl.edges[len(pl.edges)-1])
}

// covers returns on how many ticks the place's input follows from so many of its stream.
func (pl *place) covers(ticks uint64) uint64 {
	if !pl.playing() && ticks >= pl.edge() {
		return forever
	}
	return ticks
}

// at appends the commands of a tick that the stream covers. Neutral is nil.
func (pl *place) at(tick uint64, player int, commands []sim.Command) (held []byte, _ sim.Presence, _ []sim.Command) {
	passed := 0
	for passed < len(pl.edges) && uint64(pl.edges[passed]) <= tick {
		passed++
	}
	switch {
	case pl.left && tick == pl.leftAt:
		return nil, sim.Vacant | sim.Left, commands
	case pl.left && tick > pl.leftAt:
		return nil, sim.Vacant, commands
	case passed%2 == 0:
		return nil, sim.Away, commands
	}
	for _, c := range pl.commandsIn(tick, tick+1) {
		c.Player = int32(player)
		commands = append(commands, c.Command)
	}
	return pl.heldIn(tick, tick+1), 0, commands
}

// A ledger is one machine's copy of a match's inputs.
type ledger struct {
	match     string
	rules     lockstep.Rules
	exclusive [][]uint16
	seed      uint64
	places    []place
	epoch     uint32 // counts rulings; 0 while the players load
	codec     codec
	statement []byte
}

func (l *ledger) open(match string, rules lockstep.Rules, exclusive [][]uint16, seed uint64) {
	*l = ledger{match: match, rules: rules, exclusive: exclusive, seed: seed, places: make([]place, rules.Players)}
	l.codec = codec{rules: &l.rules, stretch: stretch{size: rules.InputSize}}
	for i := range l.places {
		l.places[i].stream = newStream(rules.InputSize)
	}
}

// head returns how many ticks are complete. With nobody playing that would be
// all of them, so then it is where the last player stopped.
func (l *ledger) head() uint64 {
	head, longest := forever, uint64(0)
	for i := range l.places {
		pl := &l.places[i]
		head, longest = min(head, pl.covers(pl.end)), max(longest, pl.end)
	}
	return min(head, longest)
}

// assemble makes t a tick before head.
func (l *ledger) assemble(tick uint64, t *sim.Inputs) {
	t.Number, t.Commands = tick, t.Commands[:0]
	for i := range l.places {
		var held []byte
		held, t.Presence[i], t.Commands = l.places[i].at(tick, i, t.Commands)
		to := l.rules.HeldOf(t.Held, i)
		clear(to[copy(to, held):])
	}
	lockstep.Order(t.Commands, l.seed, tick)
}

// state returns what a player signs for so many ticks, valid until the next call.
func (l *ledger) state(player int, ticks uint64, sum digest) []byte {
	b := append(l.statement[:0], "evenstep p2p inputs"...)
	b = append(b, Version, byte(player), byte(l.places[player].term()))
	l.statement = append(append(binary.LittleEndian.AppendUint32(b, uint32(ticks)), sum[:]...), l.match...)
	return l.statement
}

// signed reports whether a player stands behind their stream with s grafted on.
func (l *ledger) signed(player int, s *stretch, fork uint64, signature []byte) bool {
	pl := &l.places[player]
	return pl.playing() && len(pl.key) == ed25519.PublicKeySize && verify(pl.key, l.state(player, s.end, pl.sumWith(s, fork)), signature)
}

// lawful reports whether the commands from a fork on keep to the rules.
func (l *ledger) lawful(player int, s *stretch, fork uint64) bool {
	room := l.places[player].room(fork)
	for tick := fork; tick < s.end; tick++ {
		if tick%blockTicks == 0 {
			room = blockCommands
		}
		commands := s.commandsIn(tick, tick+1)
		if room -= len(commands); room < 0 || len(commands) > l.rules.Commands {
			return false
		}
		for i, c := range commands {
			if slices.ContainsFunc(commands[:i], func(o lockstep.Timed) bool { return lockstep.Excludes(l.exclusive, c.Kind, o.Kind) }) {
				return false
			}
		}
	}
	return true
}
