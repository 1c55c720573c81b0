package replay_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func Example() {
	type State struct{ Distance int32 }
	game := sim.Game[State, int8]{Name: "walk", Step: func(s *State, t *sim.Tick[int8]) { s.Distance += int32(t.Players[0].Held) }}
	description, _ := game.Describe()
	machine, _ := game.Open(sim.Setup{Players: 1})

	var file bytes.Buffer
	w, err := replay.NewWriter(&file, replay.Header{Description: description, Match: "m1", Players: 1})
	if err != nil {
		log.Fatal(err)
	}
	for tick := range uint64(30) {
		in := &sim.Inputs{Number: tick, Held: []byte{1}, Presence: []sim.Presence{0}}
		_, _ = machine.Step(in)
		_ = w.Tick(in)
	}
	sim.StateOf[State](machine).Distance = 99 // a cheat
	state, _ := machine.Encode(nil)
	if err := errors.Join(w.KeyFrame(29, state), w.End(replay.End{})); err != nil {
		log.Fatal(err)
	}

	r, _ := replay.Parse(file.Bytes())
	verdict, _ := replay.Verify(context.Background(), r, game)
	fmt.Println(verdict.Status, verdict.Divergence.Fields)
	// Output: mismatch [Distance: 99 vs 30]
}
