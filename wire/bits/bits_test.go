package bits

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A field is one call of a Writer or Reader, as the golden vectors spell it.
type field struct {
	Op      string
	Size    int // the width or limit
	Axis    [3]float64
	Value   string
	Rounded float64 // what a coordinate reads back as
}

func (f field) axis() Axis { return Axis{f.Axis[0], f.Axis[1], f.Axis[2]} }

func (f field) write(w *Writer) {
	unsigned, _ := strconv.ParseUint(f.Value, 10, 64)
	signed, _ := strconv.ParseInt(f.Value, 10, 64)
	switch f.Op {
	case "bool":
		w.Bool(f.Value == "true")
	case "uint":
		w.Uint(unsigned, f.Size)
	case "int":
		w.Int(signed, f.Size)
	case "uvarint":
		w.Uvarint(unsigned)
	case "varint":
		w.Varint(signed)
	case "mask":
		flags := make([]bool, f.Size)
		for i := range flags {
			flags[i] = Mask(unsigned).Has(i)
		}
		w.Mask(flags...)
	case "count":
		w.Count(int(signed), f.Size)
	case "bytes":
		w.Bytes(unhex(f.Value), f.Size)
	case "text":
		w.Text(f.Value, f.Size)
	case "coord":
		v, _ := strconv.ParseFloat(f.Value, 64)
		w.Coord(v, f.axis())
	}
}

func (f field) read(r *Reader) string {
	switch f.Op {
	case "bool":
		return fmt.Sprint(r.Bool())
	case "uint":
		return fmt.Sprint(r.Uint(f.Size))
	case "int":
		return fmt.Sprint(r.Int(f.Size))
	case "uvarint":
		return fmt.Sprint(r.Uvarint())
	case "varint":
		return fmt.Sprint(r.Varint())
	case "mask":
		return fmt.Sprint(r.Mask(f.Size))
	case "count":
		return fmt.Sprint(r.Count(f.Size))
	case "bytes":
		return hex.EncodeToString(r.Bytes(f.Size))
	case "text":
		return r.Text(f.Size)
	}
	return fmt.Sprint(r.Coord(f.axis()))
}

func unhex(s string) []byte {
	b, _ := hex.DecodeString(s)
	return b
}

func write(fields []field) ([]byte, error) {
	var w Writer
	for _, f := range fields {
		f.write(&w)
	}
	return w.Finish()
}

func readsBack(body []byte, fields []field) error {
	r := NewReader(body)
	for _, f := range fields {
		want := f.Value
		if f.Op == "coord" {
			want = fmt.Sprint(f.Rounded)
		}
		if got := f.read(r); got != want {
			return fmt.Errorf("%+v read as %q (%w)", f, got, r.Err())
		}
	}
	return r.Finish()
}

func TestGoldenVectors(t *testing.T) {
	var vectors struct {
		Bodies, Unwritable, Unreadable []struct {
			Name, Hex, Error string
			Fields           []field
		}
	}
	data, err := os.ReadFile("testdata/vectors.json")
	if err == nil {
		err = json.Unmarshal(data, &vectors)
	}
	if err != nil || len(vectors.Bodies)*len(vectors.Unwritable)*len(vectors.Unreadable) == 0 {
		t.Fatal("vectors are missing:", err)
	}
	for _, v := range vectors.Bodies {
		if got, err := write(v.Fields); err != nil || hex.EncodeToString(got) != v.Hex {
			t.Errorf("%s: wrote %x, %v; want %s", v.Name, got, err, v.Hex)
		}
		if err := readsBack(unhex(v.Hex), v.Fields); err != nil {
			t.Errorf("%s: %v", v.Name, err)
		}
	}
	for _, v := range vectors.Unwritable {
		if _, err := write(v.Fields); !strings.HasSuffix(fmt.Sprint(err), v.Error) {
			t.Errorf("writing %+v: got %v, want %s", v.Fields, err, v.Error)
		}
	}
	for _, v := range vectors.Unreadable {
		r := NewReader(unhex(v.Hex))
		for _, f := range v.Fields {
			f.read(r)
		}
		if err := r.Finish(); !strings.HasSuffix(fmt.Sprint(err), v.Error) {
			t.Errorf("reading %+v from %s: got %v, want %s", v.Fields, v.Hex, err, v.Error)
		}
	}
}

var ops = []string{"bool", "uint", "int", "uvarint", "varint", "mask", "count", "bytes", "text", "coord"}

func drawAxis(t *rapid.T) Axis {
	step := rapid.Float64Range(1e-4, 100).Draw(t, "step")
	low := rapid.Float64Range(-1e6, 1e6).Draw(t, "min")
	return Axis{low, low + step*rapid.Float64Range(1, 4e9).Draw(t, "steps"), step}
}

func drawField(t *rapid.T) field {
	f := field{Op: rapid.SampledFrom(ops).Draw(t, "op"), Size: rapid.IntRange(1, 64).Draw(t, "size")}
	var v any
	switch f.Op {
	case "bool":
		v = rapid.Bool().Draw(t, "v")
	case "mask":
		f.Size /= 2
		fallthrough
	case "uint", "uvarint":
		v = rapid.Uint64Max(math.MaxUint64>>(64-f.Size)).Draw(t, "v")
	case "int", "varint":
		v = rapid.Int64Range(math.MinInt64>>(64-f.Size), math.MaxInt64>>(64-f.Size)).Draw(t, "v")
	case "count":
		v = rapid.IntRange(0, f.Size).Draw(t, "v")
	case "bytes":
		v = hex.EncodeToString(rapid.SliceOfN(rapid.Byte(), 0, f.Size).Draw(t, "v"))
	case "text":
		v = rapid.StringN(0, -1, f.Size).Draw(t, "v")
	case "coord":
		a, x := drawAxis(t), rapid.Float64().Draw(t, "v")
		v, f.Axis, f.Rounded = x, [3]float64{a.Min, a.Max, a.Step}, a.Round(x)
	}
	f.Value = fmt.Sprint(v)
	return f
}

func TestAnyFieldsComeBackAndNoShorterBodyPasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fields := rapid.SliceOf(rapid.Custom(drawField)).Draw(t, "fields")
		body, err := write(fields)
		if err == nil {
			err = readsBack(body, fields)
		}
		if err != nil {
			t.Fatal(err)
		}
		for n := range body {
			r := NewReader(body[:n])
			for _, f := range fields {
				f.read(r)
			}
			if r.Err() == nil {
				t.Fatalf("%d of %d bytes passed", n, len(body))
			}
		}
	})
}

func TestVarintsAreThoseOfProtobuf(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u, i := rapid.Uint64().Draw(t, "u"), rapid.Int64().Draw(t, "i")
		var w Writer
		w.Uvarint(u)
		w.Varint(i)
		if got, _ := w.Finish(); !bytes.Equal(got, binary.AppendVarint(binary.AppendUvarint(nil, u), i)) {
			t.Fatalf("got %x", got)
		}
	})
}

func TestRoundingMovesAtMostHalfAStepAndOnlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := drawAxis(t)
		v := rapid.Float64Range(a.Min, a.Max).Draw(t, "v")
		got := a.Round(v)
		if !(got >= a.Min && got <= a.Max && math.Abs(got-v) <= a.Step*0.5001) || a.Round(got) != got {
			t.Fatalf("%v became %v, then %v", v, got, a.Round(got))
		}
	})
}

func TestWhatJSONCannotSayFailsToo(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, f := range []field{
		{Op: "text", Size: 9, Value: "\xFF"},
		{Op: "coord", Axis: [3]float64{nan, 1, 1}},
		{Op: "coord", Axis: [3]float64{0, nan, 1}},
		{Op: "coord", Axis: [3]float64{0, 1, nan}},
		{Op: "coord", Axis: [3]float64{-inf, 1, 1}},
		{Op: "coord", Axis: [3]float64{0, inf, 1}},
		{Op: "coord", Axis: [3]float64{0, 1, inf}},
	} {
		if _, err := write([]field{f}); err == nil || !math.IsNaN(f.axis().Round(0)) {
			t.Errorf("%+v passed", f)
		}
	}
}

func TestTheFirstFailureSticks(t *testing.T) {
	w := NewWriter([]byte("head"))
	w.Uint(1, 11)
	w.Uint(9, 2)
	w.Text("later", 1)
	if got, err := w.Finish(); string(got) != "head" || fmt.Sprint(err) != "bits: at bit 11: "+tooWide {
		t.Errorf("got %q, %v", got, err)
	}

	r := NewReader(bytes.Repeat([]byte{1}, 40))
	r.Count(0)
	for _, op := range ops {
		if got := (field{Op: op, Size: 8, Axis: [3]float64{5, 9, 1}}).read(r); got != "0" && got != "false" && got != "" {
			t.Errorf("%s gave %q after a failure", op, got)
		}
	}
	if err := r.Finish(); fmt.Sprint(err) != "bits: at bit 8: "+overLimit {
		t.Errorf("got %v", err)
	}
}

func TestNothingAllocates(t *testing.T) {
	buf, axis := bytes.Repeat([]byte{0xFF}, 64), Axis{-1, 1, 0.01}
	allocs := testing.AllocsPerRun(100, func() {
		w := NewWriter(buf[:1])
		written := w.Mask(true, false, true)
		w.Varint(-300)
		w.Coord(0.5, axis)
		w.Text("sword", 8)
		body, _ := w.Finish()
		r := NewReader(body[1:])
		if r.Mask(3) != written || r.Varint() != -300 || r.Coord(axis) != 0.5 || string(r.Bytes(8)) != "sword" || r.Finish() != nil {
			t.Fatal("the fields did not come back")
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// FuzzReader reads any body by any plan, two bytes a field. What a Reader
// accepts, a Writer must write again bit for bit.
func FuzzReader(f *testing.F) {
	f.Add([]byte{0, 0, 8, 9}, []byte{0x03, 0, 'a'})
	f.Add([]byte{4, 0, 2, 13, 5, 3, 9, 100}, []byte{0xAC, 0x02, 0xFF, 0xFF, 0x21})
	f.Fuzz(func(t *testing.T, plan, body []byte) {
		r := NewReader(body)
		var fields []field
		for ; len(plan) >= 2; plan = plan[2:] {
			size := int(int8(plan[1]))
			f := field{Op: ops[int(plan[0])%len(ops)], Size: size, Axis: [3]float64{-1.7, float64(size), 0.7}}
			f.Value = f.read(r)
			fields = append(fields, f)
		}
		if r.Finish() != nil {
			return
		}
		if got, err := write(fields); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("%x read as %+v, which writes %x, %v", body, fields, got, err)
		}
	})
}
