package avatar

import (
	"errors"
	"math"
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

// ErrNoWay refuses a goal that cannot be reached, or a path that is blocked or too long.
var ErrNoWay = errors.New("world: there is no way there")

const (
	// maxPending bounds the moves that await acknowledgement. Beyond it the body waits.
	maxPending = 512
	// renewMs is how long before the end of one piece of a long route the next is sent.
	renewMs = 1000
)

// A Walker is the player's own body. It runs the server's arithmetic on the
// requests that it makes, so the two agree unless the server intervenes.
type Walker struct {
	terms Terms
	nav   grid.Navigator

	body    motion.Body
	epoch   uint64
	heard   uint64
	pending []motion.Move // those after heard
	unsent  bool
	blend   blend

	stamp, pathStamp int64
	wish             wish // not yet requested
	granted          wish // the last that was
	unfinished       bool // its route was too long for one path
	stream
}

// A wish is a path that the player has asked for.
type wish struct {
	set    bool
	route  bool          // to spots[0], by whatever way
	rest   bool          // of the track, as it is when the request is made
	spots  []motion.Spot // without the start; none to stop
	faces  bool
	facing motion.Facing
}

// Placed reports whether the server has said where the body is.
func (w *Walker) Placed() bool { return w.epoch != 0 }

// Speed returns the body's speed in cells a second.
func (w *Walker) Speed() float64 { return float64(w.body.Pace.Speed()) / motion.Unit }

// Held reports whether the body takes no orders at t.
func (w *Walker) Held(t float64) bool { return t < float64(w.body.Floor) }

// Pose returns where to show the body at t.
func (w *Walker) Pose(t float64) motion.Pose { return w.blend.apply(w.truth(t), t) }

func (w *Walker) truth(t float64) motion.Pose {
	if w.streaming {
		return w.streamPose(t)
	}
	return w.body.Pose(t)
}

// WalkTo asks for a route to p.
func (w *Walker) WalkTo(p motion.Point, now float64) error {
	return w.ask(wish{route: true, spots: []motion.Spot{motion.Round(p)}}, now)
}

// Walk asks to go straight to each point in turn, or with none to stop.
func (w *Walker) Walk(points []motion.Point, now float64) error {
	var spots []motion.Spot
	for _, p := range points {
		spots = append(spots, motion.Round(p))
	}
	return w.ask(wish{spots: spots}, now)
}

// Face asks to stop and turn.
func (w *Walker) Face(radians, now float64) {
	_ = w.ask(wish{faces: true, facing: motion.FacingOf(radians)}, now) // staying is always possible
}

// ask replaces any wish that waits for the least interval, or for a stun to end.
func (w *Walker) ask(asked wish, now float64) error {
	w.advance(now)
	asked.set = true
	if !w.mayRequest(now) {
		if _, _, ok := w.plan(&asked, motion.Settle(w.nav, w.truth(now).Point)); !ok {
			return ErrNoWay
		}
		w.wish, w.control = asked, control{}
		return nil
	}
	if !w.request(asked, now) {
		return ErrNoWay
	}
	w.control = control{}
	return nil
}

func (w *Walker) nextPathAt() float64 {
	return float64(max(w.pathStamp+w.terms.Interval, w.stamp+1, w.body.Floor))
}

func (w *Walker) mayRequest(now float64) bool {
	return now >= w.nextPathAt() && len(w.pending) < maxPending
}

// plan returns the path for a wish, and whether it is the whole of it.
func (w *Walker) plan(asked *wish, start motion.Spot) (path []motion.Spot, whole, ok bool) {
	if !asked.route {
		path = append([]motion.Spot{start}, asked.spots...)
	} else if path, ok = motion.Route(nil, w.nav, start, asked.spots[0]); !ok {
		return nil, false, false
	}
	length := 0.0
	for i := 1; i < len(path); i++ {
		if !motion.Clear(w.nav, path[i-1], path[i]) {
			return nil, false, false
		}
		if length += motion.Length(path[i-1], path[i]); i == motion.MaxPoints || length > motion.MaxLength {
			return path[:i], false, asked.route && i > 1
		}
	}
	return path, true, true
}

// request makes a move of a wish, and reports whether there was a way.
func (w *Walker) request(asked wish, now float64) bool {
	t := int64(now)
	shown := w.Pose(now)
	start, fork := w.fork(t)
	if asked.rest {
		asked.spots = w.ahead(now)
	}
	path, whole, ok := w.plan(&asked, start)
	if !ok {
		return false
	}
	move := motion.Move{Time: t, Spots: path, Faces: asked.faces, Facing: asked.facing}
	w.body.Turn(fork, &move, t)
	w.queue(move)
	w.pathStamp, w.wish, w.granted, w.unfinished = t, wish{}, asked, !whole
	if w.streaming {
		w.stream = stream{control: w.control}
		w.blend = newBlend(shown.Point, w.truth(now).Point, w.Speed(), now)
	}
	return true
}

// fork returns a spot next to where the body is at t that the server will find
// on its track.
func (w *Walker) fork(t int64) (motion.Spot, motion.Fork) {
	reading, here := w.body.Pace.Reading(float64(t)), w.body.Pose(float64(t)).Point
	if !w.streaming {
		const half = 0.5 / motion.Unit
		for _, nudge := range [...]motion.Point{{}, {X: -half, Y: -half}, {X: half, Y: -half}, {X: -half, Y: half}, {X: half, Y: half}} {
			start := motion.Round(along(here, nudge, 1))
			if fork, found := w.body.Find(w.nav, start, reading, reading); found {
				return start, fork
			}
		}
	}
	return w.body.End().Spot, w.body.EndFork()
}

func (w *Walker) queue(move motion.Move) {
	w.pending, w.stamp, w.unsent = append(w.pending, move), move.Time, true
	const kept = 1000 // ms, for a renderer that is a little behind
	w.body.Forget(move.Time-kept, move.Time-kept)
}

// advance makes the moves that are due, and returns when the next is.
func (w *Walker) advance(now float64) (next float64) {
	if !w.Placed() {
		return Never
	}
	renewAt := Never
	if w.unfinished && !w.wish.set && w.body.Pace.Speed() > 0 {
		left := (w.body.End().Reading - w.body.Pace.Reading(now)) / float64(w.body.Pace.Speed()) * 1000
		if renewAt = now + left - renewMs; left <= renewMs+1 {
			w.wish, w.unfinished, renewAt = w.granted, false, Never
		}
	}
	if w.wish.set && w.mayRequest(now) && !w.request(w.wish, now) {
		w.wish = wish{} // the way has closed meanwhile
	}
	switch {
	case len(w.pending) >= maxPending:
		return Never
	case w.wish.set:
		return w.nextPathAt()
	case w.unfinished && renewAt == Never && w.body.Pace.Speed() > 0:
		return w.nextPathAt()
	}
	return min(renewAt, w.advanceStream(now))
}

// Obstructed ends the body's path at a wall that has just appeared. It asks for
// what is left, since the wall may be gone before the server has heard of the path.
func (w *Walker) Obstructed(now float64) {
	if !w.Placed() || !w.body.Cut(w.nav, int64(now)) {
		return
	}
	if w.unfinished = false; w.wish.set || w.streaming || w.Held(now) {
		return
	}
	w.wish = wish{set: true, rest: true}
}

// ahead returns the corners that the body has yet to pass, as far as one path holds them.
func (w *Walker) ahead(now float64) (spots []motion.Spot) {
	for _, c := range w.body.Track {
		if c.Reading > w.body.Pace.Reading(now) && len(spots) < motion.MaxPoints-1 {
			spots = append(spots, c.Spot)
		}
	}
	return spots
}

// reconcile takes the server's word on the body. It reports whether an epoch
// began, and how far the body was moved against the player's will.
func (w *Walker) reconcile(own *worldpack.Own, heard uint64, now float64) (began bool, pulled float64) {
	began = own != nil && own.Epoch != w.epoch
	if !began && heard > w.heard {
		w.pending, w.heard = slices.Delete(w.pending, 0, int(min(heard-w.heard, uint64(len(w.pending))))), heard
	}
	if own == nil {
		return false, 0
	}
	var shown, believed motion.Pose
	placed := w.Placed()
	if placed {
		shown, believed = w.Pose(now), w.truth(now)
	}
	w.body = own.Body
	if began {
		w.begin(own, heard, placed)
	}
	w.replay()
	truth := w.truth(now)
	if w.blend = (blend{}); !placed || began && own.Cause == motion.Teleported {
		return began, 0
	}
	w.blend = newBlend(shown.Point, truth.Point, w.Speed(), now)
	if began && (own.Cause == motion.KnockedBack || own.Cause == motion.Led) {
		return began, 0
	}
	return began, motion.Span(believed.Point, truth.Point)
}

func (w *Walker) begin(own *worldpack.Own, heard uint64, placed bool) {
	w.epoch, w.heard, w.pending = own.Epoch, heard, w.pending[:0]
	w.stamp, w.pathStamp = math.MinInt32, math.MinInt32
	w.stream = stream{control: control{stick: w.stick}}
	// The network's fault does not cost the player their goal.
	if own.Cause == motion.Late && placed && w.granted.route && !w.wish.set && !w.active() {
		w.wish = w.granted
	} else if own.Cause != motion.Late {
		w.wish = wish{}
	}
	w.granted, w.unfinished = wish{}, false
}

// replay applies again the moves that the server has yet to hear.
func (w *Walker) replay() {
	for i := range w.pending {
		move := &w.pending[i]
		if move.Claim {
			w.body.Step(move, move.Time-motion.ClaimSpan, move.Time)
			continue
		}
		reading := w.body.Pace.Reading(float64(move.Time))
		fork, found := w.body.Find(w.nav, move.Spots[0], reading, reading)
		if !found {
			return // the server will not find it either, and begin an epoch
		}
		w.body.Turn(fork, move, move.Time)
		w.body.Cut(w.nav, move.Time)
	}
}
