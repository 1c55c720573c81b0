package avatar

import (
	"math"

	"github.com/evenstep/evenstep/internal/motion"
)

// claimShare is the time between claims as a share of the server's tick. It is
// short enough that a tick seldom passes without one, even if one is lost.
const claimShare = 0.48

// A stream is movement by claims.
type stream struct {
	control
	streaming bool         // the last move was a claim
	resting   bool         // and said that the body stops
	claimedAt float64      // when the step that is under way began
	since     float64      // when the stick last moved in it
	rest      motion.Point // how far the body was from its last claim by then
}

// A control is what drives a stream: a stick, or the game's own physics.
type control struct {
	stick  motion.Point // at most 1 long
	placed bool
	place  motion.Pose
}

func (c *control) active() bool { return c.placed || c.stick != motion.Point{} }

func (w *Walker) streams() bool { return w.streaming && !w.resting }

// Steer holds a stick, whose full tilt has length 1.
func (w *Walker) Steer(x, y, now float64) {
	stick := motion.Point{}
	if length := math.Hypot(x, y); length > 0 && !math.IsInf(length, 0) {
		stick = motion.Point{X: x / max(length, 1), Y: y / max(length, 1)}
	}
	if stick == w.stick && !w.placed {
		return
	}
	w.advance(now)
	if w.streaming { // the step so far keeps its direction
		to, rest, _ := w.step(now)
		w.since, w.rest = now, along(along(to.Point(), rest, 1), w.body.End().Point(), -1)
	}
	w.drive(control{stick: stick}, now)
}

// Place claims a pose that the game has worked out.
func (w *Walker) Place(pose motion.Pose, now float64) {
	w.advance(now)
	// Going round a corner takes a claim at the corner.
	if w.streams() && w.placed && w.mayClaim(now) && !motion.Clear(w.nav, w.body.End().Spot, motion.Settle(w.nav, pose.Point)) {
		w.claim(now, false)
	}
	w.drive(control{placed: true, place: pose}, now)
}

func (w *Walker) drive(c control, now float64) {
	if !w.active() && !w.streams() {
		w.claimedAt, w.since = now, now
	}
	if w.control = c; !c.active() {
		return
	}
	if w.streaming || w.body.Arrived(now) {
		w.wish = wish{}
	} else {
		w.wish = wish{set: true} // a stream begins from a stop
	}
	w.granted, w.unfinished = wish{}, false
	w.advance(now)
}

func (w *Walker) claimMs() float64 { return max(w.terms.TickMs*claimShare, 2*motion.ClaimGap) }

func (w *Walker) mayClaim(now float64) bool {
	return int64(now) >= max(w.stamp+motion.ClaimGap, w.body.Floor) && len(w.pending) < maxPending
}

func (w *Walker) advanceStream(now float64) (next float64) {
	switch {
	case !w.active() && !w.streams() && motion.Round(w.rest) == motion.Spot{}:
		return Never
	case w.Held(now):
		return float64(w.body.Floor)
	case !w.streaming && !w.body.Arrived(now): // led by the server, or about to stop
		return now + motion.ClaimGap
	case !w.streaming:
		w.streaming, w.resting, w.claimedAt, w.since = true, true, now, now
	}
	// An app that was suspended has not been walking meanwhile.
	w.since = max(w.since, now-motion.ClaimSpan/2)
	if now >= w.claimedAt+w.claimMs() && w.mayClaim(now) {
		w.claim(now, !w.active())
	}
	return max(w.claimedAt+w.claimMs(), float64(w.stamp+motion.ClaimGap))
}

// claim ends the step that is under way.
func (w *Walker) claim(now float64, stops bool) {
	t, end := math.Floor(now), w.body.End()
	to, rest, facing := w.step(t)
	still := to == end.Spot && facing == end.Facing
	w.placed = w.placed && !still // nothing more to claim until the game moves it
	if w.claimedAt, w.since, w.rest = t, max(w.since, t), rest; still && w.resting {
		return
	}
	w.resting = stops || still
	move := motion.Move{Time: int64(t), Spots: []motion.Spot{to}, Claim: true, Rests: w.resting, Faces: true, Facing: facing}
	w.body.Step(&move, move.Time-motion.ClaimSpan, move.Time)
	w.queue(move)
}

// step returns where the step that is under way has led by t.
func (w *Walker) step(t float64) (to motion.Spot, rest motion.Point, facing motion.Facing) {
	end := w.body.End()
	if w.placed {
		return motion.Settle(w.nav, w.place.Point), rest, motion.FacingOf(w.place.Facing)
	}
	// Distance that the server has yet to grant, as after a slow-down, is paid off at half speed.
	// A claim that was only rounded up is no debt.
	reading := w.body.Pace.Reading(t)
	granted := max(reading-w.body.Pace.Reading(w.since), 0)
	cells := min(granted, max(reading+1-end.Reading-max(motion.Span(motion.Point{}, w.rest)*motion.Unit-1, 0), granted/2)) / motion.Unit
	from, facing := along(end.Point(), w.rest, 1), end.Facing
	if w.active() {
		facing = motion.FacingOf(math.Atan2(w.stick.Y, w.stick.X))
	}
	want := along(from, w.stick, cells)
	if to = motion.Round(want); motion.Clear(w.nav, end.Spot, to) {
		return to, along(want, to.Point(), -1), facing
	}
	// Slide along the wall, the way that gets further, or else creep up to it.
	base := motion.Round(from)
	if !motion.Clear(w.nav, end.Spot, base) {
		base = end.Spot
	}
	to = base
	for share := 1.0; share > 0.1 && to == base; share /= 2 {
		for _, way := range [...]motion.Point{{X: w.stick.X}, {Y: w.stick.Y}} {
			s := motion.Round(along(base.Point(), way, cells*share))
			if motion.Length(base, s) > motion.Length(base, to) && motion.Clear(w.nav, end.Spot, s) {
				to = s
			}
		}
	}
	return to, rest, facing
}

func (w *Walker) streamPose(t float64) motion.Pose {
	if w.placed {
		return w.place
	}
	to, rest, facing := w.step(min(t, w.since+motion.ClaimSpan/2))
	return motion.Pose{Point: along(to.Point(), rest, 1), Facing: facing.Radians(), Moving: w.active() && (!w.resting || to != w.body.End().Spot)}
}
