// Package size works out the largest encoding of a message from the bounds
// that its schema declares. It imports the generator's model and the packages
// whose overheads it counts.
package size

import (
	"cmp"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/seal"
	"github.com/evenstep/evenstep/wire"
)

// A Size is a number of bytes. It is a float so that nested counts cannot overflow.
type Size struct {
	Bytes float64
	// Unbounded says why Bytes is infinite, and is otherwise empty.
	Unbounded string
}

func unbounded(d protoreflect.Descriptor, why string) Size {
	return Size{math.Inf(1), string(d.FullName()) + " " + why}
}

func (s Size) plus(n float64) Size { return Size{s.Bytes + n, s.Unbounded} }

func (s Size) and(t Size) Size { return Size{s.Bytes + t.Bytes, cmp.Or(s.Unbounded, t.Unbounded)} }

// prefixed adds the length that protobuf writes first.
func (s Size) prefixed() Size { return s.plus(varint(s.Bytes)) }

func varint(x float64) float64 { return float64(protowire.SizeVarint(uint64(min(x, 1<<63)))) }

// Overhead returns the most that a record adds to a body of m that fills a datagram.
func Overhead(m *gen.Message) int {
	widest := frame.Message{Class: m.Class, Seat: math.MaxUint64, Body: make([]byte, lane.MaxPayload)}
	if m.Class == wire.Realtime || m.Class == wire.Soft {
		widest.Keyed, widest.Key, widest.Stamp = true, math.MaxUint64, math.MaxUint64
	}
	n := len(frame.AppendRecord(nil, &widest)) - len(widest.Body)
	if m.Sealed {
		n += seal.Overhead
	}
	return n
}

// Datagram returns the largest body of m that always fits one datagram.
func Datagram(m *gen.Message) int { return lane.MaxPayload - Overhead(m) }

// Worst returns the largest body of m, before compression. An enum is taken to
// hold one of its values.
func Worst(m *gen.Message) Size {
	return sizer{m.JSON, map[protoreflect.FullName]Size{}}.message(m.Desc)
}

type sizer struct {
	json  bool
	known map[protoreflect.FullName]Size
}

// What JSON takes at most.
const (
	jsonNumber = 26 // "-0.0000012345678901234567"; a 64-bit integer in quotes is shorter
	jsonEscape = 6  // \u0001
	jsonComma  = 2  // Go may put a space after it
)

func (z sizer) message(d protoreflect.MessageDescriptor) Size {
	if s, ok := z.known[d.FullName()]; ok {
		return s
	}
	if d.ExtensionRanges().Len() > 0 {
		return unbounded(d, "takes extensions")
	}
	z.known[d.FullName()] = unbounded(d, "contains itself")
	var total Size
	if z.json {
		total.Bytes = 2
	}
	largest := map[protoreflect.Name]float64{} // of each oneof so far
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		s := z.field(f)
		if o := f.ContainingOneof(); o != nil && s.Unbounded == "" {
			before := largest[o.Name()]
			largest[o.Name()] = max(before, s.Bytes)
			s.Bytes = largest[o.Name()] - before
		}
		total = total.and(s)
	}
	z.known[d.FullName()] = total
	return total
}

func (z sizer) field(f protoreflect.FieldDescriptor) Size {
	rules := gen.RulesOf(f)
	label := float64(protowire.SizeTag(f.Number()))
	if z.json {
		label = float64(len(f.JSONName())+len(`"":`)) + jsonComma
	}
	switch {
	case f.Cardinality() != protoreflect.Repeated:
		return z.value(f, f, rules).plus(label)
	case !rules.Count.HasMax():
		return unbounded(f, "has no max_count")
	case rules.Count.Max == 0:
		return Size{}
	}
	var each Size
	if f.IsMap() {
		each = z.entry(f, rules)
	} else {
		each = z.value(f, f, rules)
	}
	all := func(extra float64) Size { return Size{(each.Bytes + extra) * rules.Count.Max, each.Unbounded} }
	switch {
	case z.json:
		return all(jsonComma).plus(label + 2)
	case f.IsPacked():
		return all(0).prefixed().plus(label)
	}
	return all(label)
}

func (z sizer) entry(f protoreflect.FieldDescriptor, rules gen.Rules) Size {
	if f.MapKey().Kind() == protoreflect.StringKind && !rules.KeyLen.HasMax() {
		return unbounded(f, "has no max_key_len")
	}
	keyRules := gen.RulesOf(f.MapKey())
	keyRules.Len = rules.KeyLen
	both := z.value(f, f.MapKey(), keyRules).and(z.value(f, f.MapValue(), rules))
	if z.json {
		return both.plus(float64(len(`"":`)))
	}
	return both.plus(2).prefixed()
}

// value returns the size of one value of v, which is f or a part of its entries.
func (z sizer) value(f, v protoreflect.FieldDescriptor, rules gen.Rules) Size {
	length := min(rules.Len.Max, rules.Chars.Max*utf8.UTFMax)
	switch kind := v.Kind(); {
	case v.Message() != nil && z.json:
		return z.message(v.Message())
	case kind == protoreflect.GroupKind:
		return z.message(v.Message()).plus(float64(protowire.SizeTag(v.Number())))
	case kind == protoreflect.MessageKind:
		return z.message(v.Message()).prefixed()
	case kind != protoreflect.StringKind && kind != protoreflect.BytesKind:
		return Size{Bytes: z.scalar(v, rules.Value)}
	case math.IsInf(length, 1):
		return unbounded(f, "has no max_len")
	case !z.json:
		return Size{Bytes: length}.prefixed()
	case kind == protoreflect.BytesKind:
		return Size{Bytes: 2 + 4*math.Ceil(length/3)}
	}
	return Size{Bytes: 2 + jsonEscape*min(length, rules.Chars.Max)}
}

func (z sizer) scalar(f protoreflect.FieldDescriptor, r gen.Range) float64 {
	text := float64(jsonNumber)
	if f.Enum() != nil {
		r = gen.Range{}
		for i := range f.Enum().Values().Len() {
			v := f.Enum().Values().Get(i)
			r = gen.Range{Min: min(r.Min, float64(v.Number())), Max: max(r.Max, float64(v.Number()))}
			text = max(text, float64(len(v.Name())+2))
		}
	}
	if z.json {
		return text
	}
	zigzag := max(2*r.Max, -2*r.Min-1)
	switch f.Kind() {
	case protoreflect.BoolKind:
		return 1
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return 4
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return 8
	case protoreflect.Uint32Kind:
		return varint(min(r.Max, math.MaxUint32))
	case protoreflect.Uint64Kind:
		return varint(r.Max)
	case protoreflect.Sint32Kind:
		return varint(min(zigzag, math.MaxUint32))
	case protoreflect.Sint64Kind:
		return varint(zigzag)
	case protoreflect.Int32Kind:
		r.Max = min(r.Max, math.MaxInt32)
	}
	if r.Min < 0 {
		return varint(math.MaxUint64) // a negative number is sign-extended
	}
	return varint(min(r.Max, 1<<62))
}
