//go:build !race

package rollback_test

import (
	"testing"

	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

func TestATickWithARollbackAllocatesNothing(t *testing.T) {
	e, in := newEngine(rollback.Config{HashEvery: 1}), idle(0)
	in.Commands = []sim.Command{{Player: 1}}
	local := rollback.Input{Held: []byte{1, 2, 3}, Commands: []sim.Command{{}}}
	ticks := func() {
		for range 200 {
			in.Number, in.Held[4] = e.Buffered(), in.Held[4]+1
			check(e.Confirm(in))
			check(e.SetInput(e.Buffered()+7, 0, local))
			check(e.Advance(e.Buffered() + 8))
			e.TakeEvents()
		}
	}
	if n := testing.AllocsPerRun(3, ticks); n != 0 || e.Stats().Rollbacks < 790 {
		t.Errorf("%v allocations in 200 ticks; %+v", n, e.Stats())
	}
}
