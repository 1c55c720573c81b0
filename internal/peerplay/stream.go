package peerplay

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

const (
	// A player has blockCommands for each block of blockTicks, which bounds what
	// they can make the others keep. A stream keeps a running hash for each block.
	blockTicks    = 32
	blockCommands = 64
	// maxChunk leaves room in a datagram for its header and signature, and holds
	// the largest tick.
	maxChunk = 800
)

type digest = [sha256.Size]byte

// A stretch is one player's inputs on the ticks in [first, end).
type stretch struct {
	first, end uint64
	size       int // of a held input
	held       []byte
	commands   []lockstep.Timed // by tick
}

func (s *stretch) reset(first uint64) {
	s.first, s.end, s.held, s.commands = first, first, s.held[:0], s.commands[:0]
}

func (s *stretch) heldIn(from, to uint64) []byte {
	return s.held[int(from-s.first)*s.size : int(to-s.first)*s.size]
}

func (s *stretch) before(tick uint64) int {
	return sort.Search(len(s.commands), func(i int) bool { return s.commands[i].Tick >= tick })
}

func (s *stretch) commandsIn(from, to uint64) []lockstep.Timed {
	return s.commands[s.before(from):s.before(to)]
}

// extend adds a chunk that follows on, unless its commands are out of place.
func (s *stretch) extend(in *lockstep.Input) bool {
	if in.Count == 0 || in.First != s.end {
		return false
	}
	tick, end := s.end, s.end+uint64(in.Count)
	for _, c := range in.Commands {
		if c.Tick < tick || c.Tick >= end {
			return false
		}
		tick = c.Tick
	}
	s.end, s.held, s.commands = end, append(s.held, in.Held...), append(s.commands, in.Commands...)
	return end <= lockstep.MaxTicks
}

// fold carries a running hash over the ticks in [from, to).
func (s *stretch) fold(sum digest, from, to uint64) digest {
	var memory [256]byte
	for tick := from; tick < to; tick++ {
		b := append(append(memory[:0], sum[:]...), s.heldIn(tick, tick+1)...)
		for _, c := range s.commandsIn(tick, tick+1) {
			b = binary.LittleEndian.AppendUint16(append(b, c.Slot), c.Kind)
			for _, arg := range c.Args {
				b = binary.LittleEndian.AppendUint64(b, uint64(arg))
			}
		}
		sum = sha256.Sum256(b)
	}
	return sum
}

// A stream is one place's inputs from tick 0, with their running hash.
type stream struct {
	stretch
	sums []digest // at the start of each block
	tip  digest
}

func newStream(size int) stream { return stream{stretch: stretch{size: size}, sums: make([]digest, 1)} }

var neutral [sim.MaxInputSize]byte

func (s *stream) add(held []byte, commands []lockstep.Timed) {
	s.held, s.commands, s.end = append(s.held, held...), append(s.commands, commands...), s.end+1
	if s.tip = s.fold(s.tip, s.end-1, s.end); s.end%blockTicks == 0 {
		s.sums = append(s.sums, s.tip)
	}
}

// sumAt returns the running hash of so many ticks.
func (s *stream) sumAt(ticks uint64) digest {
	if ticks == s.end {
		return s.tip
	}
	return s.fold(s.sums[ticks/blockTicks], ticks-ticks%blockTicks, ticks)
}

// room returns how many commands the block has left after those before a tick.
func (s *stream) room(tick uint64) int {
	return blockCommands - len(s.commandsIn(tick-tick%blockTicks, tick))
}

// fork returns where the stream and a stretch that starts within it first
// differ, or else where either ends.
func (s *stream) fork(other *stretch) (tick uint64, differ bool) {
	for tick = other.first; tick < min(s.end, other.end); tick++ {
		if !bytes.Equal(s.heldIn(tick, tick+1), other.heldIn(tick, tick+1)) ||
			!slices.Equal(s.commandsIn(tick, tick+1), other.commandsIn(tick, tick+1)) {
			return tick, true
		}
	}
	return tick, false
}

// sumWith returns the running hash that graft would leave.
func (s *stream) sumWith(other *stretch, fork uint64) digest {
	return other.fold(s.sumAt(fork), fork, other.end)
}

// graft replaces everything from a fork on.
func (s *stream) graft(other *stretch, fork uint64) {
	s.tip = s.sumAt(fork)
	s.held, s.commands, s.sums, s.end = s.heldIn(0, fork), s.commands[:s.before(fork)], s.sums[:fork/blockTicks+1], fork
	for tick := fork; tick < other.end; tick++ {
		s.add(other.heldIn(tick, tick+1), other.commandsIn(tick, tick+1))
	}
}

// A codec packs stretches as inputs of the battle protocol.
type codec struct {
	rules   *lockstep.Rules
	writer  lockstep.Writer
	input   lockstep.Input
	stretch stretch
}

// write packs as many of the ticks in [from, to) as fit a chunk, which is valid
// until the next call.
func (c *codec) write(s *stream, from, to, ack uint64) (chunk []byte, end uint64) {
	for to = min(to, from+lockstep.MaxAhead); ; to -= max(1, (to-from)/4) {
		in := lockstep.Input{Ack: ack, First: from, Count: int(to - from), Held: s.heldIn(from, to), Commands: s.commandsIn(from, to)}
		if len(in.Commands) > lockstep.MaxPending {
			continue
		}
		c.writer.Reset()
		if c.rules.WriteInput(&c.writer, &in); len(c.writer.Bytes()) <= maxChunk {
			return c.writer.Bytes(), to
		}
	}
}

// chunks packs the ticks in [from, to), and stops after about so many bytes.
func (c *codec) chunks(s *stream, from, to uint64, budget int) (chunks [][]byte, end uint64) {
	for from < to && budget > 0 {
		var chunk []byte
		chunk, from = c.write(s, from, to, 0)
		chunks, budget = append(chunks, bytes.Clone(chunk)), budget-max(len(chunk), 128)
	}
	return chunks, from
}

// read unpacks chunks into a stretch that is valid until the next call, or nil.
func (c *codec) read(first uint64, chunks [][]byte) *stretch {
	c.stretch.reset(first)
	for _, chunk := range chunks {
		if c.rules.ReadInput(chunk, &c.input) != nil || !c.stretch.extend(&c.input) {
			return nil
		}
	}
	return &c.stretch
}
