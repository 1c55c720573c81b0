package motion

import (
	"math"

	"github.com/evenstep/evenstep/sim/grid"
)

// A Cause is why an epoch began.
type Cause uint8

// The causes, as numbered on the wire.
const (
	Spawned   Cause = iota
	Corrected       // a request was illegal
	Late            // a request was older than the window
	Blocked         // the terrain changed under the body or a request in flight
	Teleported
	Stunned
	KnockedBack
	Led // the game walked or stopped the body
)

// Forever is a floor that only a new epoch lifts.
const Forever = MaxTime

// A Mover is a body as the server keeps it. Whatever the server imposes begins
// a new epoch, which voids the requests that are in flight.
type Mover struct {
	Body
	Epoch uint64
	Cause Cause
	// Heard counts the requests of this epoch that have been accepted.
	Heard uint64
	// Revision rises with each change that the body's client must be told.
	Revision uint64

	// Streaming is set while the last request was a claim, made at claimed.
	Streaming, Resting bool
	claimed            int64

	stamp, pathStamp int64    // of the last request and the last path, as the client gave them
	paced            [2]int64 // when the paths and the claims so far would have ended, at their least intervals
	drift            float64  // how far the client's readings are ahead of ours on the current path
	unsure           bool     // the client may have walked on by what it knew before a revision
	cutAt            int64    // when a wall last cut the track short, or 0
}

// Begin starts an epoch on a spot. No request moves the body before floor.
func (m *Mover) Begin(cause Cause, at Spot, facing Facing, floor int64) {
	var speed int32
	if len(m.Pace) > 0 {
		speed = m.Pace.Speed()
	}
	m.Reset(at, facing, speed, floor)
	m.Void(cause)
}

// Void starts an epoch and leaves the body as it is.
func (m *Mover) Void(cause Cause) {
	*m = Mover{
		Body: m.Body, Epoch: m.Epoch + 1, Cause: cause, Revision: m.Revision + 1,
		stamp: math.MinInt32, pathStamp: math.MinInt32, paced: m.paced,
	}
}

// Halt starts an epoch where the body is. It does not shorten a stun.
func (m *Mover) Halt(nav grid.Navigator, cause Cause, now, until int64) {
	here := m.Pose(float64(now))
	m.Begin(cause, Settle(nav, here.Point), FacingOf(here.Facing), max(m.Floor, now, until))
}

// Correct answers a refused request with a new epoch.
func (m *Mover) Correct(nav grid.Navigator, cause Cause, now int64) {
	if m.Floor > now { // not the client's to stop: it may be in a knock-back
		m.Void(cause)
		return
	}
	here, streams := m.Pose(float64(now)), m.Streaming && !m.Resting
	owed := max(m.Track[0].Reading-m.Pace.Reading(float64(now)), 0)
	m.Halt(nav, cause, now, now)
	// Rounding to a spot is paid for, or a correction on every tick would be a way to travel.
	m.Track[0].Reading = owed + Span(here.Point, m.End().Point())*Unit
	// A stream that was only late goes on, so its viewers need not step back to a stop.
	if streams && cause == Late {
		m.Streaming, m.claimed = true, now
	}
}

// Restamp forgets the timestamps so far, for a client that starts afresh with another clock.
func (m *Mover) Restamp() { m.stamp, m.pathStamp, m.unsure = math.MinInt32, math.MinInt32, true }

// Lead sends the body, which has just halted, along a path from where it stands.
func (m *Mover) Lead(path []Spot) {
	for _, s := range path[1:] {
		m.extend(s, &Move{}, 0)
	}
}

// Shove starts an epoch in which the body slides to a spot, or to the first
// wall on the way, at the speed that covers the whole way in so many ms.
func (m *Mover) Shove(nav grid.Navigator, to Spot, now, ms int64) {
	ms = max(ms, 1)
	m.Halt(nav, KnockedBack, now, now+ms)
	from := m.End()
	speed := min(math.Ceil(Length(from.Spot, to)*1000/float64(ms)), MaxSpeed)
	m.extend(Furthest(nav, from.Spot, to), &Move{Faces: true, Facing: from.Facing}, 0)
	if length := m.End().Reading; length > 0 {
		stops := now + int64(math.Ceil(length*1000/speed))
		m.Floor = max(m.Floor, stops)
		// The odometer must not pass the end of the slide before the floor.
		m.Pace = Pace{{now, int32(speed), 0}, {stops, 0, length}, {m.Floor, m.Pace.Speed(), length}}
	}
}

// SetSpeed changes the speed from now on, or from the end of a stun.
func (m *Mover) SetSpeed(speed int32, now int64) {
	m.Pace.Set(speed, now)
	m.revise()
}

// Obstruct ends the track at a new wall, and reports whether it had to. It
// begins no epoch, so that a turn which is in flight still counts.
func (m *Mover) Obstruct(nav grid.Navigator, now int64) bool {
	if !m.Cut(nav, now) {
		return false
	}
	m.cutAt = now
	m.revise()
	return true
}

func (m *Mover) revise() { m.Revision, m.unsure = m.Revision+1, true }
