package physics_test

import (
	"testing"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/physics"
)

func TestHitStopHoldsABodyInTheAir(t *testing.T) {
	for _, kind := range []physics.Kind{physics.Kinematic, physics.Dynamic, physics.Character} {
		start := physics.Body{Kind: kind, Position: v3(0, 0, 5), Velocity: v3(0.1, 0, 0.3)}
		w := physics.World{Gravity: v3(0, 0, -0.02)}
		free := w
		b, want := w.Body(w.Add(start)), free.Body(free.Add(start))
		var clock sim.Clock
		clock.Freeze(10)
		for range 15 {
			if clock.Step() > 0 {
				free.Step(nil)
			}
			b.SetPace(clock.Scale())
			w.Step(nil)
			if b.Position != want.Position || b.Velocity != want.Velocity {
				t.Fatalf("kind %d is at %v moving by %v, want %v and %v", kind, b.Position, b.Velocity, want.Position, want.Velocity)
			}
		}
	}
}

func TestSlowMotionStretchesAJump(t *testing.T) {
	w := physics.World{Gravity: v3(0, 0, -0.02)}
	b := w.Body(w.Add(physics.Body{Kind: physics.Character, Velocity: v3(0.1, 0, 0.3)}))
	b.SetPace(one / 4)
	run(&w, 60)
	// v²/2g, less half a step's travel.
	wantNear(t, "the top", b.Position, v3(1.5, 0, 2.25-0.3/8))
	wantNear(t, "the velocity", b.Velocity, v3(0.1, 0, 0))
}

func TestPaceIsClamped(t *testing.T) {
	var b physics.Body
	for _, c := range [][2]fixed.Num{{-one, 0}, {fixed.Max, physics.MaxPace}} {
		if b.SetPace(c[0]); b.Pace() != c[1] {
			t.Errorf("pace %v became %v", c[0], b.Pace())
		}
	}
}

func TestAFrozenPlatformDragsNothing(t *testing.T) {
	w := physics.World{Gravity: v3(0, 0, -0.02)}
	belt := w.Add(physics.Body{Kind: physics.Kinematic, Shape: physics.Box(9*one, 9*one).WithHeight(one), Velocity: v3(0.1, 0, 0), Friction: one})
	crate := w.Add(physics.Body{Kind: physics.Dynamic, Shape: physics.Box(one, one).WithHeight(one), Position: v3(0, 0, 1)})
	w.Body(belt).SetPace(0)
	run(&w, 20)
	wantNear(t, "the crate", w.Body(crate).Position, v3(0, 0, 1))
}
