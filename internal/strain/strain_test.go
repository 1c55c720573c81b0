package strain

import (
	"testing"
	"time"
)

var (
	calm     = Sample{Players: 1000, Delay: time.Millisecond}
	middling = Sample{Players: 1000, Delay: 30 * time.Millisecond}
	delayed  = Sample{Players: 1000, Delay: 80 * time.Millisecond}
	late     = Sample{Players: 1000, Late: 0.6}
)

// feed repeats s for d, and returns how many of an endless crowd entered while easing.
func feed(g *Gate, s Sample, d time.Duration) (eased int) {
	s.Elapsed = Interval
	for range d / Interval {
		for g.Observe(s); g.State() != Open && g.Admit(); {
			eased++
		}
	}
	return eased
}

func want(t *testing.T, g *Gate, state State, when string) {
	t.Helper()
	if g.State() != state {
		t.Fatalf("%s: the state is %d, want %d", when, g.State(), state)
	}
}

func TestEitherSignalShutsTheGateOnlyWhenItLasts(t *testing.T) {
	for _, s := range []Sample{delayed, late} {
		var g Gate
		feed(&g, s, patience-Interval)
		want(t, &g, Open, "just short of its patience")
		if eased := feed(&g, s, time.Minute); eased != 0 || !g.Strained() {
			t.Errorf("%d entered under %+v", eased, s)
		}
		want(t, &g, Shut, "under lasting strain")
	}
}

func TestBurstsPausesAndSmallServersLeaveItOpen(t *testing.T) {
	var g Gate
	for range 100 {
		feed(&g, delayed, 4*time.Second)
		want(t, &g, Open, "in a burst")
		feed(&g, middling, 4*time.Second)
	}
	g.Observe(Sample{Elapsed: time.Hour, Delay: time.Hour, Late: 1, Players: 1000})
	want(t, &g, Open, "after a pause of the process")
	feed(&g, Sample{Delay: time.Second, Late: 1, Players: MinPlayers - 1}, time.Hour)
	if !g.Resting() {
		t.Error("a few players were blamed for a slow machine")
	}
}

func TestItReopensLaterThanItShutAndAtAPace(t *testing.T) {
	var g Gate
	feed(&g, late, time.Minute)
	feed(&g, middling, 20*time.Second)
	want(t, &g, Shut, "at a strain that would not have shut it")
	feed(&g, calm, 1250*time.Millisecond)
	want(t, &g, Easing, "once calm")
	if eased := feed(&g, calm, 10*time.Second); eased != 200 {
		t.Errorf("%d entered in 10 s beside 1,000 players, want 200", eased)
	}
	feed(&g, late, relapse)
	want(t, &g, Shut, "after a relapse")
	feed(&g, middling, time.Minute+easeFor)
	if !g.Resting() || !g.Admit() {
		t.Error("middling strain kept it shut for good")
	}
}

func TestStrainElsewhereShutsItAtOnceAndIsNotPassedOn(t *testing.T) {
	var g Gate
	feed(&g, Sample{Elsewhere: true}, Interval)
	want(t, &g, Shut, "without a node that has room")
	if g.Strained() {
		t.Error("nodes that report each other's strain would never recover")
	}
	if eased := feed(&g, Sample{}, 5*time.Second); eased != 5*easeLeast {
		t.Errorf("%d entered an empty gateway in 5 s", eased)
	}
}

// The server has room for 2,000. Each second 50 want in, and one in 600 leaves.
func TestACrowdIsHeldNearTheCapacity(t *testing.T) {
	var g Gate
	players := 1000.0
	for now := Interval; now < time.Hour; now += Interval {
		s := Sample{Elapsed: Interval, Players: int(players)}
		if players > 2000 {
			s.Late = 1
		}
		g.Observe(s)
		for range 12 {
			if g.Admit() {
				players++
			}
		}
		players -= players / 600 * Interval.Seconds()
		if players > 2300 || now > 5*time.Minute && (players < 1950 || players > 2060) {
			t.Fatalf("%.0f players after %v", players, now)
		}
	}
}
