package player

import (
	"errors"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

// ringSize covers the deepest prediction and the longest delay.
const ringSize = lockstep.MaxAhead

// Why SetHeld or Command refused.
var (
	ErrNotPlaying = errors.New("battle: a spectator, or a player whose match has ended, gives no commands")
	ErrExcluded   = errors.New("battle: this tick already has a command of that exclusive group")
	ErrTooMany    = errors.New("battle: too many commands in this tick, or waiting for the server")
	ErrHeldSize   = errors.New("battle: the held input is not as long as the game's")
)

// local is the player's own input.
type local struct {
	held        []byte
	ring        []byte // what was held on the ticks in [first, next)
	first, next uint64
	leads       int64
	polling     bool

	lastID  uint64
	seq     uint64    // of the next command to get a tick
	waiting []command // for a tick
	sent    []command // by seq, without gaps
	notices []Notice
	scratch []sim.Command
}

type command struct {
	lockstep.Timed
	id, seq   uint64
	given     int64
	predicted uint64 // the tick that the engine has it on

	decided, told bool
	fate          lockstep.Fate
	at            uint64 // the tick that decided it
}

// A Notice tells the fate of a command. Each command gets exactly one.
type Notice struct {
	ID   uint64
	Kind uint16
	Fate lockstep.Fate
	// Tick is the one that it ran on, if it did.
	Tick uint64
}

// SetHeld sets the encoded held input, for the coming ticks.
func (p *Player) SetHeld(held []byte) error {
	if len(held) != len(p.local.held) {
		return ErrHeldSize
	}
	copy(p.local.held, held)
	return nil
}

// Command gives a command for the next tick that takes input. It returns the
// id of its Notice, counting from 1.
func (p *Player) Command(kind uint16, args [4]int64) (id uint64, _ error) {
	l := &p.local
	switch {
	case p.start.Place == lockstep.Spectator || p.phase >= Finished:
		return 0, ErrNotPlaying
	case len(l.waiting) == p.rules.Commands || len(l.waiting)+len(l.sent) == lockstep.MaxPending:
		return 0, ErrTooMany
	}
	c := sim.Command{Kind: kind, Args: args}
	if !l.polling {
		c.Slot = uint8(p.clock.phase() * int64(p.rules.Slots) / p.clock.period)
	}
	for _, other := range l.waiting {
		if lockstep.Excludes(p.game.Exclusive, kind, other.Kind) {
			return 0, ErrExcluded
		}
		c.Slot = max(c.Slot, other.Slot)
	}
	l.lastID++
	l.waiting = append(l.waiting, command{Timed: lockstep.Timed{Command: c}, id: l.lastID, given: p.outbox.now})
	return l.lastID, nil
}

// TakeNotices returns the fates that were decided since the last call, valid
// until the next Frame.
func (p *Player) TakeNotices() []Notice {
	notices := p.local.notices
	p.local.notices = notices[:0]
	return notices
}

func (p *Player) heldOn(tick uint64) []byte { return p.rules.HeldOf(p.local.ring, int(tick%ringSize)) }

// sample takes the input of the ticks before goal.
func (p *Player) sample(goal uint64) error {
	l := &p.local
	if open := max(p.history.End(), p.start.From); l.next < open {
		l.first, l.next = open, open
	}
	for l.next < goal {
		tick := l.next
		if p.options.Poll != nil {
			l.polling = true
			p.options.Poll(tick)
			l.polling = false
		}
		copy(p.heldOn(tick), l.held)
		for _, c := range l.waiting {
			c.Tick, c.predicted, c.seq = tick, tick, l.seq
			c.decided, c.at = p.offline, tick
			l.sent = append(l.sent, c)
			l.seq++
		}
		l.waiting = l.waiting[:0]
		l.next++
		l.leads += p.clock.lead(tick)
		p.stats.Inputs++
		p.outbox.fresh = true
		if err := p.predict(tick); err != nil {
			return err
		}
	}
	return nil
}

// predict gives the engine the local input of a tick.
func (p *Player) predict(tick uint64) error {
	l := &p.local
	l.scratch = l.scratch[:0]
	for _, c := range l.sent {
		if c.predicted != tick || c.decided && !p.offline {
			continue
		}
		if c.Tick != tick {
			c.Slot = 0
		}
		// As on the relay, a command that cannot join the tick waits for another.
		excluded := slices.ContainsFunc(l.scratch, func(o sim.Command) bool { return lockstep.Excludes(p.game.Exclusive, c.Kind, o.Kind) })
		if excluded || len(l.scratch) == p.rules.Commands {
			break
		}
		l.scratch = append(l.scratch, c.Command)
	}
	return p.engine.SetInput(tick, int32(p.start.Place), rollback.Input{Held: p.heldOn(tick), Commands: l.scratch})
}

// predictLate moves commands that have missed their tick to the next open one,
// where they will most likely run.
func (p *Player) predictLate() error {
	l, open, moved := &p.local, p.engine.Buffered(), false
	if open < l.first || open >= min(l.next, p.engine.Horizon()) {
		return nil
	}
	for i := range l.sent {
		if c := &l.sent[i]; !c.decided && c.predicted < open && open-c.Tick <= uint64(p.rules.Tolerance) {
			c.predicted, moved = open, true
		}
	}
	if !moved {
		return nil
	}
	return p.predict(open)
}

// expire drops the commands that have found no tick in time, as during a stall.
func (p *Player) expire(now int64) {
	l := &p.local
	patience := int64(p.rules.Tolerance+2) * p.clock.period
	for len(l.waiting) > 0 && now-l.waiting[0].given > patience && !p.offline {
		p.tell(&l.waiting[0], lockstep.Late)
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
}

// resolve finds the fates in a closed tick. A drop names its command, and the
// others run in the order in which they were sent.
func (p *Player) resolve(t *lockstep.Tick) {
	sent := p.local.sent
	decide := func(match func(command) bool, fate lockstep.Fate) {
		if i := slices.IndexFunc(sent, match); i >= 0 {
			sent[i].decided, sent[i].fate, sent[i].at = true, fate, t.Number
		}
	}
	for _, d := range t.Drops {
		if d.Player == p.start.Place {
			decide(func(c command) bool { return c.seq == d.Seq }, d.Fate)
		}
	}
	for _, c := range t.Commands {
		if int(c.Player) == p.start.Place && t.Number >= p.start.From {
			decide(func(c command) bool { return !c.decided }, lockstep.Ran)
		}
	}
}

// tellFates waits for the deciding tick to be simulated, since the match may
// turn out to have ended before it.
func (p *Player) tellFates() {
	l := &p.local
	for i := range l.sent {
		if c := &l.sent[i]; c.decided && c.at < p.engine.Confirmed() {
			p.tell(c, c.fate)
		}
	}
	for len(l.sent) > 0 && l.sent[0].told {
		l.sent = slices.Delete(l.sent, 0, 1)
	}
}

func (p *Player) dropCommands() {
	l := &p.local
	for _, list := range [...][]command{l.sent, l.waiting} {
		for i := range list {
			p.tell(&list[i], lockstep.Ended)
		}
	}
	l.sent, l.waiting = nil, nil
}

func (p *Player) tell(c *command, fate lockstep.Fate) {
	if c.told {
		return
	}
	c.told = true
	n := Notice{ID: c.id, Kind: c.Kind, Fate: fate}
	if fate == lockstep.Ran {
		n.Tick = c.at
		p.stats.CommandsRun++
	} else {
		p.stats.CommandsDropped++
	}
	p.local.notices = append(p.local.notices, n)
}
