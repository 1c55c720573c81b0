package avatar_test

import (
	"math"
	"testing"

	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

func emptyView() *avatar.View {
	cells, _ := grid.New(16, 16)
	terms := avatar.Terms{Generation: 1, Entity: 1, TickMs: 50, TierMs: []float64{50, 0}, Interval: 100, BodyLength: 1}
	return avatar.New(terms, &grid.Terrain{Map: &cells})
}

// news packs an update with the own body, and a change of each entity.
func news(number uint64, flags worldpack.Flags, sample bool, ids ...uint64) []byte {
	at := motion.Spot{X: int32(100 + 10*number), Y: 100}
	u := worldpack.Update{Generation: 1, Number: number, Time: int64(1000 + 50*number), Own: &worldpack.Own{Epoch: 1}}
	u.Own.Reset(at, 0, 320, 1000)
	b := u.AppendHead(nil)
	leg := worldpack.AppendLeg(nil, &motion.Leg{Speed: 320, Spots: []motion.Spot{at}, Sample: sample, Moving: sample})
	for _, id := range ids {
		b = worldpack.AppendChange(b, id, flags|worldpack.HasLeg|worldpack.HasState, 0, leg, []byte{0, 8, byte(number)})
	}
	return b
}

func onTime(atLeast float64) float64 { return atLeast }

func TestAnUpdateIsAppliedWholeOrNotAtAllAndNeverAfterANewer(t *testing.T) {
	v := emptyView()
	for _, step := range []struct {
		packed []byte
		valid  bool
		state  byte
	}{
		{news(1, worldpack.Entered, false, 2), true, 1},
		{news(2, 0, false, 2, 3), false, 1}, // 3 never entered
		{news(4, 0, false, 2), true, 4},
		{news(3, 0, false, 2), true, 4},
		{news(5, worldpack.InTier(2), false, 2), false, 4},
	} {
		if valid := v.Receive(step.packed, onTime); valid != step.valid || v.Entities[2].State[1] != step.state {
			t.Errorf("%x: valid %v, state %v", step.packed, valid, v.Entities[2].State)
		}
	}
	var in worldpack.Input
	if packed, _ := v.Flush(nil, 1300); !in.Parse(packed) || in.Applied != 4 || in.Missing&7 != 0b011 {
		t.Errorf("it acknowledged %d, and missed %b", in.Applied, in.Missing)
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(news(1, worldpack.Entered, true, 1, 2), news(2, 0, true, 2))
	f.Add(news(1, worldpack.Entered, false, 2), news(9, worldpack.Jumped|worldpack.Busy, true, 2))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		v, now := emptyView(), 0.0
		read := func(atLeast float64) float64 { now = max(now+30, atLeast); return now }
		for i, packed := range [][]byte{first, second} {
			if v.Receive(packed, read); !v.Placed() {
				continue
			}
			poses := []motion.Pose{v.Pose(now)}
			if i == 0 {
				_ = v.WalkTo(motion.Point{X: 9, Y: 9}, now) // or not
			}
			v.Steer(1, 0, read(0))
			v.Flush(nil, read(0))
			for _, e := range v.Entities {
				poses = append(poses, e.Pose(now-100), e.Pose(now+100))
			}
			for _, p := range append(poses, v.Pose(now)) {
				if sum := p.X + p.Y + p.Z + p.Facing; math.IsNaN(sum) || math.IsInf(sum, 0) {
					t.Fatalf("a pose is %+v", p)
				}
			}
		}
	})
}
