// Command replays writes replays of internal/sumgame into a folder, for the
// TypeScript reader's tests, and sums.json: the state's sum before each tick.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

const ticks, players = 1000, 5

type take struct {
	game         sim.Game[sumgame.State, sumgame.Input]
	first        uint64
	bare, forged bool // without key frames; with another result
}

func main() {
	newer := sumgame.Game
	newer.Version = "2"
	folder, err := os.OpenRoot(os.Args[1])
	for name, t := range map[string]take{
		"whole":   {game: sumgame.Game},
		"bare":    {game: sumgame.Game, bare: true},
		"late":    {game: sumgame.Game, first: 450},
		"forged":  {game: sumgame.Game, forged: true},
		"altered": {game: sumgame.Altered(100)},
		"newer":   {game: newer},
	} {
		if err == nil {
			err = t.write(folder, name)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (t take) write(folder *os.Root, name string) error {
	setup := sim.Setup{Seed: 7, Players: players, Data: sumgame.Data(ticks, 5000)}
	m, err := t.game.Open(setup)
	if err != nil {
		return err
	}
	d, _ := t.game.Describe() // it opened
	var file bytes.Buffer
	w, err := replay.NewWriter(&file, replay.Header{
		Description: d, Module: [32]byte{0xAB}, TickRate: 50, FirstTick: t.first, Seed: setup.Seed, Players: players, Data: setup.Data,
	})
	if err != nil {
		return err
	}
	note := func(e error) { err = errors.Join(err, e) }
	in := &sim.Inputs{Held: make([]byte, players*d.InputSize), Presence: make([]sim.Presence, players)}
	random, end := rand.New(rand.NewPCG(1, 2)), replay.End{Ticks: ticks}
	sums := []string{strconv.FormatUint(sim.StateOf[sumgame.State](m).Sum, 10)}
	for ; in.Number < ticks; in.Number++ {
		stir(in, random)
		events, stepErr := m.Step(in)
		sums = append(sums, strconv.FormatUint(sim.StateOf[sumgame.State](m).Sum, 10))
		if in.Number >= t.first {
			note(w.Tick(in))
		}
		done := in.Number + 1
		hash, hashErr := m.Hash()
		state, stateErr := m.Encode(nil)
		note(errors.Join(stepErr, hashErr, stateErr))
		if done >= t.first && done%150 == 0 && !t.bare {
			note(w.KeyFrame(in.Number, state))
		}
		if done >= t.first && done%30 == 0 {
			note(w.Hash(in.Number, hash))
		}
		if n := len(events); n > 0 && events[n-1].Final {
			end.Hash, end.Result = hash, &replay.Result{Kind: events[n-1].Kind, Data: bytes.Clone(events[n-1].Data)}
		}
	}
	if t.forged {
		end.Result.Data[0]++
	}
	note(w.End(end))
	if name == "whole" {
		text, jsonErr := json.Marshal(sums)
		note(errors.Join(jsonErr, folder.WriteFile("sums.json", text, 0o600)))
	}
	return errors.Join(err, folder.WriteFile(name+".replay", file.Bytes(), 0o600))
}

// stir reaches every field of the coder, and the ends of each range.
func stir(in *sim.Inputs, r *rand.Rand) {
	for range r.IntN(4) {
		in.Held[r.IntN(len(in.Held))] += uint8(r.Uint32() >> r.IntN(32))
	}
	if r.IntN(10) == 0 {
		in.Presence[r.IntN(players)] = sim.Presence(r.IntN(16))
	}
	in.Commands = in.Commands[:0]
	for r.IntN(3) == 0 {
		in.Commands = append(in.Commands, sim.Command{
			Player: r.Int32N(players+1) - 1, Slot: uint8(r.Uint32()), Kind: []uint16{0, 1, 2, 7, math.MaxUint16}[r.IntN(5)],
			Args: [4]int64{int64(r.Uint64()) >> r.IntN(64), 0, 5, []int64{0, math.MinInt64, math.MaxInt64}[r.IntN(3)]},
		})
	}
}
