// The race detector has nothing to find here, and slows the coder many times.
//go:build !race

package replay_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func TestRecordedPeopleTakeLittleRoom(t *testing.T) {
	const folder, players, ticks = "../../shared/data/inputs", 10, 3600
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/data is absent")
	}
	for _, path := range must(filepath.Glob(folder + "/*.lmp")) {
		data := must(os.ReadFile(path))
		people := must(bot.ReadLMP(data))
		for _, raw := range []bool{false, true} { // raw is harder: a mouse's turns, as they were recorded
			var file bytes.Buffer
			w, dice := must(replay.NewWriter(&file, replay.Header{Description: must(fight.Game.Describe()), Players: players})), sim.NewRand(1)
			for tick := range ticks {
				in := sim.Inputs{Number: uint64(tick), Presence: make([]sim.Presence, players)}
				for p := range players {
					who := p % len(people)
					at := (tick + p*613) % len(people[who])
					s := people[who][at]
					if raw {
						s.Held.Buttons = data[13+4*(at*len(people)+who)+2]
					}
					in.Held = append(in.Held, s.Held.Stick, s.Held.Buttons)
					for _, kind := range s.Commands {
						in.Commands = append(in.Commands, sim.Command{Player: int32(p), Kind: kind, Slot: uint8(dice.Uint64())})
					}
				}
				if check(t, w.Tick(&in)); tick%90 == 89 {
					check(t, w.Flush())
				}
			}
			check(t, w.End(replay.End{}))
			each := float64(must(replay.Parse(file.Bytes())).InputBytes) / players / ticks
			if t.Logf("%s, raw %v: %.3f bytes per player and tick, %d in the file", filepath.Base(path), raw, each, file.Len()); each > 0.8 {
				t.Fail()
			}
		}
	}
}
