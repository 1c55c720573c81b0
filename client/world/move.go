package world

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/syspb"
)

var (
	// ErrNoWay refuses a goal that cannot be reached, or a path that is blocked,
	// has over 63 points or is over 8,192 cells long.
	ErrNoWay = avatar.ErrNoWay
	// ErrNoWorld refuses a move while the player is in no world.
	ErrNoWorld = errors.New("world: the player is in no world yet; join one and wait for OnWorld")
)

// WalkTo finds a way to p and starts walking at once. Of calls that come faster
// than the server's least interval, or during a stun, the last one counts.
func (w *World[S]) WalkTo(p Point) error {
	return w.order(func(v *avatar.View, now float64) error { return v.WalkTo(p, now) })
}

// Walk is WalkTo straight to each point in turn.
func (w *World[S]) Walk(points ...Point) error {
	return w.order(func(v *avatar.View, now float64) error { return v.Walk(points, now) })
}

// Stop ends any walk.
func (w *World[S]) Stop() error { return w.Walk() }

// Face stops the player and turns it.
func (w *World[S]) Face(radians float64) error {
	return w.order(func(v *avatar.View, now float64) error { v.Face(radians, now); return nil })
}

// Steer holds a stick until the next call. Full tilt has length 1, and (0, 0)
// lets go. The player slides along walls.
func (w *World[S]) Steer(x, y float64) error {
	return w.order(func(v *avatar.View, now float64) error { v.Steer(x, y, now); return nil })
}

// Place claims a pose that the game's own character controller has worked out.
// Call it on every frame. The game must keep to the speed and the walls, and
// start again from the own entity's Pose after OnDisplaced.
func (w *World[S]) Place(pose Pose) error {
	if sum := pose.X + pose.Y + pose.Z + pose.Facing; math.IsNaN(sum) || math.IsInf(sum, 0) {
		return fmt.Errorf("world: the pose %v is not finite", pose)
	}
	return w.order(func(v *avatar.View, now float64) error { v.Place(pose, now); return nil })
}

func (w *World[S]) order(give func(v *avatar.View, now float64) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	view := w.placed()
	if view == nil {
		return ErrNoWorld
	}
	defer w.flush()
	return give(view, w.now(0))
}

// flush sends what is due and sets the timer. The caller holds mu.
func (w *World[S]) flush() {
	s := w.stay
	if s == nil || s.view == nil {
		return
	}
	now := w.now(0)
	var next float64
	if s.packet.Packed, next = s.view.Flush(s.packet.Packed[:0], now); len(s.packet.Packed) > 0 {
		_ = s.seat.Send(&s.packet) // a failure is one more lost packet
	}
	if next = min(next, s.report(now)); next == avatar.Never {
		return
	}
	// A stun may last for ever.
	wait := time.Duration(min(max(math.Ceil(next-now), 1), 60_000)) * time.Millisecond
	if w.timer == nil {
		w.timer = time.AfterFunc(wait, w.wake)
	} else {
		w.timer.Reset(wait)
	}
}

func (w *World[S]) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

// report tells the server of stalls and pull-backs, and returns when it must look again.
func (s *stay) report(now float64) (next float64) {
	const gapMs, most = 1000, 32
	v := s.view
	if len(v.Stalls)+len(v.PullBacks) == 0 {
		return avatar.Never
	}
	if s.reportedAt != 0 && now < s.reportedAt+gapMs {
		return s.reportedAt + gapMs
	}
	var r syspb.WorldReport
	for _, ms := range v.Stalls[:min(len(v.Stalls), most)] {
		r.StallMs = append(r.StallMs, uint32(ms))
	}
	for _, cells := range v.PullBacks[:min(len(v.PullBacks), most)] {
		r.PullBack = append(r.PullBack, uint32(cells*motion.Unit))
	}
	_ = s.seat.Send(&r) // only figures are lost
	v.Stalls, v.PullBacks, s.reportedAt = v.Stalls[:0], v.PullBacks[:0], now
	return avatar.Never
}
