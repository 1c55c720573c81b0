package lockstep

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/sim"
)

func TestALongHistoryCrossesPagesAndAReaderKeepsFew(t *testing.T) {
	const length = 5 * pageTicks
	tickAt := func(n uint64) *Tick {
		tick := rules.NewTick()
		tick.Held[0] = byte(n / 3)
		if n > length/2 && n%200 == 0 { // larger than a page's spare room
			tick.Commands = slices.Repeat([]sim.Command{{Args: [4]int64{int64(n), math.MinInt64, math.MinInt64, math.MinInt64}}}, 3*MaxCommands)
		}
		return tick
	}
	sent := NewHistory(&rules, 0)
	for n, before := uint64(0), rules.NewTick(); n < length; n++ {
		sent.Append(&before.Inputs, tickAt(n))
		before = tickAt(n)
	}
	r, got, tick := rand.New(rand.NewPCG(1, 0)), NewHistory(&rules, 0), rules.NewTick()
	for n := uint64(0); n < length; {
		run := Run{From: n - r.Uint64N(min(n, 50)+1), Head: length}
		run.To = sent.Fit(run.From, length, 2000)
		message := written(func(w *Writer) { sent.Write(w, run) })
		if _, err := got.Merge(message); err != nil || len(message) > 2010 || sent.Size(run.From, run.To) > len(message) {
			t.Fatalf("%+v in %d bytes: %v", run, len(message), err)
		}
		for ; n < got.End(); n++ {
			if got.Read(n, tick); !slices.Equal(tick.Held, tickAt(n).Held) || !slices.Equal(tick.Commands, tickAt(n).Commands) {
				t.Fatalf("tick %d is %+v", n, tick)
			}
			got.Forget(n + 1)
		}
	}
	if len(sent.pages) < 5 || len(got.pages) != 1 || got.offset(length) != sent.offset(length) {
		t.Errorf("the writer has %d pages and the reader %d", len(sent.pages), len(got.pages))
	}
}

func TestCommandsAndDropsAreChargedWhatTheyAddToATick(t *testing.T) {
	size := func(tick *Tick) int {
		var w Writer
		rules.writeTick(&w, &rules.NewTick().Inputs, tick)
		return w.size
	}
	tick := rules.NewTick()
	tick.Commands, tick.Drops = []sim.Command{{Kind: 900, Args: [4]int64{2: -70000}}}, []Drop{{1, 5000, Early}}
	var w Writer
	if got, want := rules.CommandBits(&w, tick.Commands[0])+rules.DropBits(&w, tick.Drops[0]), size(tick)-size(rules.NewTick()); got != want {
		t.Errorf("got %d bits, want %d", got, want)
	}
}
