package world_test

import (
	"testing"
	"time"

	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/grid"
)

func (r *rig) shut(closed bool) {
	r.do(func(t *town) {
		if err := t.SetBlocked(closed, gap); err != nil {
			r.Error(err)
		}
	})
}

// atTheDoor starts players five cells, and so one second, before the gap.
func atTheDoor(_ *town, e *entity) error { e.Teleport(xy(35, 10.5)); return nil }

var beyond = xy(50.5, 10.5)

func TestADoorThatClosesIsNoCheat(t *testing.T) {
	for _, c := range []struct {
		name   string
		after  time.Duration
		rests  point
		causes []clientworld.Cause
	}{
		{"under a request in flight", 50 * ms, xy(39.75, 10.5), nil},
		{"ahead", 500 * ms, xy(39.75, 10.5), nil},
		{"on the walker", 1050 * ms, xy(39.5, 10.5), []clientworld.Cause{clientworld.Blocked}},
		{"just behind", 1220 * ms, beyond, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			play(t, config{Join: atTheDoor}, func(r *rig) {
				p, causes := r.walker(slow)
				r.ok(p.WalkTo(beyond))
				time.Sleep(c.after)
				r.shut(true)
				p.restsAt(c.rests, 0.03)
				expect(r, "displacements", causes.take(), c.causes...)
				if p.Map().Open(gap) {
					t.Error("the client's door is open")
				}
			})
		})
	}
}

// The door's news and the cut path arrive together, by different ways. The
// player is displaced only if the door's comes first.
func TestADoorTooNearToHearOfInTimeIsNoCheat(t *testing.T) {
	play(t, config{Join: atTheDoor}, func(r *rig) {
		p, causes := r.walker(slow)
		r.ok(p.WalkTo(beyond))
		time.Sleep(930 * ms)
		r.shut(true)
		p.restsAt(xy(39.75, 10.5), 0.03)
		if got := causes.take(); len(got) > 0 {
			expect(r, "displacements", got, clientworld.Blocked)
		}
	})
}

// Whenever it closes, and whether or not it opens again at once.
func TestBothEndsAgreeWhichSideOfADoorThePlayerIsOn(t *testing.T) {
	for _, how := range []string{"path", "turns", "stick"} {
		for after := time.Duration(0); after < 1500*ms; after += 130 * ms {
			for _, reopens := range []bool{false, true} {
				play(t, config{Join: atTheDoor}, func(r *rig) {
					p, _ := r.walker(netsim.Profile{RTT: 400 * ms})
					time.AfterFunc(after+ms, func() {
						r.shut(true)
						time.Sleep(40 * ms)
						r.shut(!reopens)
					})
					for i := range 10 {
						if how == "stick" {
							r.ok(p.Steer(1, 0))
						} else if how == "turns" || i == 0 {
							_ = p.WalkTo(beyond) // or not, once it has closed
						}
						time.Sleep(170 * ms)
					}
					r.ok(p.Steer(0, 0))
					time.Sleep(4 * time.Second)
					if signals := r.signals(); len(signals) > 0 || apart(p.shown(), p.truth()) > 0.02 {
						t.Errorf("by %s, closed after %v, reopened %v: shown at %v, truly at %v, signals %v", how, after, reopens, p.shown(), p.truth(), signals)
					}
				})
			}
		}
	}
}

func TestALateComerFindsTheDoorsAsTheyAre(t *testing.T) {
	play(t, config{}, func(r *rig) {
		hole := grid.Cell{X: 40, Y: 30}
		r.shut(true)
		r.do(func(town *town) {
			if town.SetBlocked(false, hole) != nil || town.SetBlocked(false, gap, grid.Cell{X: -1}) == nil || town.Map().Open(gap) {
				t.Error("a cell off the map must be refused, and change nothing")
			}
		})
		p, _ := r.walker(slow)
		if p.Map().Open(gap) || !p.Map().Open(hole) {
			t.Error("the client has the map as it was at first")
		}
		r.ok(p.WalkTo(xy(42.5, 30.5)))
		p.restsAt(xy(42.5, 30.5), 0)
	})
}
