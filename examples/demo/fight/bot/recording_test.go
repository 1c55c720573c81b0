package bot_test

import (
	"errors"
	"io/fs"
	"os"
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
)

func lmp(records ...byte) []byte {
	return append([]byte{109, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0}, records...)
}

func TestRecordsBecomeSticksAndPresses(t *testing.T) {
	got, err := bot.ReadLMP(lmp(
		25, 0, 0, 1, // walk ahead and fire
		50, 0, 64, 1, // turn left and run, still firing
		0, 24, 0, 0x83, // strafe right, and pause
		0xe7, 0, 0, 2|4|1<<3, // back off, use, and choose a weapon
		0, 0, 0, 1,
		0x80,
	))
	want := [][]bot.Sample{{
		{Held: fight.Input{Stick: 1}, Commands: []uint16{fight.DoAttack}},
		{Held: fight.Input{Stick: 25, Buttons: fight.HoldRun}},
		{Held: fight.Input{Stick: 1}},
		{Held: fight.Input{Stick: 9}, Commands: []uint16{fight.DoDodge, fight.DoThrow}},
		{Commands: []uint16{fight.DoAttack}},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func TestBrokenRecordingsAreRefused(t *testing.T) {
	for _, data := range [][]byte{nil, append(make([]byte, 13), 0x80), lmp(), lmp(1, 2, 3, 4), lmp(1, 2, 0x80)} {
		if _, err := bot.ReadLMP(data); err == nil {
			t.Errorf("%v was accepted", data)
		}
	}
}

func TestRecordedPeopleKeepEveryTickAndPress(t *testing.T) {
	data, err := os.ReadFile("../../../../../shared/data/inputs/demo1_dm.lmp")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/data is absent")
	}
	players, err := bot.ReadLMP(data)
	if err != nil || len(players) != 4 {
		t.Fatal(len(players), err)
	}
	presses := 0
	for _, samples := range players {
		if len(samples) != 5204 {
			t.Fatal(len(samples), "ticks")
		}
		for _, s := range samples {
			presses += len(s.Commands)
		}
	}
	if presses != 262 {
		t.Fatal(presses, "presses")
	}
}

func FuzzReadLMP(f *testing.F) {
	f.Add(lmp(25, 0, 3, 1, 0x80))
	f.Fuzz(func(t *testing.T, data []byte) {
		players, _ := bot.ReadLMP(data)
		for _, samples := range players {
			for _, s := range samples {
				if s.Held.Stick > fight.Directions {
					t.Fatal(s)
				}
			}
		}
	})
}
