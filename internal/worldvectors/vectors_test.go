package worldvectors

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
)

var (
	update = flag.Bool("update", false, "write the vectors afresh")
	file   = flag.String("file", "../../testdata/world-vectors.json", "where the vectors are")
	scale  = flag.Int("scale", 1, "with -update, how many times as many cases to write")
)

type vectors struct {
	Maps     []mapCase    `json:"maps"`
	BadMaps  []blob       `json:"badMaps"`
	Inputs   []inputCase  `json:"inputs"`
	Updates  []updateCase `json:"updates"`
	Sessions []session    `json:"sessions"`
}

// A blob is bytes, written in hex.
type blob []byte

func (b blob) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

func (b *blob) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func generate() *vectors {
	random := rand.New(rand.NewPCG(1, 2))
	v := &vectors{Maps: newMapCases(random), BadMaps: badMaps, Inputs: newInputCases(random)}
	for i := range len(plots) * *scale {
		v.Sessions = append(v.Sessions, newSession(random, plots[i%len(plots)]))
	}
	v.Updates = newUpdateCases(random, v.Sessions)
	return v
}

// answer works out every expected value from the given ones.
func (v *vectors) answer() {
	for i := range v.Maps {
		v.Maps[i].answer()
	}
	for i := range v.Inputs {
		v.Inputs[i].answer()
	}
	for i := range v.Updates {
		v.Updates[i].answer()
	}
	for i := range v.Sessions {
		v.Sessions[i].answer()
	}
}

func load(t *testing.T) *vectors {
	t.Helper()
	v := new(vectors)
	if err := json.Unmarshal(must(os.ReadFile(*file)), v); err != nil {
		t.Fatal(err)
	}
	return v
}

func (v *vectors) text() []byte {
	return append(bytes.ReplaceAll(must(json.Marshal(v)), []byte("},{"), []byte("},\n{")), '\n')
}

// alike allows for the last digit, in which processors that fuse multiplications may differ.
func alike(a, b []byte) bool {
	words := func(line []byte) [][]byte {
		return bytes.FieldsFunc(line, func(r rune) bool { return bytes.ContainsRune([]byte("[]{}:,"), r) })
	}
	return bytes.Equal(a, b) || slices.EqualFunc(words(a), words(b), func(a, b []byte) bool {
		x, errX := strconv.ParseFloat(string(a), 64)
		y, errY := strconv.ParseFloat(string(b), 64)
		return bytes.Equal(a, b) || errX == nil && errY == nil && math.Abs(x-y) <= 2e-5
	})
}

func TestMain(m *testing.M) {
	if flag.Parse(); *update {
		v := generate()
		v.answer()
		if err := os.WriteFile(*file, v.text(), 0o600); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// The recorded updates are replayed, so only a change to the client or to a
// layout calls for new vectors, and then for the same change in each SDK.
func TestGoGivesTheRecordedAnswers(t *testing.T) {
	v := load(t)
	want := bytes.Split(v.text(), []byte("\n"))
	v.answer()
	for i, got := range bytes.Split(v.text(), []byte("\n")) {
		if !alike(got, want[i]) {
			t.Fatalf("line %d: if this is meant, run with -update and change the SDKs too\n got %.2000s\nwant %.2000s", i+1, got, want[i])
		}
	}
}
