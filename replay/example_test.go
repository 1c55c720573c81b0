package replay_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func Example() {
	type State struct{ Distance int32 }
	game := sim.Game[State, int8]{Name: "walk", Step: func(s *State, t *sim.Tick[int8]) { s.Distance += int32(t.Players[0].Held) }}
	description, _ := game.Describe()
	machine, _ := game.Open(sim.Setup{Players: 1})

	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "replays")
	defer os.RemoveAll(dir)
	store, err := replay.OpenFolder(dir, replay.FolderOptions{})
	if err != nil {
		log.Fatal(err)
	}

	recorder := replay.Record(store, replay.Header{Description: description, Match: "m1", Players: 1}, replay.RecorderOptions{})
	for tick := range uint64(30) {
		in := &sim.Inputs{Number: tick, Held: []byte{1}, Presence: []sim.Presence{0}}
		_, _ = machine.Step(in)
		recorder.Tick(in)
	}
	sim.StateOf[State](machine).Distance = 99 // a cheat
	state, _ := machine.Encode(nil)
	recorder.KeyFrame(29, state)
	recorder.End(replay.End{})
	if _, err := recorder.Wait(ctx); err != nil {
		log.Fatal(err)
	}

	file, _ := replay.Load(ctx, store, "m1")
	r, _ := replay.Parse(file)
	verdict, _ := replay.Verify(ctx, r, game)
	fmt.Println(verdict.Status, verdict.Divergence.Fields)
	// Output: mismatch [Distance: 99 vs 30]
}
