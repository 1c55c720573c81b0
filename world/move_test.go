package world_test

import (
	"math"
	"testing"
	"time"

	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/grid"
)

func xy(x, y float64) point { return point{X: x, Y: y} }

func TestDistancePastATurnIsCarriedOntoTheNewPath(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, causes := r.walker(netsim.Profile{RTT: 800 * ms})
		time.Sleep(3 * time.Second)
		r.ok(p.WalkTo(xy(35.5, 10.5)))
		time.Sleep(2 * time.Second)
		r.ok(p.WalkTo(xy(20.5, 30.5)))
		time.Sleep(300 * ms)
		r.near("the server, not yet told", p.truth(), xy(22, 10.5), 0.05)
		time.Sleep(700 * ms)
		r.near("the server, once told", p.truth(), xy(20.5, 15.5), 0.05)
		p.restsAt(xy(20.5, 30.5), 0)
		expect(r, "displacements", causes.take())
	})
}

func TestASpeedThatChangesUnderARequestIsNoCheat(t *testing.T) {
	for _, speed := range []float64{0, 1, 20} {
		play(t, config{}, func(r *rig) {
			p, causes := r.walker(slow)
			viewer, _ := r.walker(slow)
			r.ok(p.WalkTo(xy(35.5, 10.5)))
			time.Sleep(950 * ms)
			r.do(func(*town) { p.entity.SetSpeed(speed) })
			time.Sleep(50 * ms)
			r.ok(p.WalkTo(xy(15.5, 12.5))) // from a place that a slower body has yet to reach
			time.Sleep(500 * ms)
			other := viewer.Entity(p.Self().ID())
			if p.Self().Speed() != speed || other.Speed() != speed {
				t.Errorf("the mover has speed %v and its viewer %v, want %v", p.Self().Speed(), other.Speed(), speed)
			}
			if speed == 0 {
				r.near("a rooted player", p.truth(), xy(15.25, 10.5), 0.02)
				r.do(func(*town) { p.entity.SetSpeed(5) })
			}
			p.restsAt(xy(15.5, 12.5), 0)
			r.near("the viewer's", other.Pose(time.Now()).Point, p.truth(), 0)
			expect(r, "displacements", causes.take())
		})
	}
}

func TestWhatTheServerImposesVoidsARequestInFlight(t *testing.T) {
	for _, c := range []struct {
		cause  clientworld.Cause
		impose func(*entity)
		rests  point
	}{
		{clientworld.Stunned, func(e *entity) { e.Stun(time.Second) }, xy(15.75, 10.5)},
		{clientworld.Teleported, func(e *entity) { e.Teleport(xy(100.5, 40.5)) }, xy(100.5, 40.5)},
		{clientworld.KnockedBack, func(e *entity) { e.KnockBack(xy(12.5, 6.5), 400*ms) }, xy(12.5, 6.5)},
		{clientworld.KnockedBack, func(e *entity) { e.KnockBack(xy(15.75, -20), time.Second) }, xy(15.75, 0.25)},
		{clientworld.Led, func(e *entity) { e.WalkTo(xy(5.5, 5.5)) }, xy(5.5, 5.5)},
	} {
		play(t, config{}, func(r *rig) {
			p, causes := r.walker(slow)
			r.ok(p.WalkTo(xy(35.5, 10.5)))
			time.Sleep(time.Second)
			r.ok(p.WalkTo(xy(15.5, 30.5)))
			time.Sleep(50 * ms)
			r.do(func(*town) { c.impose(p.entity) })
			p.restsAt(c.rests, 0.03)
			expect(r, "displacements", causes.take(), c.cause)
			if r.metric("moves", "stale") == 0 {
				t.Error("the request that was dropped was not counted")
			}
		})
	}
}

func TestAClickDuringAStunWaitsForItsEnd(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, _ := r.walker(slow)
		r.do(func(*town) { p.entity.Stun(2 * time.Second); p.entity.Stun(ms) })
		time.Sleep(time.Second)
		r.ok(p.WalkTo(xy(30.5, 10.5)))
		time.Sleep(990 * ms)
		r.near("a stunned player", p.shown(), xy(10.5, 10.5), 0)
		time.Sleep(1010 * ms)
		r.near("a second after the stun", p.truth(), xy(15.5, 10.5), 0.05)
		p.restsAt(xy(30.5, 10.5), 0)
	})
}

func TestAMonsterThatRecoversEarlySetsOutAndArrivesOnce(t *testing.T) {
	arrivals := new(diary[point])
	play(t, config{Arrive: func(_ *town, e *entity) { arrivals.add(e.Pose().Point) }}, func(r *rig) {
		e := r.spawn(xy(30.5, 20.5), nil)
		r.do(func(*town) { e.Stun(time.Hour); e.WalkTo(xy(50.5, 20.5)) })
		time.Sleep(time.Second)
		r.do(func(*town) { r.near("a stunned monster", e.Pose().Point, xy(30.5, 20.5), 0); e.Recover() })
		time.Sleep(10 * time.Second)
		r.do(func(*town) { e.SetSpeed(3) })
		time.Sleep(time.Second)
		expect(r, "arrivals", arrivals.take(), xy(50.5, 20.5))
	})
}

func TestDistanceIsExactBetweenTicks(t *testing.T) {
	play(t, config{TickRate: 1}, func(r *rig) {
		a, b := r.spawn(xy(100, 10), nil), r.spawn(xy(100, 10), nil)
		r.do(func(*town) { b.WalkTo(xy(150, 10)) })
		time.Sleep(100 * ms)
		r.do(func(*town) { b.SetSpeed(20) })
		time.Sleep(300 * ms)
		r.do(func(town *town) {
			if d := a.Distance(b); math.Abs(d-6.5) > 1e-9 {
				t.Errorf("they are %v apart, want 6.5", d)
			}
			var near []*entity
			for e := range town.Near(xy(106.5, 10), 0.1) {
				near = append(near, e)
			}
			expect(r, "near", near, b)
		})
	})
}

func TestABurstAfterAStallIsLegal(t *testing.T) {
	for _, stick := range []bool{false, true} {
		play(t, config{}, func(r *rig) {
			p, causes := r.walker(netsim.Profile{RTT: 60 * ms})
			p.Link.Silence(netsim.Both)
			for i := range 12 {
				if stick {
					r.ok(p.Steer(1, float64(i%2)))
				} else {
					r.ok(p.WalkTo(xy(30, float64(5+10*(i%2)))))
				}
				time.Sleep(140 * ms)
			}
			r.ok(p.Stop())
			shown := p.shown()
			p.Link.Restore()
			p.restsAt(shown, 0.25)
			expect(r, "displacements", causes.take())
			if r.metric("stall_seconds_count") != 1 || r.metric("pull_back_bodies_count") != 0 {
				t.Errorf("%v stalls and %v pull-backs were reported, want 1 and 0", r.metric("stall_seconds_count"), r.metric("pull_back_bodies_count"))
			}
		})
	}
}

func TestAStallBeyondTheWindowIsOneCorrectionAndKeepsTheGoal(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, causes := r.walker(slow)
		p.Link.Silence(netsim.Up)
		for i := range 20 {
			r.ok(p.WalkTo(xy(35.5, 10.5+float64(i%2))))
			time.Sleep(200 * ms)
		}
		p.Link.Restore()
		time.Sleep(10 * time.Second)
		expect(r, "displacements", causes.take(), clientworld.Late)
		r.near("the player", p.truth(), xy(35.5, 11.5), 0)
		for _, series := range []string{"refused", "correction_bodies_count", "pull_back_bodies_count", "stall_seconds_count"} {
			if got := r.metric(series); got != 1 {
				t.Errorf("%s is %v, want 1", series, got)
			}
		}
		if pulled := r.metric("pull_back_bodies_sum"); pulled < 20 || pulled > 25 {
			t.Errorf("the pull-back was reported as %v bodies", pulled)
		}
		if r.metric("rtt_seconds_count") == 0 || r.metric("backlog_updates_count") == 0 {
			t.Error("no round trip or backlog was sampled")
		}
	})
}

func TestFastClicksAreMergedAndTheLastCounts(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, _ := r.walker(lossy)
		for i := range 200 {
			r.ok(p.WalkTo(xy(20, float64(i)/8)))
			time.Sleep(5 * ms)
		}
		p.restsAt(xy(20, 199.0/8), 0)
		if moves := r.metric("moves"); moves < 10 || moves > 12 {
			t.Errorf("a second of clicks made %v requests", moves)
		}
	})
}

func TestARouteOfHundredsOfTurnsIsWalkedWithoutAPause(t *testing.T) {
	m, _ := grid.New(201, 4)
	for x := int32(1); x < 200; x += 2 {
		for y := range int32(3) {
			m.SetBlocked(grid.Cell{X: x, Y: y + x/2%2}, true)
		}
	}
	start := func(_ *town, e *entity) error { e.Teleport(xy(0.5, 0.5)); e.SetSpeed(30); return nil }
	play(t, config{Map: &m, Join: start}, func(r *rig) {
		p, causes := r.walker(lossy)
		goal := xy(200.5, 0.5)
		r.ok(p.WalkTo(goal))
		for ; p.shown() != goal; time.Sleep(50 * ms) {
			if !p.Self().Pose(time.Now()).Moving {
				t.Fatalf("the player stands at %v", p.shown())
			}
		}
		p.restsAt(goal, 0)
		expect(r, "displacements", causes.take())
		if err := p.Walk(make([]point, 64)...); err != clientworld.ErrNoWay {
			t.Errorf("a path that is blocked and too long: %v", err)
		}
	})
}

func TestHeightAndFacingReachViewers(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, _ := r.walker(slow)
		viewer, _ := r.walker(slow)
		other, top := viewer.Entity(p.Self().ID()), point{X: 10.5, Y: 20.5, Z: 3}
		r.ok(p.Walk(top))
		time.Sleep(time.Second)
		if pose := other.Pose(time.Now()); math.Abs(pose.Z-1.5) > 0.03 || pose.Facing != math.Pi/2 || !pose.Moving {
			t.Errorf("half way up: %+v", pose)
		}
		time.Sleep(2 * time.Second)
		r.ok(p.Face(-math.Pi / 4))
		p.restsAt(top, 0)
		if pose := other.Pose(time.Now()); pose != (clientworld.Pose{Point: top, Facing: -math.Pi / 4}) {
			t.Errorf("at the top: %+v", pose)
		}
	})
}

func TestAStickMovesAtItsTiltAndSlidesAlongAWall(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, causes := r.walker(lossy)
		r.ok(p.Steer(0, 0.5))
		time.Sleep(2 * time.Second)
		// On this link the synchronised clock may move by up to 100 ms meanwhile.
		r.near("at half tilt", p.shown(), xy(10.5, 15.5), 0.25)
		r.ok(p.Steer(7, 0))
		time.Sleep(4 * time.Second)
		r.near("at full tilt", p.shown(), xy(30.5, 15.5), 0.6)
		r.ok(p.Steer(1, 1))
		time.Sleep(5 * time.Second)
		r.ok(p.Steer(math.NaN(), 0))
		p.restsAt(xy(39.9, 15.5+25/math.Sqrt2), 1)
		expect(r, "displacements", causes.take())
	})
}

func TestAGamesOwnControllerIsBelievedWithinItsSpeed(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, causes := r.walker(lossy)
		at, began := p.shown(), time.Now()
		frames(3*time.Second, func() {
			angle := time.Since(began).Seconds()
			at = point{X: 10.5 + 5*math.Sin(angle), Y: 15.5 - 5*math.Cos(angle), Z: math.Abs(math.Sin(3 * angle))}
			r.ok(p.Place(clientworld.Pose{Point: at, Facing: angle}))
		})
		p.restsAt(at, 0.02)
		r.ok(p.Place(clientworld.Pose{Point: xy(35, 50)}))
		time.Sleep(3 * time.Second)
		expect(r, "displacements", causes.take(), clientworld.Corrected)
		r.near("after a leap", p.shown(), at, 0.02)
	})
}
