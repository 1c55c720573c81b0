//go:build !race

package contractpb

import "testing"

func TestACheckThatPassesAllocatesNothing(t *testing.T) {
	req := sample(0)
	if n := testing.AllocsPerRun(100, func() {
		if err := req.WireCheck(); err != nil {
			t.Fatal(err)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
