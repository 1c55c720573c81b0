package rollback_test

import (
	"fmt"

	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

func Example() {
	type Race struct{ X [2]int32 }
	type Pedal struct{ Speed uint8 }
	race := sim.Game[Race, Pedal]{Name: "race", Step: func(r *Race, t *sim.Tick[Pedal]) {
		for i, p := range t.Players {
			r.X[i] += int32(p.Held.Speed)
		}
	}}
	e, err := rollback.New(race, sim.Setup{Players: 2}, rollback.Config{})
	if err != nil {
		panic(err)
	}
	_ = e.SetInput(0, 0, rollback.Input{Held: []byte{3}}) // ours, known at once
	_ = e.Advance(4)
	fmt.Println(rollback.StateAt[Race](e, rollback.Current).X, e.Confirmed())

	_ = e.SetInput(0, 1, rollback.Input{Held: []byte{5}}) // theirs, four ticks later
	_ = e.ConfirmUpTo(1)
	_ = e.Advance(4)
	fmt.Println(rollback.StateAt[Race](e, rollback.Current).X, e.Confirmed())

	var drawn rollback.Smoother
	was, is := rollback.StateAt[Race](e, rollback.Mispredicted), rollback.StateAt[Race](e, rollback.Corrected)
	drawn.Correct(float64(was.X[1]), float64(is.X[1]))
	fmt.Println(drawn.Offset(0), drawn.Offset(0.05))
	// Output:
	// [12 0] 0
	// [12 20] 1
	// -20 -10
}
