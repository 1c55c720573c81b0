// Trace plays the zoo natively and prints each tick's hash and events as JSON,
// for sdk/ts/test/sim.test.ts, which plays the same inputs on the module.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/evenstep/evenstep/internal/zoo"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

func main() {
	match, err := sim.NewMatch(zoo.Game, sim.Setup{Seed: 1<<63 + 5, Players: 2, Data: []byte("动物园")})
	if err != nil {
		log.Fatal(err)
	}
	var lines []string
	for n := range int64(200) {
		held := zoo.Input{Aim: fixed.Turn / 64 * fixed.Angle(n-9), Speed: fixed.One / 8 * fixed.Num(5-n), Stick: [2]int8{int8(n - 100), 1}, Fire: n%2 == 0}
		held.Keys[0], held.Bet.Amount = uint8(n), 4e9
		events, err := match.Step(sim.Tick[zoo.Input]{
			Number: uint64(n), Players: []sim.Player[zoo.Input]{{Held: held, Joined: n == 0}, {Away: true, Left: n == 1, Vacant: n > 0}},
			Commands: []sim.Command{{Player: sim.Server, Slot: 2, Kind: 7, Args: [4]int64{-n, 1 << 60}}},
		})
		if err != nil {
			log.Fatal(err)
		}
		line := fmt.Sprint(match.Plan().Hash(&match.State))
		for _, e := range events {
			line += fmt.Sprintf(" %d/%d/%d", e.ID.Tick, e.ID.Hash, e.ID.Ordinal)
		}
		lines = append(lines, line)
	}
	if err := json.NewEncoder(os.Stdout).Encode(lines); err != nil {
		log.Fatal(err)
	}
}
