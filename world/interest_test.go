package world_test

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/world"
)

func TestAViewHasHysteresisAndPresenceBeyondTheTiers(t *testing.T) {
	events := new(diary[string])
	play(t, config{
		Enter: func(*town, *entity, *entity) { events.add("enter") },
		Exit:  func(*town, *entity, *entity) { events.add("exit") },
	}, func(r *rig) {
		p, _ := r.walker(slow)
		e := r.spawn(xy(100, 10.5), nil)
		for i, step := range []struct {
			distance       float64
			shown, distant bool
		}{{49, false, false}, {47, true, true}, {52, true, true}, {47, true, true}, {35, true, false}, {39, true, false}, {41, true, true}, {54, false, false}, {49, false, false}} {
			r.do(func(*town) { e.Teleport(xy(10.5+step.distance, 10.5)) })
			time.Sleep(2 * time.Second)
			r.do(func(*town) { e.Edit().Round = uint32(i) })
			time.Sleep(2 * time.Second)
			got := p.Entity(e.ID())
			if (got != nil) != step.shown || got != nil && (got.Distant() != step.distant || (got.State().Round == uint32(i)) == step.distant) {
				t.Errorf("step %d, %+v, is not what the client has", i, step)
			}
		}
		expect(r, "events", events.take(), "enter", "exit")
	})
}

func TestNothingOfAHiddenEntityIsSent(t *testing.T) {
	visible := func(_ *town, _, e *entity) bool { return e.State().Banner != "hidden" }
	play(t, config{Visible: visible}, func(r *rig) {
		p, _ := r.walker(slow)
		notes, changes := new(diary[uint64]), p.overhear()
		client.On(p.Client.Client, func(n *testpb.Note, _ *client.Seat) { notes.add(n.Number) })
		thief := r.spawn(xy(12, 12), nil)
		for round := range uint64(6) { // on each tick between two scans
			r.await("the thief is seen", func() bool { return p.Entity(thief.ID()) != nil })
			r.do(func(*town) { _ = thief.Announce(&testpb.Note{Number: round}) })
			time.Sleep(time.Second + time.Duration(round)*67*ms)
			changes.take()
			r.do(func(*town) {
				thief.Edit().Banner = "hidden"
				thief.Teleport(xy(13, float64(5+round)))
				_ = thief.Announce(&testpb.Note{Number: 99})
			})
			time.Sleep(time.Second)
			for _, c := range changes.take() {
				if !c.Flags.Leaves() {
					t.Errorf("round %d leaked %+v", round, c)
				}
			}
			if p.Entity(thief.ID()) != nil {
				t.Error("the thief is still shown")
			}
			r.do(func(*town) { thief.Edit().Banner = "" })
		}
		expect(r, "announcements", notes.take(), 0, 1, 2, 3, 4, 5)
	})
}

func TestOnlyTheOwnerIsSentOwnerOnlyFields(t *testing.T) {
	play(t, config{OwnerOnly: []string{"hand"}}, func(r *rig) {
		a, _ := r.walker(lossy)
		b, _ := r.walker(lossy)
		overheard, pet := b.overhear(), r.spawn(xy(12, 12), &testpb.TableView{Banner: "a pet with a long name"})
		hands := func(p *player, of *entity, want ...string) {
			t.Helper()
			time.Sleep(3 * time.Second)
			expect(r, "the hand", p.Entity(of.ID()).State().Hand, want...)
		}
		r.do(func(*town) { a.entity.Edit().Hand, pet.Edit().Hand = []string{"secret ace"}, []string{"secret bone"} })
		hands(a, a.entity, "secret ace")
		hands(a, pet)
		r.do(func(*town) { pet.SetOwner(a.entity) })
		hands(a, pet, "secret bone")
		r.do(func(*town) { pet.Edit().Hand[0] = "secret ball" })
		hands(a, pet, "secret ball")
		for _, c := range overheard.take() {
			if bytes.Contains(c.State, []byte("secret")) {
				t.Errorf("another player was sent %q", c.State)
			}
		}
		r.do(func(*town) { pet.SetOwner(b.entity) })
		hands(a, pet)
		hands(b, pet, "secret ball")
	})
}

func TestAFullViewHoldsTheNearest(t *testing.T) {
	play(t, config{Interest: world.Interest{MaxVisible: 3}}, func(r *rig) {
		p, _ := r.walker(slow)
		want := []uint64{p.entity.ID()}
		for i := range 8 {
			if e := r.spawn(xy(10.5, 50-5*float64(i)), nil); i >= 5 {
				want = append(want, e.ID())
			}
			time.Sleep(500 * ms)
		}
		time.Sleep(2 * time.Second)
		var got []uint64
		for _, e := range p.Entities() {
			got = append(got, e.ID())
		}
		expect(r, "the view", got, want...)
	})
}

func TestAWeakLinkGetsAThirdOfTheBudget(t *testing.T) {
	restless := func(t *town, _ time.Duration) {
		for e := range t.Entities() {
			e.Edit().Round++
		}
	}
	play(t, config{Tick: restless, Interest: world.Interest{UpdatesPerSecond: 90}}, func(r *rig) {
		for range 20 {
			r.spawn(xy(12, 12), nil)
		}
		for rtt, want := range map[time.Duration]float64{50 * ms: 90, 700 * ms: 30} {
			p, _ := r.walker(netsim.Profile{RTT: rtt})
			time.Sleep(5 * time.Second)
			changes := p.overhear()
			time.Sleep(5 * time.Second)
			if got := float64(len(changes.take())) / 5; math.Abs(got-want) > want/20 {
				t.Errorf("at %v: %v updates a second, want %v", rtt, got, want)
			}
		}
		if r.metric("backlog_updates_sum") == 0 {
			t.Error("the backlog does not show")
		}
	})
}

func TestCriticalEventsAllArriveAndDroppableOnesKeepToTheBudget(t *testing.T) {
	play(t, config{Interest: world.Interest{BytesPerSecond: 1500}}, func(r *rig) {
		near, _ := r.walker(slow)
		far, _ := r.walker(slow)
		notes, emotes := new(diary[uint64]), new(diary[uint64])
		client.On(near.Client.Client, func(n *testpb.Note, _ *client.Seat) { notes.add(n.Number) })
		client.On(near.Client.Client, func(e *testpb.Emote, _ *client.Seat) { emotes.add(e.Number) })
		client.On(far.Client.Client, func(*testpb.Note, *client.Seat) { t.Error("an event went beyond its radius") })
		var want []uint64
		r.do(func(town *town) {
			far.entity.Teleport(xy(30, 10.5))
			for n := range uint64(100) {
				want = append(want, n)
				if town.Announce(xy(10, 10), 5, &testpb.Note{Number: n}) != nil || town.Announce(xy(10, 10), 5, &testpb.Emote{Number: n}) != nil {
					t.Error("an event was refused")
				}
			}
		})
		time.Sleep(time.Second)
		expect(r, "critical events", notes.take(), want...)
		got := emotes.take()
		if len(got) == 0 || len(got) > 10 || !slices.IsSorted(got) || float64(100-len(got)) != r.metric("dropped", "event") {
			t.Errorf("%v arrived, and %v were counted as dropped", got, r.metric("dropped", "event"))
		}
	})
}
