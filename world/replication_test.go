package world_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/internal/view"
	"github.com/evenstep/evenstep/netsim"
)

var awful = netsim.Profile{RTT: 150 * ms, Jitter: 140 * ms, Loss: 0.25, Reorder: 0.2, Duplicate: 0.05}

func TestFieldsThatChangeApartShowOnlyValuesThatTheServerHeld(t *testing.T) {
	play(t, config{}, func(r *rig) {
		shown := new(diary[state])
		p := r.join(slow, watch{OnChange: func(e *seen, _ state) { shown.add(e.State()) }})
		padding := []string{strings.Repeat("x", 200)} // so that changes travel as deltas
		e := r.spawn(xy(12, 12), &testpb.TableView{Hand: padding})
		time.Sleep(time.Second)
		p.Link.SetProfile(awful)
		random, held := rand.New(rand.NewPCG(1, 1)), map[string]bool{"0": true}
		for range 600 {
			r.do(func(*town) {
				if s := e.Edit(); random.IntN(2) == 0 {
					s.Round = random.Uint32N(3) * random.Uint32N(1000) // often cleared
				} else {
					s.Banner = strings.Repeat("b", random.IntN(3)*random.IntN(9))
				}
				held[fmt.Sprint(e.State().Round, e.State().Banner)] = true
			})
			time.Sleep(time.Duration(1+random.IntN(150)) * ms)
		}
		time.Sleep(10 * time.Second)
		states := shown.take()
		for _, s := range states {
			if !held[fmt.Sprint(s.Round, s.Banner)] || len(s.Hand) != 1 {
				t.Fatalf("the server never held %v", s)
			}
		}
		if got := p.Entity(e.ID()).State(); len(states) < 100 || !proto.Equal(got, e.State()) {
			t.Errorf("after %d changes the client has %v, want %v", len(states), got, e.State())
		}
	})
}

func TestAStopWhosePacketsAreLostStillRestsInTheRightPlace(t *testing.T) {
	for _, stick := range []bool{false, true} {
		play(t, config{}, func(r *rig) {
			p, _ := r.walker(slow)
			viewer, _ := r.walker(slow)
			if stick {
				r.ok(p.Steer(1, 0))
			} else {
				r.ok(p.WalkTo(xy(35, 10.5)))
			}
			time.Sleep(time.Second)
			p.Link.Silence(netsim.Up)
			viewer.Link.Silence(netsim.Down)
			if stick {
				r.ok(p.Steer(0, 0))
			} else {
				r.ok(p.Stop())
			}
			time.Sleep(400 * ms)
			p.Link.Restore()
			time.Sleep(500 * ms)
			other := viewer.Entity(p.Self().ID())
			if ahead := other.Pose(time.Now().Add(time.Hour)).X - 15.5; stick && ahead > 1 {
				t.Errorf("a stream is carried on for %v cells", ahead)
			}
			viewer.Link.Restore()
			p.restsAt(xy(15.5, 10.5), 0.02)
			r.near("the viewer's", other.Pose(time.Now()).Point, p.truth(), 0)
		})
	}
}

func TestAHundredReturnsUnderLossAlternateAndLeaveNoGhost(t *testing.T) {
	play(t, config{}, func(r *rig) {
		e := r.spawn(xy(150, 12), &testpb.TableView{Banner: "always", Hand: []string{"there"}})
		events := new(diary[bool])
		p := r.join(slow, watch{
			OnEnter: func(got *seen) {
				if s := got.State(); got.ID() == e.ID() {
					if events.add(true); s.Banner != "always" || len(s.Hand) != 1 || s.Round == 0 {
						t.Errorf("it entered as %v", s)
					}
				}
			},
			OnLeave: func(got *seen) { events.add(false) },
		})
		p.Link.SetProfile(awful)
		random := rand.New(rand.NewPCG(2, 2))
		for i := range 200 {
			r.do(func(*town) { e.Edit().Round++; e.Teleport(xy(12+138*float64(i%2), 12)) })
			time.Sleep(time.Duration(50+random.IntN(1500)) * ms)
		}
		time.Sleep(10 * time.Second)
		got := events.take()
		for i, entered := range got {
			if entered != (i%2 == 0) {
				t.Fatalf("event %d is out of turn", i)
			}
		}
		if len(got) < 100 || len(got)%2 != 0 || p.Entity(e.ID()) != nil {
			t.Errorf("after %d events the client has %v", len(got), p.Entity(e.ID()))
		}
	})
}

func TestASmallChangeIsADeltaAndALargeOneTheWholeState(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, _ := r.walker(slow)
		e := r.spawn(xy(12, 12), &testpb.TableView{Banner: strings.Repeat("a", 100), Hand: []string{"card"}})
		time.Sleep(time.Second)
		changes := p.overhear()
		for _, whole := range []bool{false, true} {
			r.do(func(*town) {
				if e.Edit().Round++; whole {
					e.Edit().Banner = strings.Repeat("b", 100)
				}
			})
			time.Sleep(time.Second)
			if got := changes.take(); len(got) != 1 || view.IsWhole(got[0].State) != whole || !whole && len(got[0].State) > 4 {
				t.Errorf("whole %v: got %+v", whole, got)
			}
		}
		r.do(func(*town) { e.Edit() })
		time.Sleep(5 * time.Second)
		if got := changes.take(); len(got) > 0 {
			t.Errorf("nothing changed, but %+v was sent", got)
		}
	})
}

func TestALargeStateCrossesALossyLinkAndOneOverTheLimitIsCounted(t *testing.T) {
	play(t, config{}, func(r *rig) {
		p, _ := r.walker(lossy)
		large := &testpb.TableView{Banner: strings.Repeat("a", 16_000)}
		e, small := r.spawn(xy(12, 12), proto.CloneOf(large)), r.spawn(xy(12, 13), nil)
		r.await("both are shown", func() bool { return p.Entity(e.ID()) != nil && p.Entity(small.ID()) != nil })
		r.do(func(*town) { e.Edit().Banner += large.Banner })
		time.Sleep(5 * time.Second)
		if !proto.Equal(p.Entity(e.ID()).State(), large) || r.metric("dropped", "state") != 1 {
			t.Error("the viewer must keep the last state, and the server count the other")
		}
		r.do(func(*town) { e.Edit().Banner = "short" })
		r.await("the state is sent again", func() bool { return p.Entity(e.ID()).State().Banner == "short" })
	})
}

func TestAResumedViewerGetsOnlyWhatChanged(t *testing.T) {
	aways := new(diary[bool])
	play(t, config{Away: func(*town, *entity) { aways.add(true) }}, func(r *rig) {
		var herd []*entity
		for range 30 {
			herd = append(herd, r.spawn(xy(12, 12), &testpb.TableView{Banner: strings.Repeat("a", 50)}))
		}
		p, _ := r.walker(slow)
		time.Sleep(time.Second)
		changes := p.overhear()
		p.Link.Silence(netsim.Both)
		p.Link.Cut()
		time.Sleep(10 * time.Second)
		r.do(func(*town) { herd[0].Edit().Round = 7; herd[1].Remove() })
		time.Sleep(10 * time.Second)
		p.Link.Restore()
		time.Sleep(20 * time.Second)
		expect(r, "away", aways.take(), true)
		for _, c := range changes.take() {
			if c.ID != herd[0].ID() && c.ID != herd[1].ID() || len(c.State) > 4 {
				t.Errorf("it was sent %+v", c)
			}
		}
		if p.Entity(herd[0].ID()).State().Round != 7 || len(p.Entities()) != 30 {
			t.Error("it has not caught up")
		}
	})
}

func TestAfterAnOutageAViewerJumpsToTheNewest(t *testing.T) {
	for _, blockUDP := range []bool{false, true} {
		counts := func(t *town, _ time.Duration) {
			for e := range t.Entities() {
				e.Edit().Round++
			}
		}
		play(t, config{Tick: counts}, func(r *rig) {
			link := netsim.Profile{RTT: 100 * ms, BlockUDP: blockUDP}
			runner, _ := r.walker(slow)
			rounds := new(diary[uint32])
			viewer := r.join(link, watch{OnChange: func(e *seen, _ state) {
				if e.ID() == runner.entity.ID() {
					rounds.add(e.State().Round)
				}
			}})
			r.ok(runner.Steer(0, 0.4))
			time.Sleep(time.Second)
			other := viewer.Entity(runner.entity.ID())
			viewer.Link.Silence(netsim.Both)
			time.Sleep(4 * time.Second)
			rounds.take()
			var newest uint32
			r.do(func(*town) { newest = runner.entity.State().Round })
			frozen := other.Pose(time.Now()).Point
			viewer.Link.Restore()
			if blockUDP { // a stream first hands over what it held, which must not be played out
				time.Sleep(300 * ms)
				rounds.take()
				frozen = point{}
			}
			frames(time.Second, func() {
				if at := other.Pose(time.Now()).Point; at != frozen && apart(at, runner.truth()) > 1.5 {
					t.Errorf("without UDP %v: shown at %v, truly at %v", blockUDP, at, runner.truth())
				}
			})
			if got := rounds.take(); len(got) == 0 || got[0]+8 < newest {
				t.Errorf("without UDP %v: the server was at %d, and the client played %v", blockUDP, newest, got)
			}
		})
	}
}
