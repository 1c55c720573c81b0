package sim_test

import (
	"fmt"
	"log"

	"github.com/evenstep/evenstep/sim"
)

type Input struct{ Guard bool }

type Fighter struct{ HP int32 }

type Hit struct{ Target, Damage int32 }

type Duel struct {
	Rand     sim.Rand
	Fighters []Fighter
}

func (d *Duel) Start(s sim.Setup) {
	d.Rand = sim.NewRand(s.Seed)
	d.Fighters = []Fighter{{HP: 55}, {HP: 55}}
}

func (d *Duel) Step(t *sim.Tick[Input]) {
	for range t.CommandsOf(0) {
		if !t.Players[1].Held.Guard {
			damage := d.Rand.Range(10, 20)
			d.Fighters[1].HP -= damage
			sim.Emit(t, Hit{1, damage})
		}
	}
}

var Game = sim.Game[Duel, Input]{
	Name: "duel", Version: "1",
	Start: (*Duel).Start, Step: (*Duel).Step,
	Events: []any{Hit{}},
}

func Example() {
	match, err := sim.NewMatch(Game, sim.Setup{Seed: 1, Players: 2})
	if err != nil {
		log.Fatal(err)
	}
	var before Duel
	plan := match.Plan()
	plan.Snapshot(&before, &match.State)

	events, err := match.Step(sim.Tick[Input]{
		Players:  make([]sim.Player[Input], 2),
		Commands: []sim.Command{{Player: 0}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if hit := new(Hit); sim.ReadEvent(events[0], hit) {
		fmt.Println("damage:", hit.Damage)
	}
	fmt.Println(plan.Diff(&before, &match.State)[1])

	plan.Restore(&match.State, &before)
	fmt.Println("rolled back:", plan.Hash(&match.State) == plan.Hash(&before))
	// Output:
	// damage: 16
	// Fighters[1].HP: 55 vs 39
	// rolled back: true
}

func ExampleTimeline() {
	const hitBoxOn, hitBoxOff = 1, 2
	jab := []sim.Cue{{Frame: 2, Kind: hitBoxOn}, {Frame: 4, Kind: hitBoxOff}}

	var clock sim.Clock
	var move sim.Timeline
	move.Play(8)
	for tick := 0; move.Playing(); tick++ {
		move.Advance(clock.Step())
		for cue := range move.Cues(jab) {
			fmt.Println("tick", tick, "plays frame", cue.Frame)
			if cue.Kind == hitBoxOn {
				clock.Freeze(3) // hit-stop
			}
		}
	}
	// Output:
	// tick 2 plays frame 2
	// tick 7 plays frame 4
}
