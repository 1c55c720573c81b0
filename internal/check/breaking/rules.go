package breaking

import (
	"math"
	"unicode/utf8"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/gen"
)

var kindRanges = map[string]gen.Range{
	"int32": {Min: math.MinInt32, Max: math.MaxInt32}, "sint32": {Min: math.MinInt32, Max: math.MaxInt32},
	"sfixed32": {Min: math.MinInt32, Max: math.MaxInt32}, "enum": {Min: math.MinInt32, Max: math.MaxInt32},
	"uint32": {Max: math.MaxUint32}, "fixed32": {Max: math.MaxUint32},
	"uint64": {Max: math.MaxUint64}, "fixed64": {Max: math.MaxUint64},
}

// allowed returns a field's rules with all that its type and its other rules
// imply, so that stating what was always true tightens nothing.
func (c *comparison) allowed(f *contract.Field) gen.Rules {
	r := f.Rules
	if natural, ok := kindRanges[f.Kind]; ok {
		if e := c.old.Enums[f.Of]; e != nil && len(e.Values) > 0 {
			natural = gen.Range{Min: float64(e.Values[0].Number), Max: float64(e.Values[len(e.Values)-1].Number)}
		}
		r.Value = gen.Range{Min: max(r.Value.Min, natural.Min), Max: min(r.Value.Max, natural.Max)}
	}
	r.Len = gen.Range{Min: max(r.Len.Min, r.Chars.Min, 0), Max: min(r.Len.Max, r.Chars.Max*utf8.UTFMax)}
	r.Chars = gen.Range{Min: max(r.Chars.Min, math.Ceil(r.Len.Min/utf8.UTFMax)), Max: min(r.Chars.Max, r.Len.Max)}
	r.Count.Min = max(r.Count.Min, 0)
	return r
}

// needsValue reports whether a field's rules refuse a message that lacks it.
func needsValue(f *contract.Field) bool {
	r := f.Rules
	if f.Repeated || f.MapKey != "" {
		return r.Count.Min > 0
	}
	return !f.Presence && (r.Value.Min > 0 || r.Value.Max < 0 || r.Len.Min > 0 || r.Chars.Min > 0)
}

// compareRules is for fields that clients send: only the server enforces rules.
func (c *comparison) compareRules(name string, was, f *contract.Field) {
	const tightened = "%s tightened its %s from %s to %s, so the server would refuse values that old clients send; restore it, or add a field with a new number"
	before := c.allowed(was)
	for _, r := range []struct {
		suffix   string
		was, now gen.Range
	}{
		{"", before.Value, f.Rules.Value}, {"_len", before.Len, f.Rules.Len}, {"_chars", before.Chars, f.Rules.Chars},
		{"_count", before.Count, f.Rules.Count}, {"_key_len", before.KeyLen, f.Rules.KeyLen},
	} {
		if r.now.Min > r.was.Min {
			c.breaks(f.At, "rule-tightened", tightened, name, "min"+r.suffix, spellBound(r.was.Min), spellBound(r.now.Min))
		}
		if r.now.Max < r.was.Max {
			c.breaks(f.At, "rule-tightened", tightened, name, "max"+r.suffix, spellBound(r.was.Max), spellBound(r.now.Max))
		}
	}
	if was.Rules.NonFinite && !f.Rules.NonFinite {
		c.breaks(f.At, "rule-tightened", tightened, name, "non_finite", "true", "false")
	}
	if was.Presence && needsValue(f) {
		c.breaks(f.At, "field-required", "%s is no longer optional and its rules refuse an empty value, but old clients may leave it out; make it optional again", name)
	}
}

func spellBound(x float64) string {
	if math.IsInf(x, 0) {
		return "none"
	}
	return contract.Decimal(x)
}
