package realm_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
)

func path(time int64, spots ...motion.Spot) motion.Move { return motion.Move{Time: time, Spots: spots} }

func claim(time int64, s motion.Spot) motion.Move {
	return motion.Move{Time: time, Spots: []motion.Spot{s}, Claim: true}
}

func TestEachIllegalRequestIsNamedAndStartsOneEpoch(t *testing.T) {
	const now = 15_000
	home, near := spot(39, 10), spot(35, 10)
	zigzag := []motion.Spot{spot(50, 10), spot(3999, 10), spot(50, 10), spot(3999, 10)}
	for _, c := range []struct {
		want  motion.Refusal
		x     float64
		moves []motion.Move
	}{
		{motion.TooOld, 39, []motion.Move{path(now-window-1, home, near)}},
		{motion.TooEarly, 39, []motion.Move{path(9999, home, near)}},
		{motion.TooOften, 39, []motion.Move{path(now-99, home), path(now, home, near)}},
		{motion.TooOften, 39, []motion.Move{claim(now, home), claim(now-50, home)}},
		{motion.TooFast, 39, []motion.Move{claim(now, spot(30, 10))}},
		{motion.TooLong, 50, []motion.Move{path(now, zigzag...)}},
		{motion.TooHigh, 39, []motion.Move{path(now, home, motion.Spot{X: home.X, Y: home.Y, Z: -1})}},
		{motion.WrongStart, 39, []motion.Move{path(now, spot(38.9, 10), near)}},
		{motion.InWall, 39, []motion.Move{path(now, home, spot(42, 10))}},
		{motion.InWall, 39, []motion.Move{claim(now, spot(41.5, 10))}},
	} {
		r := newRig()
		e := r.player(c.x)
		r.now = now
		epoch := e.Epoch
		r.request(e, append(c.moves, c.moves...)...)
		r.tick()
		if got := r.refusals(); !slices.Equal(got, []motion.Refusal{c.want}) || e.Epoch != epoch+1 || r.at(e).X != c.x {
			t.Errorf("want %s: got %v, %d epochs, and a body at %v", c.want, got, e.Epoch-epoch, r.at(e))
		}
	}
}

func TestNothingMayBeStampedBeforeAStunsEnd(t *testing.T) {
	r := newRig()
	e := r.player(10)
	r.Halt(e, motion.Stunned, r.now, r.now+1000)
	r.now += 1500
	r.request(e, path(r.now-501, spot(10, 10), spot(20, 10)))
	if got := r.refusals(); !slices.Equal(got, []motion.Refusal{motion.TooEarly}) {
		t.Errorf("got %v", got)
	}
}

func TestAPathJoinsOnWhereTheServerHasYetToCome(t *testing.T) {
	r := newRig()
	e := r.player(10)
	// The client's clock is a second ahead, so both are clamped to now.
	r.request(e, path(r.now+500, spot(10, 10), spot(30, 10)), path(r.now+1500, spot(15, 10), spot(15, 20)))
	for _, want := range []motion.Point{{X: 12.5, Y: 10}, {X: 15, Y: 10}, {X: 15, Y: 12.5}} {
		if r.now += 500; r.at(e) != want {
			t.Errorf("the body is at %v, want %v", r.at(e), want)
		}
	}
	if got := r.refusals(); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestCorrectionsAreNoWayToTravel(t *testing.T) {
	r := newRig()
	e := r.player(50)
	r.SetSpeed(e, 12, r.now) // 0.6 units a tick, which rounds up
	began := r.now
	for range 2000 {
		r.request(e, path(r.now, e.End().Spot, spot(3999, 10)))
		r.tick()
		r.request(e, claim(0, spot(0, 0)))
		r.request(e, claim(0, spot(0, 0)))
		r.tick()
		r.request(e, path(e.Floor, e.End().Spot, spot(3999, 10)))
		r.tick()
		r.request(e, claim(0, spot(0, 0)))
	}
	if ahead := (r.at(e).X-50)*motion.Unit/12*1000 - float64(r.now-began); ahead > 100 || r.at(e).X < 60 {
		t.Errorf("the body is %.0f ms ahead, at %v", ahead, r.at(e))
	}
}

// The liar sees the server's memory, so most of its lies are just believed.
func TestNoSequenceOfRequestsGainsMoreThanTheWindow(t *testing.T) {
	best := 0.0
	for seed := range uint64(10) {
		r, random := newRig(), rand.New(rand.NewPCG(seed, 0))
		e := r.player(50)
		furthest, behind, stamp := 50.0, math.Inf(1), r.now
		for range 1500 {
			if random.IntN(100) == 0 {
				for range random.IntN(60) {
					r.tick()
					furthest = max(furthest, r.at(e).X)
				}
			}
			behind = min(behind, furthest/5*1000-float64(r.now))
			for range random.IntN(3) {
				stamp = max(stamp+100+random.Int64N(2)*random.Int64N(40), r.now-window, e.Floor)
				r.request(e, lie(e, stamp, random))
				if r.refusals() != nil {
					stamp = 0
				}
			}
			furthest = max(furthest, r.at(e).X)
			if best = max(best, furthest/5*1000-float64(r.now)-behind); best > window {
				t.Fatalf("seed %d: it gained %.1f ms", seed, best)
			}
			r.tick()
			furthest = max(furthest, r.at(e).X)
		}
	}
	if best < 0.95*window {
		t.Errorf("the best gain was %.0f ms, so the liar hardly tried", best)
	}
}

func lie(e *realm.Entity, stamp int64, random *rand.Rand) motion.Move {
	start := motion.Round(e.Pose(float64(stamp)).Point)
	start.X += random.Int32N(3)
	switch random.IntN(8) {
	case 0:
		return path(stamp, start)
	case 1:
		return path(stamp, start, spot(45, 10)) // a feint
	case 2, 3:
		if e.Streaming || e.Arrived(float64(stamp)) {
			return claim(stamp, motion.Spot{X: e.End().X + random.Int32N(110), Y: start.Y})
		}
	}
	return path(stamp, start, spot(3999, 10))
}

func TestASkewedClockCostsNoCorrection(t *testing.T) {
	for _, skews := range [][2]float64{{1800, 1800}, {-1800, -1800}, {5000, 0}, {-5000, 0}, {0, 1500}, {0, -5000}} {
		for seed := range uint64(4) {
			r, random := newRig(), rand.New(rand.NewPCG(seed, 0))
			p := r.phone(20)
			p.skew = skews[0]
			p.run(500)
			for i := range 120 {
				if i == 40 {
					p.skew = skews[1]
				}
				switch now := p.read(0); random.IntN(12) {
				case 0:
					r.Halt(p.entity, motion.Stunned, r.now, r.now+300)
				case 1, 2, 3:
					p.Steer(random.Float64()*2-1, random.Float64()*2-1, now)
				default:
					_ = p.WalkTo(motion.Point{X: random.Float64() * 39, Y: random.Float64() * 29}, now) // all is open
				}
				p.run(random.Int64N(600))
			}
			_ = p.Walk(nil, p.read(0))
			p.run(6000)
			if got, shown := r.refusals(), p.Pose(p.read(0)).Point; got != nil || shown != r.at(p.entity) {
				t.Errorf("skews %v, seed %d: %v; shown at %v, truly at %v", skews, seed, got, shown, r.at(p.entity))
			}
		}
	}
}

func TestAFreshClientOwesNothingToTheClockOfTheLast(t *testing.T) {
	r := newRig()
	p := r.phone(20)
	for _, p.skew = range []float64{1500, 0} {
		p.restart()
		p.run(300)
		if err := p.WalkTo(motion.Point{X: 30, Y: 10}, p.read(0)); err != nil {
			t.Fatal(err)
		}
		p.run(200)
	}
	if got := r.refusals(); got != nil {
		t.Errorf("got %v", got)
	}
}
