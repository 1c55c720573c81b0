// Package stroll is the player of the world's benchmark: the Go client's view
// of a world, and a click about every two seconds.
package stroll

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/sim/grid"
)

// A Walker's times are milliseconds on the world's clock.
type Walker struct {
	*avatar.View
	// Spot, if set, keeps every goal within 3 cells of it.
	Spot           *motion.Point
	Moves, Updates int

	random           *rand.Rand
	clickAt, flushAt float64
	packet           []byte
}

// New returns a walker that waits for its first update.
func New(terms avatar.Terms, nav grid.Navigator) *Walker {
	return &Walker{View: avatar.New(terms, nav), random: rand.New(rand.NewPCG(4, terms.Entity))}
}

// Take applies an update. It fails if the server has corrected the walker.
func (w *Walker) Take(update []byte, now func(atLeast float64) float64) error {
	placed := w.Placed()
	if !w.Receive(update, now) {
		return errors.New("an update is malformed")
	}
	for _, e := range w.Events {
		if e.Kind == avatar.Displaced && placed {
			return fmt.Errorf("an honest walker was corrected, with cause %d", e.Cause)
		}
	}
	if !placed {
		// As if it had been clicking all along: a long gap is the likelier to be under way.
		w.clickAt = now(0) + math.Sqrt(500*500+(3500*3500-500*500)*w.random.Float64())*w.random.Float64()
	}
	clear(w.Events)
	w.Events, w.flushAt = w.Events[:0], 0
	w.Updates++
	return nil
}

// Next returns the time before which Step does nothing.
func (w *Walker) Next() float64 {
	if !w.Placed() {
		return w.flushAt
	}
	return min(w.clickAt, w.flushAt)
}

// Step returns the input that is due, if any, valid until the next call.
func (w *Walker) Step(now float64) []byte {
	if now < w.Next() {
		return nil
	}
	if w.Placed() && now >= w.clickAt && w.WalkTo(w.goal(now), now) == nil { // or it tries again
		w.clickAt = max(w.clickAt, now-250) + 500 + 3000*w.random.Float64()
		w.Moves++
	}
	w.packet, w.flushAt = w.Flush(w.packet[:0], now)
	return w.packet
}

// goal is too far to reach before the next click, so a walker never rests.
func (w *Walker) goal(now float64) motion.Point {
	from, distance := w.Pose(now).Point, 18.0
	if w.Spot != nil {
		from, distance = *w.Spot, 3
	}
	sin, cos := math.Sincos(2 * math.Pi * w.random.Float64())
	return motion.Point{X: from.X + distance*cos, Y: from.Y + distance*sin}
}

// Others returns how many are in view.
func (w *Walker) Others() int { return max(len(w.Entities)-1, 0) }
