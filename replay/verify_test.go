package replay_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func lateJoiner(h *replay.Header) { h.FirstTick = 25 }

func TestVerifyNamesWhatIsUntrueAndGivesTheTrueResult(t *testing.T) {
	truth := take{}.replay(t).End.Result
	for name, c := range map[string]struct {
		take
		reason string
	}{
		"honest":           {take{}, ""},
		"relayed too long": {take{extra: 15}, ""},
		"joined late":      {take{header: lateJoiner}, ""},
		"left undecided":   {take{extra: 5, end: func(e *replay.End) { *e = replay.End{} }}, ""},
		"altered memory":   {take{tamper: hurtAt(23)}, "at a tick from 20 to 29; at tick 39:\n  Fighters[2].HP: 40 vs 55"},
		"every hash":       {take{tamper: hurtAt(23), hashEvery: 1}, "first differs at tick 23; at tick 39:"},
		"only key frames":  {take{tamper: hurtAt(43), hashEvery: 999}, "from 40 to 79; at tick 79:"},
		"only the end":     {take{tamper: hurtAt(85), hashEvery: 999}, "from 80 to 99; no key frame"},
		"forged winner":    {take{end: func(e *replay.End) { e.Result.Data[0] = 2 }}, `Result: Victory{"Winner":2,`},
		"forged kind":      {take{end: func(e *replay.End) { e.Result.Kind = 9 }}, "Result: unreadable (kind 9"},
		"forged last tick": {take{extra: 5, end: func(e *replay.End) { e.Ticks, e.Hash = 103, 0 }}, "Last tick: 102 vs 99"},
	} {
		v := must(replay.Verify(t.Context(), c.replay(t), duel))
		if (v.Status == replay.Verified) != (c.reason == "") || (v.Status == replay.Mismatch) != (c.reason != "") || !strings.Contains(v.Reason, c.reason) {
			t.Errorf("%s: %s: %s", name, v.Status, v.Reason)
		}
		if v.Result == nil || !bytes.Equal(v.Result.Data, truth.Data) || v.ResultTick != 99 {
			t.Errorf("%s: the result is %s at tick %d", name, v.ResultText, v.ResultTick)
		}
	}
}

func TestAResultClaimedBeforeTheEndIsRefused(t *testing.T) {
	v := must(replay.Verify(t.Context(), take{end: func(e *replay.End) { e.Ticks, e.Hash = 50, 0 }}.replay(t), duel))
	if v.Status != replay.Mismatch || !strings.HasSuffix(v.Reason, "Last tick: 49 vs 99") || v.Result == nil {
		t.Errorf("with the true end in the ticks after it: %+v", v)
	}
	var file bytes.Buffer
	w := must(replay.NewWriter(&file, header("m")))
	check(t, errors.Join(w.Tick(inputsOf(0)), w.Tick(inputsOf(1)), w.End(replay.End{Ticks: 1, Result: v.Result})))
	if v = must(replay.Verify(t.Context(), must(replay.Parse(file.Bytes())), duel)); v.Status != replay.Mismatch || !strings.HasSuffix(v.Reason, "vs none") || v.Result != nil {
		t.Errorf("with no end: %+v", v)
	}
}

func TestVerifyTellsTroubleFromCheating(t *testing.T) {
	file := take{}.bytes(t)
	cut, _ := replay.Parse(file[:len(file)-1])
	if v := must(replay.Verify(t.Context(), cut, duel)); v.Status != replay.CutShort || v.Hashes != 10 || v.KeyFrames != 2 {
		t.Errorf("cut short: %+v", v)
	}
	r, newer, broken := must(replay.Parse(file)), duel, duel
	newer.Version = "2"
	if _, err := replay.Verify(t.Context(), r, newer); !errors.Is(err, replay.ErrOtherSimulation) {
		t.Errorf("another version: %v", err)
	}
	broken.Step = func(*Arena, *sim.Tick[Stick]) { panic("boom") }
	if v := must(replay.Verify(t.Context(), r, broken)); v.Status != replay.Failed || !strings.Contains(v.Reason, "boom") {
		t.Errorf("a panic: %+v", v)
	}
	relabelled := take{header: func(h *replay.Header) { h.Description.Events[1].Fields[0].Name = "Loser" }}.replay(t)
	if v := must(replay.Verify(t.Context(), relabelled, duel)); v.Status != replay.Damaged {
		t.Errorf("a forged description: %+v", v)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := replay.Verify(ctx, r, duel); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestDiffNamesTheFirstDifference(t *testing.T) {
	at := func(tick uint64, change func(*sim.Inputs)) func(*sim.Inputs) {
		return func(in *sim.Inputs) {
			if in.Number == tick {
				change(in)
			}
		}
	}
	nudge := func(in *sim.Inputs) { in.Held[2] = 5 }
	server := take{}.replay(t)
	for want, client := range map[string]take{
		"the state first differs at a tick from 20 to 29; at tick 39:\n  Fighters[2].HP: 40 vs 55": {tamper: hurtAt(23)},
		"the state first differs at a tick from 30 to 59; no key frame":                            {tamper: hurtAt(33), hashEvery: 15, frameEvery: 999},
		"the inputs first differ at tick 17\n  Players[1].Held.X: 5 vs -1":                         {inputs: at(17, nudge)},
		"the state first differs at a tick from 0 to 9":                                            {inputs: at(17, nudge), tamper: hurtAt(3)},
		"the inputs first differ at tick 4\n  Commands[0]: none vs {Player:0 Slot:4":               {inputs: at(4, func(in *sim.Inputs) { in.Commands = nil })},
		"the set-up differs\n  Seed: 7 vs 9223372036854775809\n  Data[0]: 9 vs 10":                 {header: func(h *replay.Header) { h.Seed, h.Data = 7, []byte{9} }},
		"the result differs\n  Result: none vs Victory{":                                           {end: func(e *replay.End) { e.Result = nil }},
		"they agree as far as they can be compared, but cover different ticks\n  First tick: 25":   {header: lateJoiner},
	} {
		if d := must(replay.Diff(client.replay(t), server)); d == nil || !strings.HasPrefix(d.String(), want) {
			t.Errorf("got %v\nwant %s", d, want)
		}
	}
	same := take{hashEvery: 7, frameEvery: 10, extra: 9, header: func(h *replay.Header) { h.RecordedBy = "ann" }}
	if d := must(replay.Diff(same.replay(t), server)); d != nil {
		t.Error(d)
	}
}

func TestSeekReachesAnyTickWithLittleSimulation(t *testing.T) {
	for _, c := range []struct{ first, frameEvery, most uint64 }{{0, 50, 50}, {0, 9999, 120}, {130, 9999, 120}} {
		r := take{hashEvery: 1, frameEvery: c.frameEvery, header: func(h *replay.Header) { h.Data, h.FirstTick = []byte{96}, c.first }}.replay(t)
		var steps uint64
		counted := duel
		counted.Step = func(a *Arena, t *sim.Tick[Stick]) {
			steps++
			duel.Step(a, t)
		}
		p := must(replay.NewPlayback(r, counted))
		check(t, p.Seek(5000))
		if _, err := p.Step(); err != io.EOF || p.Tick() != 960 || c.frameEvery == 50 && steps > c.most {
			t.Fatalf("at the end: tick %d after %d steps, %v", p.Tick(), steps, err)
		}
		dice := sim.NewRand(c.frameEvery)
		for i := range 200 {
			tick := sim.Between(&dice, c.first, 959)
			if i%50 == 0 {
				tick = c.first
			}
			steps = 0
			check(t, p.Seek(tick))
			must(p.Step())
			if must(p.Machine().Hash()) != r.Hashes[tick-c.first].Hash || steps > c.most+1 {
				t.Fatalf("%+v: tick %d is wrong, or took %d steps", c, tick, steps)
			}
		}
		p.Close()
	}
}

func TestExportKeepsItsSchema(t *testing.T) {
	r := take{header: func(h *replay.Header) { h.Data = []byte{1} }}.replay(t)
	var full, plain bytes.Buffer
	check(t, errors.Join(replay.Export(t.Context(), &full, r, duel), replay.Export(t.Context(), &plain, r, nil)))
	if want := string(golden.File(t, "export.jsonl", full.Bytes)); full.String() != want {
		t.Errorf("got\n%s", &full)
	}
	var withoutEvents string
	for line := range strings.Lines(full.String()) {
		var row struct{ Type string }
		if check(t, json.Unmarshal([]byte(line), &row)); row.Type != "event" {
			withoutEvents += line
		}
	}
	if plain.String() != withoutEvents {
		t.Errorf("without the simulation:\n%s", &plain)
	}
}

func TestEventsAfterTheEndAreNotChecked(t *testing.T) {
	store := must(replay.OpenFolder(t.TempDir(), replay.FolderConfig{}))
	check(t, replay.Save(t.Context(), store, "m", take{extra: 20, end: func(e *replay.End) { *e = replay.End{Abort: "abandoned"} }}.bytes(t)))
	w := replay.Worker{
		Store: store, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return duel, nil },
		Check: func(m replay.Moment) error {
			if m.Event.ID.Tick >= 100 {
				return errors.New("impossible")
			}
			return nil
		},
	}
	check(t, w.Once(t.Context()))
	if v := must(replay.LoadVerdict(t.Context(), store, "m")); v.Status != replay.Verified || v.Ticks != 120 || v.ResultTick != 99 {
		t.Errorf("%+v", v)
	}
}
