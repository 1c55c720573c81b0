package peerplay

import "github.com/evenstep/evenstep/internal/lockstep"

const (
	// repay is how many ticks of waiting one tick of input makes up for.
	repay = 2
	// turn is the least that drawing level makes up for. A peer who keeps one tick
	// ahead in the ledger allows only a few ticks for each trip to the server.
	turn = 800 * lockstep.Millisecond
)

// charge adds to a place's debt if it is awaited, and reports whether it has stalled.
func (u *Umpire) charge(place int, elapsed int64) bool {
	s := &u.seats[place]
	goal, awaited := u.awaited(place)
	if !awaited {
		return false
	}
	if s.goal <= u.places[place].end {
		s.goal = goal
	}
	s.debt += elapsed
	return s.debt > u.config.StallTimeout
}

// credit takes from a place's debt, for a stream that is about to grow to end.
func (u *Umpire) credit(place int, end uint64) {
	s, had := &u.seats[place], u.places[place].end
	worth := repay * int64(end-had) * u.rules.Period()
	if had < s.goal && s.goal <= end {
		worth = max(worth, turn)
	}
	s.debt = max(0, s.debt-worth)
}

// awaited reports whether a place's stream is the shortest, and someone says that
// they are waiting. Without the complaint, players who have only lost the server
// would be stopped. Without the ledger, anyone could complain. The goal is the
// next longer stream's end.
func (u *Umpire) awaited(place int) (goal uint64, awaited bool) {
	pl := &u.places[place]
	if !pl.playing() || pl.held || pl.end > u.head() {
		return 0, false
	}
	goal = forever
	for i := range u.seats {
		if other := &u.places[i]; other.playing() && other.end > pl.end {
			goal, awaited = min(goal, other.end), awaited || u.seats[i].starvedUntil > u.now
		}
	}
	return goal, awaited
}

// mostTicks is more than honest clocks can have reached, stretched as they may be.
func (u *Umpire) mostTicks() uint64 {
	return uint64((u.now-u.startAt)*5/4/u.rules.Period()) + 4*maxLead
}

// horizon is how far a player may take their own stream. Beyond it they could play
// out the match at once against someone who is away for a moment.
func (u *Umpire) horizon(owner int) uint64 {
	ticks := forever
	for i := range u.seats {
		switch s, pl := &u.seats[i], &u.places[i]; {
		case i == owner || s.gone:
		case pl.playing():
			ticks = min(ticks, pl.end)
		default:
			ticks = min(ticks, pl.end+uint64((u.now-max(u.startAt, s.heldAt))*9/8/u.rules.Period()))
		}
	}
	return ticks + maxUpload
}
