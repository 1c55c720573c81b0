package relay_test

import (
	"testing"

	"github.com/evenstep/evenstep/internal/referee"
)

func TestNobodyIsFalselyAccusedInAThousandMatchesOnBadLinks(t *testing.T) {
	bases := map[referee.Basis]int{}
	for seed := range uint64(1000) {
		players := []int{2, 1, 2, 3}[seed%4]
		if seed%100 == 0 {
			players = 10
		}
		r := newRig(t, match{players: players, rate: 10, length: 20 + seed%11, hashEvery: 1 + int(seed%5), simulate: seed%3 == 0, seed: seed})
		for place := range players {
			l := link{rtt: (40 + r.rand.Int64N(400)) * ms, jitter: r.rand.Int64N(40) * ms, loss: 0.2 * r.rand.Float64()}
			r.add(place, l, func(s *seat) { s.fps = 12 })
		}
		r.run(second + r.rand.Int64N(second))
		switch s := r.seats[players-1]; r.rand.IntN(5) {
		case 0:
			s.darkUntil = r.now + r.rand.Int64N(3*second)
		case 1:
			s.restart(r.rand.IntN(2) == 0)
		case 2:
			if players > 1 {
				s.leave()
			}
		}
		if r.finish(); len(r.desyncs) > 0 || t.Failed() {
			t.Fatalf("seed %d: desyncs %v, verdict %+v", seed, r.desyncs, r.verdict)
		}
		bases[r.verdict.Basis]++
	}
	if len(bases) != 2 || min(bases[referee.Unanimous], bases[referee.Simulated]) < 200 {
		t.Errorf("the results were established as %v", bases)
	}
}
