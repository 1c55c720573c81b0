package main

import (
	"math"
	"math/rand/v2"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

func fill(r *rand.Rand, m protoreflect.Message, depth int) {
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		switch {
		case r.IntN(3) == 0 || depth == 0 && f.Message() != nil:
		case f.IsMap():
			for entries := m.Mutable(f).Map(); r.IntN(3) > 0; {
				entries.Set(random(r, f.MapKey(), protoreflect.Value{}, 0).MapKey(), random(r, f.MapValue(), entries.NewValue(), depth))
			}
		case f.IsList():
			for list := m.Mutable(f).List(); r.IntN(3) > 0; {
				list.Append(random(r, f, list.NewElement(), depth))
			}
		default:
			m.Set(f, random(r, f, m.NewField(f), depth))
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// random returns a value for f, which for a message is blank, filled.
func random(r *rand.Rand, f protoreflect.FieldDescriptor, blank protoreflect.Value, depth int) protoreflect.Value {
	bits := pick(r, 0, 1, math.MaxUint64, 1<<63, 1<<31, 1<<31-1, r.Uint64(), r.Uint64()>>r.IntN(64))
	number := pick(r, 0, math.Copysign(0, -1), math.NaN(), math.Inf(1), r.NormFloat64(), math.Float64frombits(r.Uint64()))
	text := strings.Repeat(pick(r, "a", "b\x00", "é", "客满", "😀", "\uFEFF"), pick(r, 0, 1, 2, r.IntN(200)))
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		fill(r, blank.Message(), depth-1)
		return blank
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(bits))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(bits&1 == 1)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOf(int32(bits))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(bits))
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return protoreflect.ValueOf(int64(bits))
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(float32(number))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(number)
	case protoreflect.StringKind:
		return protoreflect.ValueOf(text)
	case protoreflect.BytesKind:
		return protoreflect.ValueOf([]byte(text + pick(r, "", "\xff")))
	default:
		return protoreflect.ValueOf(bits)
	}
}
