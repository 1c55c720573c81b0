// Package strain decides, from how late a server runs, when new logins may
// enter. It is a state machine: samples go in, and it reads no clock.
package strain

import "time"

const (
	// Interval is the time between samples.
	Interval = 250 * time.Millisecond
	// MinPlayers is the fewest players who can be blamed for strain. With fewer
	// it is the machine or the game that is slow, and refusing logins cures neither.
	MinPlayers = 256

	// A sample is strained from either high mark, and calm under both low ones.
	highDelay, lowDelay = 50 * time.Millisecond, 20 * time.Millisecond
	highLate, lowLate   = 0.5, 0.1

	// patience is how much more strain than ease shuts the gate. It outlasts a
	// burst of logins, a long collection and the loading of a map.
	patience = 5 * time.Second
	// relapse takes its place while easing, when the limit is known to be near.
	relapse = time.Second
	// longestSample keeps one pause of the whole process from counting as lasting strain.
	longestSample = time.Second
	// easeFor is how long logins are paced after the gate was shut, so that all who
	// were refused do not overload the server again at once.
	easeFor = 30 * time.Second
	// easeShare of the players may enter each second meanwhile, and at least easeLeast.
	easeShare, easeLeast = 0.02, 4
)

// A Sample is what was measured since the one before.
type Sample struct {
	Elapsed time.Duration
	// Delay is how long a goroutine that was due waited to run.
	Delay time.Duration
	// Late is the share of the players' ticks that were late.
	Late    float64
	Players int
	// Elsewhere is set while no node that could host the players has room.
	Elsewhere bool
}

// A State says what becomes of a new login.
type State uint8

const (
	Open   State = iota // it enters
	Easing              // it waits its turn
	Shut                // it waits
)

// A Gate starts open.
type Gate struct {
	level    time.Duration // of strain, up to patience
	strained bool
	shut     bool
	easing   time.Duration // what is left of it
	credit   float64       // logins that may enter while easing
}

// Observe takes the next sample.
func (g *Gate) Observe(s Sample) {
	elapsed := min(s.Elapsed, longestSample)
	switch {
	case s.Players < MinPlayers:
		g.level = 0
	case s.Delay >= highDelay || s.Late >= highLate:
		g.level += elapsed
	case s.Delay < lowDelay && s.Late < lowLate:
		g.level -= 2 * elapsed
	case g.strained:
		g.level -= elapsed / 8 // not 0, or one slow room could keep the gate shut for ever
	default:
		g.level -= elapsed
	}
	if !g.strained && g.easing > 0 && g.level >= relapse {
		g.level = patience
	}
	g.level = min(max(g.level, 0), patience)
	g.strained = g.level == patience || g.strained && g.level > 0

	if g.shut = g.strained || s.Elsewhere; g.shut {
		g.easing, g.credit = easeFor, 0
		return
	}
	g.easing = max(g.easing-s.Elapsed, 0)
	rate := max(easeShare*float64(s.Players), easeLeast)
	g.credit = min(g.credit+rate*elapsed.Seconds(), rate)
}

// State returns the state as of the last sample.
func (g *Gate) State() State {
	switch {
	case g.shut:
		return Shut
	case g.easing > 0:
		return Easing
	}
	return Open
}

// Strained reports whether this server is itself the reason for a shut gate.
func (g *Gate) Strained() bool { return g.strained }

// Resting reports whether the gate is as good as new.
func (g *Gate) Resting() bool { return g.State() == Open && g.level == 0 }

// Admit reports whether one login may enter now, and counts it if so.
func (g *Gate) Admit() bool {
	if g.State() == Easing && g.credit >= 1 {
		g.credit--
		return true
	}
	return g.State() == Open
}
