package replayfile

import (
	"math/bits"

	"github.com/evenstep/evenstep/internal/arith"
	"github.com/evenstep/evenstep/sim"
)

// The fields of the coder. A multiple of arith.Sets is added to tell apart the
// bytes of an input, or the arguments of a kind of command.
const (
	fieldChanged = iota
	fieldPresence
	fieldByteChanged
	fieldByte
	fieldMore
	fieldPlayer
	fieldKind
	fieldSlot
	fieldArgChanged
	fieldArgLength
	fieldArgSign
	fieldArgBits
)

const kindsKept = 4

// A model predicts each tick from those before it, through the whole file.
// Changing anything here changes the format.
type model struct {
	coder    arith.Coder
	size     int
	now      sim.Inputs // the tick last coded
	steps    []byte     // by how much each held byte changed in it
	changes  []uint8    // by player, a bit for each recent tick
	senders  []sender   // by player + 1
	leaders  [2]uint32  // who sent the first command, and the last, of the last tick with any
	commands uint32     // how many the last tick had
}

type sender struct {
	kind, slot  uint32
	tick        uint64
	args, steps [kindsKept][4]int64
}

func newModel(h *Header) *model {
	players, size := int(h.Players), h.Description.InputSize
	return &model{
		size: size, now: sim.Inputs{Held: make([]byte, players*size), Presence: make([]sim.Presence, players)},
		steps: make([]byte, players*size), changes: make([]uint8, players), senders: make([]sender, players+1),
	}
}

// tick codes in, and leaves it in m.now. To decode, pass m.now with the tick's
// number. It reports whether the commands were within bounds.
func (m *model) tick(in sim.Inputs) bool {
	for p := range m.changes {
		m.player(p, in.Presence[p], in.Held[p*m.size:][:m.size])
	}
	m.now.Number, m.now.Commands = in.Number, m.now.Commands[:0]
	var before uint32 // the previous command's player + 2
	for n := uint32(0); m.coder.Flag(int(n) < len(in.Commands), fieldMore, n, before, arith.Mix(n, m.commands)); n++ {
		var c sim.Command
		if int(n) < len(in.Commands) {
			c = in.Commands[n]
		}
		from := m.coder.Bits(uint64(c.Player+1), bits.Len(uint(len(m.changes))), fieldPlayer,
			before, arith.Mix(before, m.leaders[0]), arith.Mix(before, m.leaders[1]))
		if n == MaxCommands || from >= uint64(len(m.senders)) || m.coder.Short() {
			return false
		}
		c.Player, before = int32(from)-1, uint32(from)+1
		m.command(&c, &m.senders[from])
		m.now.Commands = append(m.now.Commands, c)
	}
	if m.commands = uint32(len(m.now.Commands)); m.commands > 0 {
		m.leaders = [2]uint32{uint32(m.now.Commands[0].Player + 2), before}
	}
	return true
}

func (m *model) player(p int, presence sim.Presence, held []byte) {
	c, old, steps := &m.coder, m.now.Held[p*m.size:][:m.size], m.steps[p*m.size:][:m.size]
	was, recent := m.now.Presence[p], uint32(m.changes[p])
	whole := uint32(was)
	for _, b := range old {
		whole = arith.Mix(whole, uint32(b))
	}
	m.changes[p] <<= 1
	if !c.Flag(presence != was || string(held) != string(old), fieldChanged, recent, uint32(p)<<2|recent&3, arith.Mix(whole, recent&1)) {
		clear(steps)
		return
	}
	m.changes[p] |= 1
	if c.Flag(presence != was, fieldPresence, uint32(was), 0, 0) {
		m.now.Presence[p] = sim.Presence(c.Bits(uint64(presence), 8, fieldPresence+arith.Sets, uint32(was), 0, 0))
	}
	var beside uint32 // the previous byte's step
	for i := range old {
		at, step := uint32(i)*arith.Sets, held[i]-old[i]
		x, y, z := uint32(old[i]), uint32(steps[i])<<8|beside, arith.Mix(whole, beside)
		if c.Flag(step != 0, fieldByteChanged+at, x<<1|min(beside, 1), y, z) {
			step = byte(c.Bits(uint64(step), 8, fieldByte+at, x, y, z))
		}
		old[i], steps[i], beside = old[i]+step, step, uint32(step)
	}
}

func (m *model) command(cmd *sim.Command, s *sender) {
	c, who, gap := &m.coder, uint32(cmd.Player+1), uint32(min(m.now.Number-s.tick, 32))
	kind := uint32(c.Bits(uint64(cmd.Kind), 16, fieldKind, s.kind, who, s.kind<<8|gap))
	slot := uint32(c.Bits(uint64(cmd.Slot), 8, fieldSlot, kind, who, s.slot<<8|gap))
	cmd.Kind, cmd.Slot, s.kind, s.slot, s.tick = uint16(kind), uint8(slot), kind, slot, m.now.Number
	args, steps := &s.args[kind%kindsKept], &s.steps[kind%kindsKept]
	for i := range args {
		steps[i] = m.number(cmd.Args[i]-args[i], (kind*4+uint32(i))*arith.Sets, fold(args[i]), fold(steps[i]), who<<8|gap)
		args[i] += steps[i]
	}
	cmd.Args = *args
}

func fold(v int64) uint32 { return arith.Mix(uint32(v), uint32(v>>32)) }

// number codes v as its length, its sign and the bits below its highest.
func (m *model) number(v int64, at, x, y, z uint32) int64 {
	c, size := &m.coder, uint64(max(v, -v))
	if !c.Flag(v != 0, fieldArgChanged+at, x, y, z) {
		return 0
	}
	n := uint32(c.Bits(uint64(bits.Len64(size)-1), 6, fieldArgLength+at, x, y, z))
	negative := c.Flag(v < 0, fieldArgSign+at, x, y, z)
	size = 1<<n | c.Bits(size, int(n), fieldArgBits+at, arith.Mix(x, n), arith.Mix(y, n), n)
	if negative {
		return -int64(size)
	}
	return int64(size)
}
