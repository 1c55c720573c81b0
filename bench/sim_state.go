package main

import (
	"errors"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

// A body has padding in three places, which a hash must skip.
type body struct {
	ID                 uint32
	Position, Velocity fixed.Vec2
	Alive              bool
	Health             int32
	Facing             fixed.Angle
	Team               uint8
}

type crowd struct {
	Tick   uint32
	Bodies []body
}

func statePairs() ([]pair, error) {
	plan, err := sim.NewPlan[crowd]()
	if err != nil {
		return nil, err
	}
	random := sim.NewRand(1)
	vector := func() fixed.Vec2 { return fixed.Vec2{X: fixed.Num(random.Uint64()), Y: fixed.Num(random.Uint64())} }
	state, snapshot := &crowd{Tick: 1}, &crowd{}
	for i := range uint32(1000) {
		state.Bodies = append(state.Bodies, body{i, vector(), vector(), i%7 > 0, random.Below(100), fixed.Angle(random.Uint64()), uint8(i % 4)})
	}
	plan.Snapshot(snapshot, state)
	if len(plan.Diff(snapshot, state)) > 0 || plan.Hash(snapshot) != plan.Hash(state) {
		return nil, errors.New("a snapshot differs from its state")
	}
	// The baselines use the very same memory, so alignment favours neither side.
	from, to := bytesOf(state.Bodies), bytesOf(snapshot.Bodies)
	return []pair{
		{"snapshot", "copy", repeated(func() { plan.Snapshot(snapshot, state) }), repeated(func() { copy(to, from) })},
		{"hash", "raw", repeated(func() { _ = plan.Hash(state) }), repeated(func() { _ = xxh3.Hash(from) })},
	}, nil
}

func bytesOf(bodies []body) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&bodies[0])), len(bodies)*int(unsafe.Sizeof(body{})))
}

func repeated(operation func()) func() float64 {
	const times = 20_000
	return func() float64 {
		return microsEach(times, func() {
			for range times {
				operation()
			}
		})
	}
}
