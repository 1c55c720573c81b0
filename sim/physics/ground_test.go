package physics_test

import (
	"testing"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/physics"
)

func TestPlatformsCarryInEitherViewAtAnyPace(t *testing.T) {
	for _, up := range []fixed.Vec3{v3(0, 1, 0), v3(0, 0, 1)} {
		for _, rise := range []float64{0.1, 0, -0.1} {
			for _, pace := range []fixed.Num{one, one / 16, 0} {
				w := physics.World{Gravity: up.Scale(num(-0.02)), Floor: -99 * one}
				lift := w.Add(physics.Body{Kind: physics.Kinematic, Shape: physics.Box(4*one, one).WithHeight(one)})
				b := w.Body(w.Add(physics.Body{Kind: physics.Character, Shape: physics.Box(one, one).WithHeight(one), Position: up.Scale(num(1.01))}))
				run(&w, 3)
				b.SetPace(pace)
				w.Body(lift).Velocity = v3(0.05, 0, 0).Add(up.Scale(num(rise)))
				for tick := range 30 {
					w.Step(nil)
					if on, standing := b.Ground(); on != lift || !standing {
						t.Fatalf("up %v, rise %v, pace %v: it lost its ground at tick %d", up, rise, pace, tick)
					}
				}
				wantNear(t, "the rider", b.Position, w.Body(lift).Position.Add(up))
			}
		}
	}
}

func TestASideViewWallIsNotGround(t *testing.T) {
	w := physics.World{Gravity: v3(0, -0.02, 0)}
	w.Add(physics.Body{Shape: physics.Box(one, 99*one), Position: v3(2, 0, 0)})
	b := w.Body(w.Add(physics.Body{Kind: physics.Character, Shape: physics.Circle(one), Velocity: v3(1, 0, 0)}))
	w.Step(nil)
	if _, standing := b.Ground(); standing || len(w.Contacts()) == 0 {
		t.Errorf("standing is %v after %v", standing, w.Contacts())
	}
}

func TestABouncingBodyStandsOnlyOnceItRests(t *testing.T) {
	w := physics.World{Gravity: v3(0, 0, -0.02)}
	b := w.Body(w.Add(physics.Body{Kind: physics.Dynamic, Bounce: one / 2, Position: v3(0, 0, 3)}))
	for tick := range 200 {
		w.Step(nil)
		if _, standing := b.Ground(); standing != (b.Position.Z == 0 && b.Velocity.Z == 0) {
			t.Fatalf("tick %d: standing is %v at %v, moving by %v", tick, standing, b.Position, b.Velocity)
		}
	}
}
