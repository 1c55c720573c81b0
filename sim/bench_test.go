package sim_test

import (
	"testing"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// body has padding in three places.
type body struct {
	ID       uint32
	Pos, Vel [2]int64
	Alive    bool
	HP       int32
	Team     uint8
}

type crowd struct {
	Tick   uint32
	Bodies []body
}

func BenchmarkThousandBodies(b *testing.B) {
	plan, state, snapshot := planOf[crowd](b), &crowd{Bodies: make([]body, 1000)}, new(crowd)
	raw := make([]byte, 1000*unsafe.Sizeof(body{}))
	for i := range state.Bodies {
		state.Bodies[i].ID, raw[i*len(raw)/1000] = uint32(i), 1
	}
	twin, encoded := make([]body, 1000), plan.Encode(nil, state)
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"copy", func() { copy(twin, state.Bodies) }},
		{"snapshot", func() { plan.Snapshot(snapshot, state) }},
		{"xxh3", func() { xxh3.Hash(raw) }},
		{"hash", func() { plan.Hash(state) }},
		{"encode", func() { plan.Encode(encoded[:0], state) }},
		{"decode", func() { _ = plan.Decode(snapshot, encoded) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.run()
			}
		})
	}
}
