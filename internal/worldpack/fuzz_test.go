package worldpack

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/sim/grid"
)

var farSpots = []motion.Spot{{X: -motion.MaxCoord, Y: 5}, {X: motion.MaxCoord, Y: -5, Z: 3}}

func FuzzInput(f *testing.F) {
	in := Input{Generation: 3, Applied: 300, Missing: 5, Epoch: 2, First: 7, Moves: []motion.Move{
		{Time: motion.MaxTime, Spots: slices.Repeat(farSpots, motion.MaxPoints/2)},
		{Time: 4, Spots: farSpots[:1], Claim: true, Rests: true, Faces: true, Facing: 200},
	}}
	var back Input
	if !back.Parse(in.Append(nil)) || !reflect.DeepEqual(back, in) {
		f.Fatalf("%+v came back as %+v", in, back)
	}
	f.Add(in.Append(nil))
	f.Fuzz(func(t *testing.T, packed []byte) {
		var first, second Input
		if len(packed) > MaxInput || !first.Parse(packed) || len(first.Moves) == 0 {
			return
		}
		if !second.Parse(first.Append(nil)) || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}

func repack(u *Update) []byte {
	b := u.AppendHead(nil)
	for _, c := range u.Changes {
		b = AppendChange(b, c.ID, c.Flags, u.Time-c.Leg.Time, AppendLeg(nil, &c.Leg), c.State)
	}
	return b
}

func FuzzUpdate(f *testing.F) {
	body := motion.Body{
		Track: []motion.Corner{{Spot: farSpots[0], Reading: 0.5}, {Spot: farSpots[1], Facing: 9, Reading: 1e6}},
		Pace:  motion.Pace{{Time: 5, Speed: 320}, {Time: 90, Reading: 27.25}}, Floor: 5,
	}
	u := Update{Generation: 1, Number: 9, Time: 100, Heard: 4, Own: &Own{Epoch: 3, Cause: motion.Led, Body: body}, Changes: []Change{
		{ID: 1, Flags: Gone},
		{ID: 500, Flags: Entered | HasLeg | HasState | InTier(7), Leg: motion.Leg{Time: 120, Speed: 7, Spots: farSpots}, State: []byte{0, 8, 1}},
	}}
	var back Update
	if !back.Parse(repack(&u)) || !reflect.DeepEqual(back, u) {
		f.Fatalf("%+v came back as %+v", u, back)
	}
	f.Add(repack(&u))
	f.Fuzz(func(t *testing.T, packed []byte) {
		var first, second Update
		if !first.Parse(packed) {
			return
		}
		first.Own = nil // whose readings may be too large to round alike
		if !second.Parse(repack(&first)) || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}

func FuzzMap(f *testing.F) {
	f.Add([]byte{3, 2, 0, 2, 3, 1})
	f.Add([]byte{3, 2, 7})
	f.Fuzz(func(t *testing.T, packed []byte) {
		m, err := UnpackMap(packed)
		if err != nil {
			return
		}
		if again, err := UnpackMap(PackMap(m)); err != nil || !bytes.Equal(PackMap(again), PackMap(m)) || !m.Contains(grid.Cell{}) {
			t.Fatalf("%x does not come back: %v", packed, err)
		}
	})
}

func TestAnInputTakesOnlyTheMovesThatFit(t *testing.T) {
	in := Input{Epoch: 1, First: 1, Moves: slices.Repeat([]motion.Move{{Spots: slices.Repeat(farSpots, motion.MaxPoints/2)}}, 5)}
	var back Input
	if packed := in.Append(nil); len(packed) > MaxInput || !back.Parse(packed) || len(back.Moves) != 2 {
		t.Errorf("%d moves took %d bytes", len(back.Moves), len(packed))
	}
}
