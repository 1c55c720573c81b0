//go:build !race

package replay_test

import (
	"testing"
	"testing/synctest"

	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/replay"
)

func TestRecordingATickAllocatesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := recorder.Record(&disk{trouble: healthy}, header("m"), recorder.Options{})
		synctest.Wait()
		in := inputsOf(4)
		in.Number = 0
		allocs := testing.AllocsPerRun(1, func() {
			for range 45 { // twice, so a flush's worth
				rec.Tick(in)
				rec.Hash(in.Number, 1)
				in.Number++
			}
		})
		rec.End(replay.End{})
		if stats := must(rec.Wait(t.Context())); allocs != 0 || stats.Ticks != 90 {
			t.Errorf("%v allocations, %+v", allocs, stats)
		}
	})
}
