package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// recordFight saves a bot's fight. change may alter the header, and cheat the state.
func recordFight(t *testing.T, path string, change func(*replay.Header), cheat bool) string {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	d, err := fight.Game.Describe()
	check(err)
	h := replay.Header{Description: d, Match: "m\x1b[2J", TickRate: fight.TickRate, Seed: 1, Players: 1, Roster: []string{"ann"}}
	if change != nil {
		change(&h)
	}
	var file bytes.Buffer
	w, err := replay.NewWriter(&file, h)
	check(err)
	m, err := fight.Game.Open(sim.Setup{Seed: 1, Players: 1})
	check(err)
	arena, brain := sim.StateOf[fight.Arena](m), bot.New(1)
	for tick, over := uint64(0), false; !over; tick++ {
		held, command := brain.Play(arena, 0)
		in := &sim.Inputs{Number: tick, Held: []byte{held.Stick, held.Buttons}, Presence: []sim.Presence{0}}
		if command != fight.DoNothing {
			in.Commands = []sim.Command{{Kind: command}}
		}
		events, err := m.Step(in)
		check(errors.Join(err, w.Tick(in)))
		if cheat && tick == 30 {
			arena.Fighters[0].Health = 9999
		}
		hash, _ := m.Hash()
		if state, _ := m.Encode(nil); tick%30 == 0 {
			check(w.KeyFrame(tick, state))
		} else if tick%10 == 0 {
			check(w.Hash(tick, hash))
		}
		for _, e := range events {
			if e.Final {
				over = true
				check(w.End(replay.End{Hash: hash, Result: &replay.Result{Kind: e.Kind, Data: e.Data}, Established: "vote"}))
			}
		}
	}
	check(os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

func TestReplayCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	file, _ := os.ReadFile(recordFight(t, "good.replay", nil, false))
	recordFight(t, "cheat.replay", nil, true)
	recordFight(t, "old.replay", func(h *replay.Header) { h.Description.Identity.Kit = 0 }, false)
	recordFight(t, "lost.replay", func(h *replay.Header) { h.Module[0] = 1 }, false)
	recordFight(t, "kept.replay", func(h *replay.Header) { h.Module = sha256.Sum256([]byte("junk")) }, false)
	recordFight(t, "needy.replay", func(h *replay.Header) { h.Module, h.Description.Identity.Kit = sha256.Sum256([]byte("junk")), 0 }, false)
	recordFight(t, "swapped.replay", func(h *replay.Header) { h.Module[0] = 2 }, false)
	changed := bytes.Clone(file)
	changed[len(file)-20]++
	_ = os.Mkdir(shelf.Modules, 0o750)
	for name, data := range map[string][]byte{
		"cut.replay.part": file[:len(file)-1], "changed.replay": changed, "text": []byte("hello, world"), "empty": nil,
		"longer": append(bytes.Clone(file), 0), "m.result.json": nil,
		shelf.Module(sha256.Sum256([]byte("junk"))): []byte("junk"), shelf.Module([32]byte{2}): []byte("junk"),
	} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args           string
		status         int
		stdout, stderr string
	}{
		{"verify good.replay", 0, "good.replay: verified by the demo's game", ""},
		{"verify lost.replay", 0, "verified by the demo's game", ""},
		{"verify kept.replay m.result.json", 0, "verified by the demo's game", ""},
		{"verify needy.replay", 1, "", "its module"},
		{"verify longer", 1, "", "1 bytes follow its end"},
		{"verify swapped.replay", 1, "", "have another hash"},
		{"verify good.replay --sim text", 1, "", "--sim text"},
		{"verify old.replay", 1, "", "kit 0 (the one at hand is another build"},
		{"verify cheat.replay good.replay", 1, "good.replay: verified", "from 21 to 30; at tick 30:\n  Fighters[0].Health: 9999 vs "},
		{"verify cut.replay.part", 1, "", "cut short"},
		{"verify changed.replay", 1, "", "fails its checksum"},
		{"verify text", 1, "", "does not start as a replay"},
		{"verify empty", 1, "", "cut short"},
		{"verify absent", 1, "", "absent"},
		{"verify modules", 1, "", "takes replays"},
		{"verify .", 1, "good.replay: verified", "5 of 8 replays failed"},
		{"info good.replay", 0, `"m\x1b[2J"`, ""},
		{"info cut.replay.part", 0, "cut short", ""},
		{"info changed.replay", 1, "ann", "damaged"},
		{"diff good.replay lost.replay", 0, "no difference", ""},
		{"diff good.replay", 0, "no difference", ""},
		{"diff cheat.replay", 1, "Fighters[0].Health: 9999 vs ", "differs"},
		{"diff cheat.replay good.replay", 1, "good.replay vs the demo's game: no difference", "differ"},
		{"diff good.replay old.replay", 1, "the set-up differs\n  Simulation:", "differ"},
		{"diff", 1, "", "one replay or two"},
		{"export good.replay", 0, `"event":"Hit"`, ""},
		{"export old.replay", 0, `"held_Stick":`, "events are left out"},
		{"export changed.replay", 1, "", "damaged"},
	} {
		status, stdout, stderr := runCommand(t, strings.Fields("replay "+c.args)...)
		has := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if status != c.status || !has(stdout, c.stdout) || !has(stderr, c.stderr) || strings.Contains(stdout+stderr, "\x1b") {
			t.Errorf("%s: status %d\n%.600s\n%s", c.args, status, stdout, stderr)
		}
	}
}

func TestVerifyWatchesAFolderUntilItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		recordFight(t, filepath.Join(dir, "first.replay"), nil, false)
		if status, stdout, stderr := runCommand(t, "verify", dir, "--once"); status != 0 || !strings.Contains(stdout, `"status":"verified"`) {
			t.Errorf("status %d: %s%s", status, stdout, stderr)
		}
		ctx, stop := context.WithCancel(t.Context())
		var output strings.Builder
		status := make(chan int)
		go func() { status <- execute(ctx, newRootCommand(), []string{"verify", dir}, &output, &output) }()
		synctest.Wait()
		recordFight(t, filepath.Join(dir, "second.replay"), nil, true)
		time.Sleep(time.Minute)
		stop()
		var v replay.Verdict
		if <-status != 0 || json.Unmarshal([]byte(output.String()), &v) != nil || v.ID != "second" || v.Status != replay.Mismatch {
			t.Errorf("printed %s", &output)
		}
		recordFight(t, filepath.Join(dir, "third.replay"), func(h *replay.Header) { h.Description.Identity.Name = "chess" }, false)
		for want, args := range map[string][]string{
			`"third" has no verdict yet`: {dir, "--once"},
			"is not a folder":            {filepath.Join(dir, "first.replay")},
			"must be a scheme":           {"s3://bucket", "--endpoint", "nowhere"},
		} {
			if status, _, stderr := runCommand(t, append([]string{"verify"}, args...)...); status != 1 || !strings.Contains(stderr, want) {
				t.Errorf("%v: status %d, %s", args, status, stderr)
			}
		}
	})
}
