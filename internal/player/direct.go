package player

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

// A Direct is a Player among peers. To the game it is the same, but its owner
// feeds the engine and keeps the time, and calls neither Frame nor Receive.
type Direct struct{ *Player }

// NewDirect is New for a match without a relay.
func NewDirect(program sim.Program, start []byte, options Options) (Direct, error) {
	p, err := New(program, start, options)
	if err != nil {
		return Direct{}, err
	}
	p.offline = true // as far as a relay goes
	return Direct{p}, nil
}

// Options returns the options with their defaults filled in.
func (d Direct) Options() Options { return d.options }

// A Display is where a frame has left the match.
type Display struct {
	Phase Phase
	// Position is the match time on display, and Frozen how long it has stood still.
	Position, Frozen int64
	Delay            int64  // in ticks
	Head             uint64 // how many ticks there are to catch up with
}

// Show ends a frame, and tells the fates of the commands that it has decided.
func (d Direct) Show(now int64, at Display) {
	d.outbox.now, d.phase, d.head = now, at.Phase, at.Head
	d.clock.position, d.clock.frozen, d.clock.delay = at.Position, at.Frozen, at.Delay
	l, patience := &d.local, int64(d.rules.Tolerance+2)*d.clock.period
	for len(l.waiting) > 0 && now-l.waiting[0].given > patience {
		d.tell(&l.waiting[0], lockstep.Late)
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
	if d.tellFates(); at.Phase == Finished {
		d.dropCommands()
	}
}

// Take returns the local input of a tick, and appends at most room commands.
func (d Direct) Take(tick uint64, room int, commands []lockstep.Timed) (held []byte, _ []lockstep.Timed) {
	l := &d.local
	if d.options.Poll != nil {
		l.polling = true
		d.options.Poll(tick)
		l.polling = false
	}
	for i, c := range l.waiting {
		if i >= room {
			d.tell(&c, lockstep.TooMany)
			continue
		}
		c.Tick, c.decided, c.at = tick, true, tick
		l.sent, commands = append(l.sent, c), append(commands, c.Timed)
	}
	l.waiting = l.waiting[:0]
	d.stats.Inputs++
	return l.held, commands
}

// Revoke drops the commands that were taken for that tick and later ones.
func (d Direct) Revoke(tick uint64) {
	for i := range d.local.sent {
		if c := &d.local.sent[i]; c.at >= tick {
			d.tell(c, lockstep.Late)
		}
	}
}

// Restore is the engine's, and counts as a resync.
func (d Direct) Restore(state []byte, last *sim.Inputs) error {
	d.stats.Resyncs++
	return d.engine.Restore(state, last)
}

// Refuse counts a message that made no sense.
func (d Direct) Refuse() { d.stats.Malformed++ }

// Result returns how the player's own simulation has ended, if it has.
func (d Direct) Result() (_ lockstep.Result, finished bool) { return d.result() }

// Stop makes the player Over, with the server's word if that has come.
func (d Direct) Stop(end lockstep.End, err error) {
	d.stop(err)
	d.end = end
}
