package describe

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/sim"
)

type state struct {
	HP    sim.Masked[int16]
	Names []string
	Grid  [3][2]bool
	Marks sim.Map[uint8, struct{}]
}

func sample(t testing.TB) *sim.Description {
	d, err := sim.Game[state, [2]int8]{
		Name: "g", Version: "1", Step: func(*state, *sim.Tick[[2]int8]) {},
		Assets: new(int32), Events: []any{struct{}{}, int64(0)}, Exclusive: [][]uint16{{1, 2}, {300}},
	}.Describe()
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestADescriptionComesBackWhole(t *testing.T) {
	want := sample(t)
	data := Append(nil, want)
	if got, err := Parse(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	for n := range data {
		if _, err := Parse(data[:n]); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("the first %d bytes: %v", n, err)
		}
	}
}

func TestTheFormatIsPinned(t *testing.T) {
	flag := sim.Layout{Kind: "bool"}
	got := hex.EncodeToString(Append(nil, &sim.Description{
		Identity: sim.Identity{Name: "g", Version: "v", Kit: 1, Layout: 2, Assets: 3}, InputSize: 2, Exclusive: [][]uint16{{7}},
		State: sim.Layout{Kind: "struct", Type: "T", Fields: []sim.Field{{Name: "A", Layout: sim.Layout{Kind: "slice", Elem: &flag}}}},
		Input: sim.Layout{Kind: "array", Len: 2, Elem: &flag}, Events: []sim.Layout{{Kind: "string"}},
	}))
	want := "01 0100000067 0100000076 01000000 0200000000000000 0300000000000000 02000000 01000000 01000000 0700" +
		"0c 0100000054 01000000 0100000041 0b 00000000 00 00000000  0a 00000000 02000000 00 00000000  01000000 09 00000000"
	if got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("got %s", got)
	}
}

func TestALayoutThatIsUnsafeToWalkIsRefused(t *testing.T) {
	empty, number := sim.Layout{Kind: "struct"}, sim.Layout{Kind: "int64"}
	array := func(n int, elem sim.Layout) sim.Layout { return sim.Layout{Kind: "array", Len: n, Elem: &elem} }
	for want, spoil := range map[string]func(*sim.Description){
		"unknown kind":    func(d *sim.Description) { d.State.Kind = "float32" },
		"larger than":     func(d *sim.Description) { d.State = array(1<<30, array(1<<20, number)) },
		"long array":      func(d *sim.Description) { d.State = array(100, array(100, empty)) },
		"slice of values": func(d *sim.Description) { d.State = sim.Layout{Kind: "slice", Elem: &empty} },
		"masked":          func(d *sim.Description) { d.State = sim.Layout{Kind: "masked", Elem: &number} },
		"wrong size":      func(d *sim.Description) { d.InputSize++ },
		"two exclusive":   func(d *sim.Description) { d.Exclusive = [][]uint16{{1}, {1}} },
		"too deeply": func(d *sim.Description) {
			for range maxDepth {
				d.State = array(1, d.State)
			}
		},
	} {
		d := sample(t)
		spoil(d)
		if _, err := Parse(Append(nil, d)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	if _, err := Parse([]byte{2}); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a later version: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Append(nil, sample(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := Parse(data); err == nil && (!bytes.Equal(Append(nil, d), data) || d.State.String() == "") {
			t.Errorf("%+v does not encode as it was read", d)
		}
	})
}
