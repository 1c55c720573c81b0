package world_test

import (
	"testing"
	"time"

	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/world"
)

func (r *rig) reasons() (all []world.Reason) {
	time.Sleep(time.Second)
	r.do(func(t *town) {
		for _, s := range t.signals {
			all = append(all, s.Reason)
		}
		t.signals = nil
	})
	return all
}

func TestOneMistakeIsOneCorrection(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, causes := r.walker(slow)
		for range 2 { // the second is on its way before the client hears of the first
			r.ok(p.Walk(point{X: 30, Y: 10, Z: 50}))
			time.Sleep(110 * ms)
		}
		expect(r, "signals", r.reasons(), world.TooHigh)
		expect(r, "displacements", causes.take(), clientworld.Corrected)
		if r.metric("refused", `reason="too_high"`) != 1 || r.metric("moves", "stale") == 0 {
			t.Error("the refusal, or the request after it, was not counted")
		}
		r.ok(p.WalkTo(xy(20, 20)))
		p.restsAt(xy(20, 20), 0)
	})
}

func TestNonsenseIsASignalAndMovesNobody(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, causes := r.walker(slow)
		r.ok(p.Seat().Send(&syspb.WorldInput{Packed: []byte{1, 0xFF}}))
		r.ok(p.Seat().Send(&syspb.WorldReport{StallMs: make([]uint32, 33)}))
		expect(r, "signals", r.reasons(), world.Malformed)
		expect(r, "displacements", causes.take())
		if r.metric("stall_seconds_count") != 0 {
			t.Error("a report over the limit was counted")
		}
	})
}

func TestAHitIsJudgedAsTheShooterSawIt(t *testing.T) {
	for _, stick := range []bool{false, true} {
		play(t, config{}, func(r *rig) {
			shooter, _ := r.walker(slow)
			target, _ := r.walker(slow)
			shown := shooter.Entity(target.Self().ID())
			for i := range 12 {
				if side := float64(i%2*2 - 1); stick {
					r.ok(target.Steer(side, 0.1))
				} else {
					r.ok(target.WalkTo(xy(10.5+8*side, 12)))
				}
				// The first aims at a target that has turned, unknown to the shooter.
				for _, wait := range []time.Duration{50 * ms, 900 * ms} {
					time.Sleep(wait)
					aim, sight := shown.Pose(time.Now()), shown.Sight(time.Now())
					time.Sleep(110 * ms)
					r.do(func(*town) {
						pose, believed := shooter.entity.Saw(target.entity, sight)
						if !believed || apart(pose.Point, aim.Point) > 0.1 {
							t.Errorf("stick %v, shot %d after %v: rewound to %v (%v), but shown at %v", stick, i, wait, pose.Point, believed, aim.Point)
						}
					})
				}
			}
			expect(r, "signals", r.reasons())
		})
	}
}

func TestARewindIsBounded(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, _ := r.walker(slow)
		runner, statue, far := r.spawn(xy(12, 12), nil), r.spawn(xy(12, 14), nil), r.spawn(xy(190, 12), nil)
		r.do(func(*town) { runner.WalkTo(xy(12, 50)) })
		time.Sleep(time.Second)
		sight := p.Entity(runner.ID()).Sight(time.Now())
		time.Sleep(600 * ms)
		r.do(func(*town) {
			for e, want := range map[*entity]bool{runner: false, statue: true, nil: false} {
				if _, believed := p.entity.Saw(e, sight); believed != want {
					t.Errorf("an old sight was believed: %v, want %v", believed, want)
				}
			}
			if _, believed := p.entity.Saw(far, sight); believed {
				t.Error("a sight of what is out of view was believed")
			}
			pose, _ := p.entity.Saw(runner, 1<<53-1)
			r.near("a sight of the future", pose.Point, runner.Pose().Point, 0.02)
		})
		expect(r, "signals", r.reasons(), world.StaleSight, world.Unseen)
	})
}
