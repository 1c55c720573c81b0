//go:build !race

package relay_test

import (
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
)

func TestATickAllocatesNothing(t *testing.T) {
	d := newDesk(1)
	d.seen = nil
	in := &lockstep.Input{Count: 1, Held: make([]byte, 3), Commands: make([]lockstep.Timed, 1)}
	ticks := func() {
		for range 200 { // within the history's first page
			in.Ack, in.First, in.Commands[0].Tick, in.Held[0] = d.Ticks(), d.Ticks(), d.Ticks(), in.Held[0]+1
			d.send(in)
			d.Advance(0)
			in.Seq++
		}
	}
	if n := testing.AllocsPerRun(3, ticks); n != 0 {
		t.Errorf("%v allocations in 200 ticks", n)
	}
}
