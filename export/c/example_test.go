package c_test

import (
	"github.com/evenstep/evenstep/export/c"
	"github.com/evenstep/evenstep/sim"
)

// In a library this is the body of the main package's init function.
func Example() {
	c.Export(sim.Game[int32, int8]{
		Name: "counter",
		Step: func(sum *int32, t *sim.Tick[int8]) { *sum += int32(t.Players[0].Held) },
	})
	// Output:
}
