package physics_test

import (
	"math"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/physics"
)

func run(w *physics.World, ticks int) {
	var s physics.Scratch
	for range ticks {
		w.Step(&s)
	}
}

// walk steers a character as a game does, setting its velocity at every tick.
func walk(w *physics.World, id physics.ID, x, y float64, ticks int) {
	for range ticks {
		b := w.Body(id)
		b.Velocity.X, b.Velocity.Y = num(x), num(y)
		w.Step(nil)
	}
}

func hero(at fixed.Vec3) physics.Body {
	return physics.Body{Kind: physics.Character, Shape: physics.Circle(one / 2).WithHeight(2 * one), Position: at}
}

func wantNear(t *testing.T, what string, got, want fixed.Vec3) {
	t.Helper()
	if got.Sub(want).Len() > 4*physics.Skin {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// pen adds a triangle of walls with no thickness, and returns a test for being in it.
func pen(w *physics.World, turn fixed.Angle) func(fixed.Vec3) bool {
	corners := []fixed.Vec2{v2(-30, -12).Rotate(turn), v2(90, -12).Rotate(turn), v2(-30, 40).Rotate(turn)}
	for i, c := range corners {
		w.Add(physics.Body{Shape: physics.Capsule(c, corners[(i+1)%3], 0)})
	}
	return func(p fixed.Vec3) bool {
		for i, c := range corners {
			if corners[(i+1)%3].Sub(c).Cross(p.XY().Sub(c)) <= 0 {
				return false
			}
		}
		return true
	}
}

func TestNothingTunnelsOrSinksAtAnySpeed(t *testing.T) {
	forSeeds(t, 30, func(d dice) {
		w, s := physics.World{Gravity: v3(0, 0, -0.05)}, new(physics.Scratch)
		inside := pen(&w, fixed.Turn/16*fixed.Angle(d.IntN(16)))
		var ids []physics.ID
		for _, at := range []fixed.Vec3{v3(-4, -4, 0), v3(4, -4, 1), v3(4, 4, 2), v3(-4, 4, 0)} {
			ids = append(ids, w.Add(physics.Body{
				Kind: physics.Dynamic + physics.Kind(d.IntN(2)), Shape: d.tallShape(), Position: at,
				Mass: num(d.in(0, 9)), Bounce: num(d.in(0, 1)), Friction: num(d.in(0, 1)),
			}))
		}
		point := w.Add(physics.Body{Kind: physics.Character})
		ids = append(ids, point)
		for tick := range 100 {
			w.Body(ids[d.IntN(len(ids))]).Velocity = v3(d.in(-1, 1), d.in(-1, 1), d.in(-1, 0.1)).Scale(one << d.IntN(30))
			w.Step(s)
			if !inside(w.Body(point).Position) {
				t.Fatalf("tick %d: the point escaped", tick)
			}
			for _, id := range ids {
				b := w.Body(id)
				if c := b.Shape.Core(nil)[0]; !inside(b.Position.Add(fixed.Vec3{X: c.X, Y: c.Y})) || b.Position.Z < 0 {
					t.Fatalf("tick %d: body %d escaped to %v", tick, id, b.Position)
				}
				for other, o := range w.All() {
					if other >= id {
						break
					}
					if g := gap(b.Shape, b.Position, o.Shape, o.Position); g < -1e-7 {
						t.Fatalf("tick %d: body %d is %g into %d", tick, id, -g, other)
					}
				}
			}
		}
	})
}

func TestCollisionsKeepMomentumAndNeverGainEnergy(t *testing.T) {
	contacts := 0
	forSeeds(t, 200, func(d dice) {
		var w physics.World
		elastic := d.IntN(2) == 0
		for range 6 {
			at := v3(d.in(-9, 9), d.in(-9, 9), 0)
			b := physics.Body{Kind: physics.Dynamic, Shape: d.shape(), Position: at, Velocity: at.Scale(-one / 8), Mass: num(d.in(0.5, 50)), Bounce: one}
			if !elastic {
				b.Bounce, b.Friction = num(d.in(0, 1)), num(d.in(0, 2))
			}
			w.Add(b)
		}
		totals := func() (momentum fixed.Vec3, energy float64) {
			for _, b := range w.All() {
				momentum = momentum.Add(b.Velocity.Scale(b.Mass))
				energy += b.Velocity.Dot(b.Velocity).Mul(b.Mass).Float64()
			}
			return momentum, energy
		}
		momentum, energy := totals()
		for range 20 {
			w.Step(nil)
			contacts += len(w.Contacts())
		}
		m, e := totals()
		if m.Sub(momentum).Len() > num(1e-5) || e > energy+1e-4 || elastic && e < energy-1e-4 {
			t.Fatalf("momentum went from %v to %v, and energy from %g to %g", momentum, m, energy, e)
		}
	})
	if contacts < 1000 {
		t.Errorf("only %d contacts", contacts)
	}
}

func TestContactsComeByMoverThenByTime(t *testing.T) {
	var w physics.World
	ball := physics.Body{Kind: physics.Dynamic, Shape: physics.Circle(one), Bounce: one, Mass: 2 * one, Velocity: v3(4, 0, 0)}
	left := w.Add(physics.Body{Shape: physics.Box(2*one, 99*one), Position: v3(-3, 0, 0)})
	right := w.Add(physics.Body{Shape: physics.Box(2*one, 99*one), Position: v3(3, 0, 0)})
	first := w.Add(ball)
	ball.Position, ball.Velocity = v3(0, -9, 0), v3(-2, 0, 0)
	second := w.Add(ball)
	w.Step(nil)
	want := []physics.Contact{
		{Mover: first, Other: right, Normal: v3(-1, 0, 0), Speed: 4 * one, Impulse: 16 * one},
		{Mover: first, Other: left, Normal: v3(1, 0, 0), Speed: 4 * one, Impulse: 16 * one},
		{Mover: second, Other: left, Normal: v3(1, 0, 0), Speed: 2 * one, Impulse: 8 * one},
	}
	if !slices.Equal(w.Contacts(), want) {
		t.Errorf("got %v\nwant %v", w.Contacts(), want)
	}
}

func TestCharacterSlidesOverSeamsAndRestsInACorner(t *testing.T) {
	for _, turn := range []fixed.Angle{0, fixed.Turn / 13} {
		for _, shape := range []physics.Shape{physics.Circle(one / 2), physics.Box(one, one).Rotated(turn)} {
			turned := func(x, y float64) fixed.Vec3 { p := v2(x, y).Rotate(turn); return fixed.Vec3{X: p.X, Y: p.Y} }
			var w physics.World
			tile := physics.Box(one, one).Rotated(turn)
			for x := range 20 {
				w.Add(physics.Body{Shape: tile, Position: turned(float64(x), -1)})
			}
			w.Add(physics.Body{Shape: tile, Position: turned(16, 0)})
			id := w.Add(physics.Body{Kind: physics.Character, Shape: shape})
			x, y := v2(0.25, -0.5).Rotate(turn).Float64()
			walk(&w, id, x, y, 40)
			wantNear(t, "along the wall, the position", w.Body(id).Position, turned(10, 0))
			walk(&w, id, x, y, 40)
			rest := w.Body(id).Position
			wantNear(t, "in the corner, the position", rest, turned(15, 0))
			if walk(&w, id, x, y, 1); w.Body(id).Position.Sub(rest).Len() > physics.Skin/100 {
				t.Errorf("it shakes in the corner")
			}
		}
	}
}

func TestCharacterJumpsLandsAndBumpsItsHead(t *testing.T) {
	w := physics.World{Gravity: v3(0, 0, -0.05)}
	block := physics.Box(4*one, 4*one).WithHeight(one)
	ledge := w.Add(physics.Body{Shape: block, Position: v3(4, 0, 0)})
	w.Add(physics.Body{Shape: block, Position: v3(4, 0, 5)})
	id := w.Add(hero(fixed.Vec3{}))
	b := w.Body(id)
	wantGround := func(want physics.ID, at fixed.Vec3) {
		t.Helper()
		wantNear(t, "the position", b.Position, at)
		if on, standing := b.Ground(); on != want || !standing {
			t.Errorf("ground is %d, %v; want %d", on, standing, want)
		}
	}
	walk(&w, id, 0.1, 0, 30)
	wantGround(0, v3(1.5, 0, 0))
	b.Velocity.Z = num(0.45)
	walk(&w, id, 0.1, 0, 23)
	wantGround(ledge, v3(3.6, 0, 1))
	b.Velocity.Z = 1000 * one
	w.Step(nil)
	if _, standing := b.Ground(); standing || b.Position.Z != 3*one || b.Velocity.Z != 0 {
		t.Errorf("under the roof it is at %v, moving by %v", b.Position, b.Velocity)
	}
	walk(&w, id, 0.1, 0, 63)
	wantGround(0, v3(10, 0, 0))
}

func TestKinematicBodiesCarryAndPushButNotThroughWalls(t *testing.T) {
	for _, rise := range []float64{0.1, 0, -0.1} {
		w := physics.World{Gravity: v3(0, 0, -0.01)}
		lift := w.Add(physics.Body{Kind: physics.Kinematic, Shape: physics.Box(2*one, 2*one).WithHeight(one), Position: v3(0, 0, 9)})
		id := w.Add(hero(v3(0, 0, 10)))
		crate := w.Add(physics.Body{Kind: physics.Dynamic, Shape: physics.Circle(one / 8).WithHeight(one), Position: v3(0, 0.8, 10), Velocity: v3(0.2, 0, 0)})
		w.Step(nil)
		w.Body(lift).Velocity = v3(0.2, 0, rise)
		walk(&w, id, 0, 0, 50)
		wantNear(t, "the rider", w.Body(id).Position, v3(10, 0, 10+50*rise))
		for range 5 {
			w.Step(nil)
			if on, _ := w.Body(crate).Ground(); on != lift || w.Body(crate).Position.Z != w.Body(lift).Position.Z+one {
				t.Errorf("rising by %v, the crate hops", rise)
			}
		}
	}

	var w physics.World
	w.Add(physics.Body{Kind: physics.Kinematic, Shape: physics.Box(20*one, 99*one), Position: v3(-11, 0, 0), Velocity: v3(0.2, 0, 0)})
	w.Add(physics.Body{Shape: physics.Capsule(v2(5, -9), v2(5, 9), 0)})
	id := w.Add(hero(fixed.Vec3{}))
	walk(&w, id, 0, 0, 60)
	wantNear(t, "the crushed", w.Body(id).Position, v3(4.5, 0, 0))
}

func TestCharacterPushesCratesButNotCharacters(t *testing.T) {
	for kind, pushed := range map[physics.Kind]bool{physics.Dynamic: true, physics.Character: false} {
		w := physics.World{Gravity: v3(0, 0, -0.05)}
		id := w.Add(hero(fixed.Vec3{}))
		other := w.Add(physics.Body{Kind: kind, Shape: physics.Box(one, one), Position: v3(2, 0, 0), Friction: one / 2})
		walk(&w, id, 0.2, 0, 40)
		if x := w.Body(other).Position.X; pushed && x < 5*one || !pushed && x != 2*one {
			t.Errorf("kind %d ended at %v", kind, x)
		}
	}
}

func TestBouncyStackComesToRestAndFrictionStopsASlide(t *testing.T) {
	w := physics.World{Gravity: v3(0, 0, -0.01)}
	crate := physics.Body{Kind: physics.Dynamic, Shape: physics.Box(one, one).WithHeight(one), Bounce: one / 2, Friction: one / 2}
	var stack []physics.ID
	for i := range 4 {
		crate.Position.Z, crate.Mass = num(float64(9-2*i)), one<<(6-2*i)
		stack = append(stack, w.Add(crate))
	}
	crate.Position, crate.Velocity = v3(5, 0, 0), v3(0.3, 0, 0)
	slider := w.Add(crate)
	run(&w, 600)
	for i, id := range stack {
		if b := w.Body(id); b.Position != v3(0, 0, float64(3-i)) || b.Velocity != (fixed.Vec3{}) {
			t.Errorf("crate %d is at %v, moving by %v", i, b.Position, b.Velocity)
		}
	}
	// v²/2µg, and half a tick's travel.
	wantNear(t, "the slider", w.Body(slider).Position, v3(5+9+0.15, 0, 0))
}

func TestTriggersReportEachEntryAndExitOnce(t *testing.T) {
	var w physics.World
	zone := w.Add(physics.Body{Shape: physics.Box(one, 9*one).WithHeight(one), Trigger: true, Ignores: physics.Layer(1).Set()})
	id := w.Add(hero(v3(-3, 0, 0)))
	w.Add(physics.Body{Shape: physics.Circle(one / 4), Position: v3(0, 4, 0), Layer: 1})
	step := func(by float64, want ...bool) {
		t.Helper()
		if b := w.Body(id); b != nil {
			b.Velocity.X = num(by)
		}
		w.Step(nil)
		if !slices.EqualFunc(w.Crossings(), want, func(c physics.Crossing, entered bool) bool {
			return c == physics.Crossing{Trigger: zone, Body: id, Entered: entered} && w.Inside(zone, id) == entered
		}) {
			t.Errorf("got %v, want %v", w.Crossings(), want)
		}
	}
	step(1)
	step(2, true)
	step(0.1)
	step(900, false)
	step(-1800, true) // right through
	step(0, false)
	w.Body(id).Position = v3(-3, 0, 1)
	step(6) // over it
	w.Body(id).Position = fixed.Vec3{}
	step(0, true)
	w.Remove(id)
	step(0, false)
	step(0)
}

func TestLayersLetEitherSidePass(t *testing.T) {
	for _, ignores := range [][2]physics.Layers{{0, 0}, {1 << 2, 0}, {0, 1 << 1}, {1 << 1, 1 << 2}} {
		var w physics.World
		id := w.Add(physics.Body{Kind: physics.Character, Layer: 1, Ignores: ignores[0], Position: v3(-5, 0, 0)})
		w.Add(physics.Body{Shape: physics.Circle(one), Layer: 2, Ignores: ignores[1]})
		walk(&w, id, 9, 0, 1)
		if passed := w.Body(id).Position.X > 0; passed != ((ignores[0] == 0) != (ignores[1] == 0)) {
			t.Errorf("ignoring %v, passed is %v", ignores, passed)
		}
	}
}

func TestAllSurvivesRemovalAndSkipsWhatItsLoopAdds(t *testing.T) {
	var w physics.World
	for range 5 {
		w.Add(physics.Body{})
	}
	var seen []physics.ID
	for id := range w.All() {
		seen = append(seen, id)
		if id == 2 {
			w.Remove(1)
			w.Remove(2)
			w.Remove(5)
			w.Add(physics.Body{})
		}
	}
	if !slices.Equal(seen, []physics.ID{1, 2, 3, 4}) || w.Body(6) == nil || w.Body(5) != nil || w.Remove(5) {
		t.Errorf("saw %v", seen)
	}
	for w.Add(physics.Body{}) != 0 {
	}
	if w.Len() != physics.MaxBodies {
		t.Errorf("full at %d", w.Len())
	}
}

func crowd(n int) *physics.World {
	w := &physics.World{Gravity: v3(0, 0, -0.01)}
	side := int(math.Sqrt(float64(n)))
	reach := float64(3 * side)
	corners := []fixed.Vec2{v2(-3, -3), v2(reach+3, -3), v2(reach+3, reach+6), v2(-3, reach+6)}
	for i, c := range corners {
		w.Add(physics.Body{Shape: physics.Capsule(c, corners[(i+1)%4], 0)})
	}
	shapes := []physics.Shape{physics.Circle(one / 2), physics.Box(one, one), physics.Capsule(v2(0, 0), v2(0.5, 0.5), one/4)}
	for i := range n {
		w.Add(physics.Body{
			Kind: physics.Dynamic, Shape: shapes[i%3], Bounce: one,
			Position: v3(float64(i%side*3), float64(i/side*3), 0), Velocity: v3(float64(i%7-3)/30, float64(i%5-2)/20, 0),
		})
	}
	return w
}

// A peer or a file may hand over any state that decodes.
func FuzzDecodedWorldSteps(f *testing.F) {
	plan, err := sim.NewPlan[physics.World]()
	if err != nil {
		f.Fatal(err)
	}
	w := crowd(4)
	w.Add(physics.Body{Shape: physics.Circle(fixed.Max), Trigger: true})
	w.Add(physics.Body{Kind: physics.Dynamic, Mass: fixed.Max, Friction: fixed.Max, Velocity: fixed.Vec3{X: math.MinInt64, Z: fixed.Max}})
	w.Step(nil)
	whole := plan.Encode(nil, w)
	f.Add(whole)
	for i := 0; i < len(whole); i += 31 {
		damaged := slices.Clone(whole)
		damaged[i] ^= 0x9f
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var w physics.World
		if plan.Decode(&w, data) != nil {
			return
		}
		run(&w, 2)
		for _, b := range w.All() {
			w.Sweep(b.Shape.Rotated(1<<20), b.Position, b.Velocity, physics.Filter{})
			if b.Position.X.Abs() > physics.MaxCoordinate {
				t.Fatalf("a body left the world: %v", b.Position)
			}
		}
	})
}

func BenchmarkStep1000(b *testing.B) {
	w, s := crowd(1000), new(physics.Scratch)
	b.ReportAllocs()
	for b.Loop() {
		w.Step(s)
	}
}

func BenchmarkRay1000(b *testing.B) {
	w := crowd(1000)
	for b.Loop() {
		w.Ray(v3(40, 41, 0), v3(9, 7, 0), physics.Filter{})
	}
}

func TestAPressNeverPushesABodyThroughTheFloor(t *testing.T) {
	w := physics.World{Gravity: v3(0, 0, -0.01)}
	w.Add(physics.Body{Kind: physics.Kinematic, Shape: physics.Box(9*one, 9*one).WithHeight(9 * one), Position: v3(0, 0, 2), Velocity: v3(0, 0, -0.1)})
	id := w.Add(hero(fixed.Vec3{}))
	run(&w, 10)
	wantNear(t, "the pressed", w.Body(id).Position, fixed.Vec3{})
}

func TestAKinematicBodyPushesARowOfCrates(t *testing.T) {
	var w physics.World
	w.Add(physics.Body{Kind: physics.Kinematic, Shape: physics.Box(4*one, 9*one), Position: v3(-3, 0, 0), Velocity: v3(0.1, 0, 0)})
	var last physics.ID
	for x := range 3 {
		last = w.Add(physics.Body{Kind: physics.Dynamic, Shape: physics.Box(one, one), Position: v3(1.01*float64(x), 0, 0)})
	}
	run(&w, 100)
	if x := w.Body(last).Position.X; !x.Near(num(11.5), one/2) {
		t.Errorf("the last crate is at %v", x)
	}
}
