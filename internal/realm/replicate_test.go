package realm_test

import (
	"math"
	"testing"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/internal/worldpack"
)

// audience has each viewer acknowledge its updates, which it first shows to look.
func (r *rig) audience(look func(viewer *realm.Entity, u *worldpack.Update, size int)) (tick func()) {
	var u worldpack.Update
	newest := make(map[*realm.Viewer]uint64)
	r.send = func(v *realm.Viewer, packed []byte) {
		u.Parse(packed)
		newest[v] = u.Number
		look(v.Entity(), &u, len(packed))
	}
	return func() {
		r.tick()
		for v, number := range newest {
			in := worldpack.Input{Generation: 1, Applied: number}
			r.Receive(v, in.Append(nil), r.now, r.now)
		}
	}
}

func TestAThousandOnOneSpotKeepToTheBudgetAndNobodyStarves(t *testing.T) {
	const size, viewers, ticks = 1000, 3, 200
	r := newRig()
	var crowd []*realm.Entity
	for i := range size {
		if i < viewers {
			crowd = append(crowd, r.player(20))
		} else {
			crowd = append(crowd, r.spawn(20))
		}
	}
	star, extra := crowd[size-1], crowd[size-2]
	star.Priority, extra.Priority = 10, 0.25
	var counts [viewers + 1][size + 1]int
	tick := r.audience(func(viewer *realm.Entity, u *worldpack.Update, bytes int) {
		if len(u.Changes) > 45 || bytes > 750 {
			t.Fatalf("an update has %d changes in %d bytes", len(u.Changes), bytes)
		}
		for _, c := range u.Changes {
			counts[viewer.ID][c.ID]++
		}
	})
	for n := range uint64(ticks) {
		for _, e := range crowd {
			e.Outer = n
			e.Edited()
			r.Walk(e, []motion.Point{{X: 20 + float64(n%2*2) - 1, Y: 10}}, r.now)
		}
		tick()
	}
	for _, viewer := range crowd[:viewers] {
		got := &counts[viewer.ID]
		least, most := math.MaxInt, 0
		for _, e := range crowd[:size-2] {
			least, most = min(least, got[e.ID]), max(most, got[e.ID])
		}
		if least < 6 || most > least+2 || got[star.ID] < 5*most || got[extra.ID] == 0 || got[extra.ID] >= least {
			t.Errorf("each came %d to %d times, the star %d and the extra %d", least, most, got[star.ID], got[extra.ID])
		}
	}
}

func TestEachTierGetsItsRate(t *testing.T) {
	r := newRig()
	r.player(100)
	near, far := r.spawn(105), r.spawn(130)
	counts := make(map[uint64]int)
	tick := r.audience(func(_ *realm.Entity, u *worldpack.Update, _ int) {
		for _, c := range u.Changes {
			counts[c.ID]++
		}
	})
	for n := range uint64(200) {
		near.Outer, far.Outer = n, n
		near.Edited()
		far.Edited()
		tick()
	}
	if counts[near.ID] != 200 || counts[far.ID] != 10 {
		t.Errorf("in 200 ticks the near one came %d times and the far one %d", counts[near.ID], counts[far.ID])
	}
}

func TestAskingForTheSameWayAgainCostsViewersNothing(t *testing.T) {
	r := newRig()
	viewer, e := r.player(20), r.player(15)
	var legs []motion.Leg
	tick := r.audience(func(to *realm.Entity, u *worldpack.Update, _ int) {
		for _, c := range u.Changes {
			if to == viewer && c.ID == e.ID {
				legs = append(legs, c.Leg)
			}
		}
	})
	for i := range 20 {
		goal := spot(27, 12+float64(i/10))
		r.request(e, path(r.now, motion.Round(r.at(e)), goal))
		tick()
		tick()
		if shown := legs[len(legs)-1].Pose(float64(r.now)).Point; motion.Span(shown, r.at(e)) > 3.0/motion.Unit {
			t.Fatalf("shown at %v, truly at %v", shown, r.at(e))
		}
	}
	if len(legs) > 4 || r.refusals() != nil {
		t.Errorf("two ways took %d legs", len(legs))
	}
}

func FuzzReceive(f *testing.F) {
	for _, moves := range [][]motion.Move{
		nil,
		{path(10_000, spot(39, 10), spot(30, 20), spot(5, 5)), path(10_100, spot(38.66, 10.38))},
		{claim(10_010, spot(39.1, 10)), claim(10_050, spot(39.2, 10.1)), path(99_000, spot(39.2, 10.1), spot(9, 9))},
	} {
		in := worldpack.Input{Generation: 1, Epoch: 1, First: 1, Moves: moves}
		f.Add(in.Append(nil), in.Append(nil))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		r := newRig()
		e, began := r.player(39), r.now
		r.player(38)
		r.send = func(_ *realm.Viewer, packed []byte) {
			if !new(worldpack.Update).Parse(packed) {
				t.Fatalf("the server sent %x", packed)
			}
		}
		for _, packed := range [][]byte{first, second, nil, nil} {
			r.Receive(e.Viewer, packed, r.now, r.now)
			r.now += 300
			r.tick()
			if at := r.at(e); !(at.X < 40 && motion.Span(at, motion.Point{X: 39, Y: 10}) <= 5*float64(r.now-began)/1000+0.05) {
				t.Fatalf("the body got to %v in %d ms", at, r.now-began)
			}
		}
	})
}
