package battle_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

type (
	Runner struct{ X int32 }
	Stick  struct{ Speed int8 }
	Goal   struct{ Tick uint64 }
)

// A match from Listen is played in the same way.
func ExampleOffline() {
	sprint := sim.Game[Runner, Stick]{Name: "sprint", Events: []any{Goal{}}, Step: func(r *Runner, t *sim.Tick[Stick]) {
		if r.X += int32(t.Players[0].Held.Speed); r.X >= 10 {
			sim.Finish(t, Goal{t.Number})
		}
	}}
	m, err := battle.Offline(sprint, sim.Setup{Players: 1}, 60)
	if err != nil {
		log.Fatal(err)
	}
	m.SetHeld(Stick{Speed: 2})
	outcome, err := m.Play(context.Background(), func(f *battle.Frame[Runner]) {
		for _, e := range f.Events {
			var goal Goal
			if e.Status == rollback.Confirmed && sim.ReadEvent(e.Event, &goal) {
				fmt.Println("reached", f.Current.X, "on tick", goal.Tick)
			}
		}
	})
	fmt.Println(outcome.Ending, err)
	// Output:
	// reached 10 on tick 4
	// finished <nil>
}
