package relay

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

// A place is one player's column of the ticks.
type place struct {
	peer    *Peer
	taken   bool
	present bool // as the ticks have told so far
	leaving bool // the next tick must tell of it, even if the place is taken again
	away    bool

	ring    []byte                    // held inputs, by tick
	ticks   [lockstep.MaxAhead]uint32 // of each entry, plus 1
	held    []byte                    // what is repeated
	newest  uint64                    // the tick of that, plus 1
	missing int                       // ticks since it came
	owed    int                       // ticks, for strict waits

	seq      uint64 // of the next command
	floor    uint64 // the first tick for the present client's commands
	queue    []queued
	drops    []lockstep.Drop
	accepted int   // commands since the last tick
	credit   int64 // for commands and drops, in bits times the tick rate
}

// A queued command runs on its Tick. They are in order of tick and of seq.
type queued struct {
	lockstep.Timed
	asked uint64
}

func (pl *place) has(tick uint64) bool { return pl.ticks[tick%lockstep.MaxAhead] == uint32(tick+1) }

// Take gives a vacant place to a newcomer, who is away until they have caught up.
func (r *Relay) Take(i int) {
	pl := &r.places[i]
	pl.taken, pl.away, pl.floor = true, r.started, r.Ticks()+1
	pl.owed, pl.credit = 0, r.fullCredit()
}

// Vacate empties a place from the next tick on.
func (r *Relay) Vacate(i int) {
	pl := &r.places[i]
	pl.taken, pl.leaving = false, pl.present
	pl.queue, pl.drops, pl.newest, pl.missing = pl.queue[:0], pl.drops[:0], 0, 0
	clear(pl.ticks[:])
	clear(pl.held)
}

func (r *Relay) takeHeld(pl *place, in *lockstep.Input) {
	open := r.Ticks()
	for i := range in.Count {
		switch tick := in.First + uint64(i); {
		case tick >= open+lockstep.MaxAhead:
			return
		case tick >= open:
			if !pl.has(tick) {
				pl.ticks[tick%lockstep.MaxAhead] = uint32(tick + 1)
				copy(r.rules.HeldOf(pl.ring, int(tick%lockstep.MaxAhead)), r.rules.HeldOf(in.Held, i))
			}
		case tick >= pl.newest && open-tick <= uint64(r.rules.Tolerance):
			// Too late for its tick, but a better thing to repeat than an older one.
			pl.hold(tick, r.rules.HeldOf(in.Held, i))
		}
	}
}

func (pl *place) hold(tick uint64, held []byte) {
	copy(pl.held, held)
	pl.newest, pl.missing, pl.away = tick+1, 0, false
}

// fullCredit is two seconds of Config.CommandBytes.
func (r *Relay) fullCredit() int64 { return 2 * 8 * int64(r.config.CommandBytes) * int64(r.rules.Rate) }

// takeCommands drops what a player has no credit for. Drops take room too, so
// deep in debt, or over a tick's allowance, it leaves the rest to be sent again.
func (r *Relay) takeCommands(i int, in *lockstep.Input) {
	pl := &r.places[i]
	for n, c := range in.Commands {
		if in.Seq+uint64(n) != pl.seq {
			continue
		}
		if pl.accepted == 2*r.rules.Commands || pl.credit < -r.fullCredit()/4 {
			return
		}
		c.Player = int32(i)
		fate, bits := lockstep.TooMany, r.rules.CommandBits(&r.writer, c.Command)
		if pl.credit > 0 {
			fate = r.enqueue(pl, c)
		}
		if fate != lockstep.Ran {
			drop := lockstep.Drop{Player: i, Seq: pl.seq, Fate: fate}
			pl.drops, bits = append(pl.drops, drop), r.rules.DropBits(&r.writer, drop)
			r.stats.Dropped[fate]++
		}
		pl.credit -= int64(bits * r.rules.Rate)
		pl.seq++
		pl.accepted++
	}
}

// enqueue finds a command its tick: the one that it asks for, or else the first
// open one that has room and keeps the player's order.
func (r *Relay) enqueue(pl *place, c lockstep.Timed) lockstep.Fate {
	asked, open := c.Tick, r.Ticks()
	if asked >= open+lockstep.MaxAhead {
		return lockstep.Early
	}
	c.Tick = max(asked, open, pl.floor)
	if n := len(pl.queue); n > 0 {
		c.Tick = max(c.Tick, pl.queue[n-1].Tick)
	}
	var inTick, together int
	var clash bool
	var slot uint8
	for _, q := range pl.queue {
		excludes := lockstep.Excludes(r.config.Exclusive, c.Kind, q.Kind)
		if q.asked == asked {
			if together++; excludes {
				return lockstep.Excluded
			}
		}
		if q.Tick == c.Tick {
			inTick, clash, slot = inTick+1, clash || excludes, q.Slot
		}
	}
	if together >= r.rules.Commands {
		return lockstep.TooMany
	}
	if clash || inTick == r.rules.Commands {
		c.Tick, slot = c.Tick+1, 0
	}
	if c.Tick-asked > uint64(r.rules.Tolerance) {
		return lockstep.Late
	}
	if c.Tick > asked {
		c.Slot = 0
		r.stats.LateCommands++
	}
	c.Slot = max(c.Slot, slot)
	pl.queue = append(pl.queue, queued{c, asked})
	return lockstep.Ran
}

// fill writes a place's part of the tick that is closing.
func (r *Relay) fill(i int, t *lockstep.Tick) {
	pl, held := &r.places[i], r.rules.HeldOf(t.Held, i)
	t.Drops, pl.drops, pl.accepted = append(t.Drops, pl.drops...), pl.drops[:0], 0
	pl.owed, pl.credit = max(0, pl.owed-1), min(pl.credit+8*int64(r.config.CommandBytes), r.fullCredit())
	if pl.leaving || !pl.taken {
		clear(held)
		if t.Presence[i] = sim.Vacant; pl.leaving {
			t.Presence[i] |= sim.Left
		}
		pl.present, pl.leaving = false, false
		return
	}

	if pl.has(t.Number) {
		pl.hold(t.Number, r.rules.HeldOf(pl.ring, int(t.Number%lockstep.MaxAhead)))
	} else {
		r.miss(pl, t.Number)
	}
	copy(held, pl.held)
	t.Presence[i] = 0
	if pl.away {
		t.Presence[i] |= sim.Away
	}
	if !pl.present {
		t.Presence[i], pl.present = t.Presence[i]|sim.Joined, true
	}
	n := 0
	for ; n < len(pl.queue) && pl.queue[n].Tick == t.Number; n++ {
		t.Commands = append(t.Commands, pl.queue[n].Command)
	}
	pl.queue = slices.Delete(pl.queue, 0, n)
}

func (r *Relay) miss(pl *place, tick uint64) {
	if p := pl.peer; p != nil && p.playing && tick >= p.since {
		p.late, p.retell = p.late+1, retellLate
		r.stats.LateInputs++
	}
	// A strict tick closes without an input only when the wait has run out.
	if pl.missing++; pl.missing > r.config.Repeat || r.rules.Strict && tick >= pl.floor {
		pl.away = true
		clear(pl.held)
	}
}
