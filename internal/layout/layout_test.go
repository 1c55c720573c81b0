package layout

import (
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

type part struct {
	Name  string
	Alive bool
	At    fixed.Vec2
	Turn  fixed.Angle
	Path  []int16
}

type state struct {
	Seed  uint64
	Gold  sim.Masked[int16]
	Empty struct{}
	Keys  [2]int8
	Lead  part
	Parts []part
}

var plan, _ = sim.NewPlan[state]()

func TestDiffAgreesWithThePlan(t *testing.T) {
	l := plan.Layout()
	states := rapid.Custom(func(t *rapid.T) (s state) {
		s.Seed, s.Keys, s.Parts = rapid.Uint64().Draw(t, "seed"), rapid.Make[[2]int8]().Draw(t, "keys"), rapid.Make[[]part]().Draw(t, "parts")
		for _, gold := range rapid.SliceOfN(rapid.Int16Range(-1, 1), 0, 2).Draw(t, "gold") {
			s.Gold.Set(gold)
		}
		return s
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := states.Draw(t, "a"), states.Draw(t, "b")
		got, err := DiffStates(&l, plan.Encode(nil, &a), plan.Encode(nil, &b))
		if want := plan.Diff(&a, &b); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v\nwant %v", got, err, want)
		}
	})
}

func TestColumnsAreFlatAndExact(t *testing.T) {
	l, s := plan.Layout(), state{Seed: 1<<64 - 1, Keys: [2]int8{-1, 2}, Lead: part{Name: "a\"", At: fixed.Vec2{X: -fixed.Half}, Turn: fixed.Turn / 4}}
	s.Gold.Set(-7)
	v, err := ReadState(&l, plan.Encode(nil, &s))
	want := `,"s_Seed":"18446744073709551615","s_Gold":-7,"s_Keys":[-1,2],"s_Lead_Name":"a\"","s_Lead_Alive":false,` +
		`"s_Lead_At_X":"-0.5","s_Lead_At_Y":"0","s_Lead_Turn":"90","s_Lead_Path":[],"s_Parts":[]`
	if got := AppendColumns(nil, "s", v); err != nil || string(got) != want {
		t.Errorf("%s, %v", got, err)
	}
}

func TestAnEndlessLayoutIsRefused(t *testing.T) {
	row := sim.Layout{Kind: "array", Len: 1 << 30, Elem: &sim.Layout{Kind: "struct"}}
	if _, err := Read(&sim.Layout{Kind: "array", Len: 1 << 30, Elem: &row}, nil); err == nil {
		t.Error("accepted")
	}
}

func FuzzRead(f *testing.F) {
	l, good := plan.Layout(), plan.Encode(nil, &state{Parts: []part{{Name: "x", Path: []int16{1}}}})
	f.Add(good)
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := ReadState(&l, data)
		if err != nil {
			if plan.Decode(new(state), data) == nil {
				t.Fatalf("the plan reads what this refuses: %v", err)
			}
			return
		}
		if found, err := DiffStates(&l, data, good); err != nil || (found == nil) != slices.Equal(data, good) || !json.Valid(AppendJSON(nil, v)) {
			t.Fatal(found, err)
		}
	})
}
