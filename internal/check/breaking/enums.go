package breaking

import (
	"slices"
	"strings"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
)

// relatedEnums reports whether anything shows cur to be old under another
// name. Zero does not count unless it is all there is: most enums share it.
func relatedEnums(old, cur *contract.Enum) bool {
	return old.ShortName() == cur.ShortName() || slices.ContainsFunc(old.Values, func(v *contract.Value) bool {
		return (v.Number != 0 || len(old.Values) == 1) && keepsValue(v, cur)
	})
}

// keepsValues reports whether cur accounts for every value of old.
func keepsValues(old, cur *contract.Enum) bool {
	return !slices.ContainsFunc(old.Values, func(v *contract.Value) bool { return !keepsValue(v, cur) })
}

// keepsValue compares last words, since a prefix changes with the enum's name.
func keepsValue(old *contract.Value, cur *contract.Enum) bool {
	lastWord := func(name string) string { return name[strings.LastIndexByte(name, '_')+1:] }
	v := cur.Value(old.Number)
	return v != nil && (lastWord(v.Name) == lastWord(old.Name) || v.Was.Has(old.Name)) || cur.Reserved.Has(old.Number)
}

// unprefixed returns a value's name less its enum's: CARD_SUIT_RED of CardSuit is red.
func unprefixed(e *contract.Enum, v *contract.Value) string {
	name, words := strings.ToLower(v.Name), ""
	for i, r := range name {
		if r != '_' {
			words += string(r)
		} else if strings.EqualFold(words, e.ShortName()) {
			return name[i+1:]
		}
	}
	return name
}

func (c *comparison) compareEnums(old, cur *contract.Enum) {
	if !c.firstVisit(&old.Type, &cur.Type) {
		return
	}
	inJSON := c.inJSON[old.Name]
	for _, was := range old.Values {
		v, namesake := cur.Value(was.Number), cur.ValueNamed(was.Name)
		switch {
		case namesake != nil && namesake.Number != was.Number:
			c.breaks(namesake.At, "enum-value-changed", "the enum value %s.%s changed its number from %d to %d, but old clients still use %[3]d; restore the number", cur.Name, was.Name, was.Number, namesake.Number)
		case v == nil && !cur.Reserved.Has(was.Number):
			c.breaks(cur.At, "enum-value-removed", "the enum value %s.%s was removed without reserving its number, which old clients still use, so a later value could take it; add `reserved %d;`", cur.Name, was.Name, was.Number)
		case v == nil && inJSON && !slices.Contains(cur.ReservedNames, was.Name):
			c.breaks(cur.At, "enum-value-removed", "the enum value %s.%s was removed without reserving its name, which old clients still use in JSON; add `reserved %[2]q;`", cur.Name, was.Name)
		case v == nil:
		case namesake == nil && old.ValueNamed(v.Name) == nil && !v.Was.Has(was.Name) && unprefixed(old, was) != unprefixed(cur, v):
			c.breaks(v.At, "enum-value-reused", "the enum value %s reuses the number %d of %s, so old clients give it another meaning; take a number that was never used and add `reserved %[2]d;`"+orDeclare,
				cur.Name+"."+v.Name, v.Number, was.Name)
		case inJSON && (namesake == nil || old.ValueNamed(v.Name) == nil):
			c.breaks(v.At, "json-name", "the enum value %s.%s was renamed to %s, and in JSON old clients know it only by name; restore the name", cur.Name, was.Name, v.Name)
		case namesake == nil && old.ValueNamed(v.Name) == nil:
			c.Findings.Add(v.At, finding.Note, "renamed", "%s.%s (%d) was %s"+renamedInJSON, cur.Name, v.Name, v.Number, was.Name)
		}
	}
	for _, v := range cur.Values {
		if use := formerUse(&old.Type, v.Number); use != "" {
			c.breaks(v.At, "enum-value-reused", "the enum value %s.%s reuses the number %d, which %s, so old clients give it another meaning; take a number that was never used", cur.Name, v.Name, v.Number, use)
		}
	}
	c.compareUnused(&old.Type, &cur.Type, old.Numbers(), cur.Numbers(), func(name string) bool { return cur.ValueNamed(name) != nil })
}
