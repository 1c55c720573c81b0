package describe

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

// kit has every kind of value, and every container that a state may hold.
type kit struct {
	Flag     bool
	I8       int8
	I16      int16
	I32      int32
	I64      int64
	U8       uint8
	U16      uint16
	U32      uint32
	U64      uint64
	Text     string
	Pair     [2]int8
	List     []uint16
	Place    fixed.Vec2
	Gold     sim.Masked[int32]
	Rand     sim.Rand
	Names    sim.Map[uint8, string]
	Things   sim.Pool[int16]
	Thing    sim.Handle
	Timer    sim.Timer
	Timers   sim.Timers[uint8]
	Timeline sim.Timeline
	Clock    sim.Clock
}

func fullKit() *kit {
	k := &kit{
		Flag: true, I8: -1, I16: -2, I32: -3, I64: -4, U8: 5, U16: 6, U32: 7, U64: 1<<63 + 8, Text: "坦克",
		Pair: [2]int8{9, -10}, List: []uint16{11, 12}, Place: fixed.Vec2{X: 13, Y: -14}, Rand: sim.NewRand(15),
	}
	k.Gold.Set(16)
	k.Names.Set(17, "ann")
	k.Things.Remove(k.Things.Add(18))
	k.Thing = k.Things.Add(19)
	k.Timer.Start(20)
	k.Timers.Every(21, 22)
	k.Timeline.Play(23)
	k.Timeline.Advance(2)
	k.Clock.SetSpeed(1, 2, 24)
	k.Clock.Step()
	k.Clock.Freeze(25)
	return k
}

func TestADescriptionAndAStateOfVersion1AreReadWhole(t *testing.T) {
	now, err := sim.Game[kit, [2]int8]{
		Name: "kit", Version: "1", Step: func(*kit, *sim.Tick[[2]int8]) {},
		Assets: &[]int32{1, 2}, Events: []any{struct{}{}, int64(0)}, Exclusive: [][]uint16{{1, 2}, {300}},
	}.Describe()
	plan, planErr := sim.NewPlan[kit]()
	if err != nil || planErr != nil {
		t.Fatal(err, planErr)
	}
	type stored struct {
		Description, State golden.Bytes
		Hash               uint64 `json:",string"`
	}
	old := golden.Value(t, "kit-1.json", func() stored {
		return stored{Append(nil, now), plan.Encode(nil, fullKit()), plan.Hash(fullKit())}
	})

	now.Identity.Kit = 1
	// The names of types are no part of an identity, and may change.
	d, err := Parse(old.Description)
	if err != nil || d.Identity != now.Identity || d.State.String() != now.State.String() ||
		!reflect.DeepEqual(d.Exclusive, now.Exclusive) || !bytes.Equal(Append(nil, d), old.Description) {
		t.Errorf("the description is %+v, %v", d, err)
	}
	var k kit
	if err := plan.Decode(&k, old.State); err != nil {
		t.Fatal(err)
	}
	name, _ := k.Names.Get(17)
	if diff := plan.Diff(&k, fullKit()); diff != nil || plan.Hash(&k) != old.Hash || name != "ann" || k.Gold.Get() != 16 || *k.Things.Get(k.Thing) != 19 {
		t.Errorf("the state is %+v, and differs in %v", k, diff)
	}

	old.Description[0], old.State[0] = 2, 2
	_, err = Parse(old.Description)
	for _, err := range []error{err, plan.Decode(&k, old.State)} {
		if err == nil || !strings.Contains(err.Error(), "in version 2") {
			t.Errorf("a newer one gives %v", err)
		}
	}
}
