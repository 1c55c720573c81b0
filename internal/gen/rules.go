package gen

import (
	"math"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// A Range is inclusive. An end that is not set is infinite.
type Range struct{ Min, Max float64 }

// HasMin reports whether the lower end is set.
func (r Range) HasMin() bool { return !math.IsInf(r.Min, -1) }

// HasMax reports whether the upper end is set.
func (r Range) HasMax() bool { return !math.IsInf(r.Max, 1) }

func (r Range) isSet() bool { return r.HasMin() || r.HasMax() }

// Rules is what a field's options demand. On a list or a map, Value, Len and
// Chars apply to each value.
type Rules struct {
	Value     Range // min, max
	Len       Range // bytes of a string or of bytes
	Chars     Range // code points of a string, each at most 4 bytes
	Count     Range // entries of a list or a map
	KeyLen    Range // bytes of a map's string key
	NonFinite bool
}

// RulesOf returns the rules of a field of a compiled schema.
func RulesOf(field protoreflect.FieldDescriptor) Rules {
	options := ourOptions(field)
	end := func(name protoreflect.Name, sign int) float64 {
		o, ok := options[name]
		if !ok {
			return math.Inf(sign)
		}
		if n, whole := o.Interface().(uint32); whole {
			return float64(n)
		}
		return o.Float()
	}
	span := func(suffix protoreflect.Name) Range { return Range{end("min"+suffix, -1), end("max"+suffix, 1)} }
	o, ok := options["non_finite"]
	return Rules{span(""), span("_len"), span("_chars"), span("_count"), span("_key_len"), ok && o.Bool()}
}

// valueOf returns the field that describes one value of a field.
func valueOf(field protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	if field.IsMap() {
		return field.MapValue()
	}
	return field
}

func isFloat(kind protoreflect.Kind) bool {
	return kind == protoreflect.FloatKind || kind == protoreflect.DoubleKind
}

// maxExact is the largest integer up to which a double, and so an option, holds all.
const maxExact = 1<<53 - 1

// boundsOf returns the values that min and max may have on a field of the kind.
func boundsOf(kind protoreflect.Kind) (r Range, numeric bool) {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return Range{math.MinInt32, math.MaxInt32}, true
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return Range{0, math.MaxUint32}, true
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return Range{-maxExact, maxExact}, true
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return Range{0, maxExact}, true
	case protoreflect.FloatKind:
		return Range{-math.MaxFloat32, math.MaxFloat32}, true
	case protoreflect.DoubleKind:
		return Range{-math.MaxFloat64, math.MaxFloat64}, true
	}
	return Range{}, false
}

// checkRules reports the rules of a field that do not fit it.
func checkRules(r *report, field protoreflect.FieldDescriptor) {
	for name, o := range ourOptions(field) {
		checkRule(r, field, name, o)
	}
	rules := RulesOf(field)
	for suffix, span := range map[string]Range{"": rules.Value, "_len": rules.Len, "_chars": rules.Chars, "_count": rules.Count} {
		if span.Min > span.Max {
			r.add(positionOf(field), "%s has a min%s of %v above its max%[2]s of %[4]v, so no value would pass", field.Name(), suffix, span.Min, span.Max)
		}
	}
}

func checkRule(r *report, field protoreflect.FieldDescriptor, name protoreflect.Name, o setOption) {
	kind := valueOf(field).Kind()
	bounds, numeric := boundsOf(kind)
	var fits bool
	var meant string
	switch name {
	case "min", "max":
		fits, meant = numeric, "numbers and enums"
	case "min_len", "max_len":
		fits, meant = kind == protoreflect.StringKind || kind == protoreflect.BytesKind, "strings and bytes"
	case "min_chars", "max_chars":
		fits, meant = kind == protoreflect.StringKind, "strings"
	case "min_count", "max_count":
		fits, meant = field.Cardinality() == protoreflect.Repeated, "lists and maps"
	case "max_key_len":
		fits, meant = field.IsMap() && field.MapKey().Kind() == protoreflect.StringKind, "maps with string keys"
	default:
		fits, meant = isFloat(kind), "floats and doubles"
	}
	switch {
	case field.IsExtension():
		r.add(o.at, "%s is an extension, which is never checked; remove %s, or make it a field", field.Name(), name)
	case !fits:
		r.add(o.at, "%s has %s, which is for %s; remove it", field.Name(), name, meant)
	case name != "min" && name != "max":
	case !(o.Float() >= bounds.Min && o.Float() <= bounds.Max):
		r.add(o.at, "%s has a %s of %v; for %v make it %.16g to %.16g", field.Name(), name, o.Float(), kind, bounds.Min, bounds.Max)
	case !isFloat(kind) && o.Float() != math.Trunc(o.Float()):
		r.add(o.at, "%s has a %s of %v; for %v make it a whole number", field.Name(), name, o.Float(), kind)
	}
}
