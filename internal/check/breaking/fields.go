package breaking

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
)

// related reports whether anything shows cur to be old under another name.
func related(old, cur *contract.Message) bool {
	return old.ShortName() == cur.ShortName() || len(old.Fields) == 0 ||
		slices.ContainsFunc(old.Fields, func(f *contract.Field) bool { return keepsField(f, cur) })
}

// keepsFields reports whether cur accounts for every field of old.
func keepsFields(old, cur *contract.Message) bool {
	return !slices.ContainsFunc(old.Fields, func(f *contract.Field) bool { return !keepsField(f, cur) })
}

func keepsField(old *contract.Field, cur *contract.Message) bool {
	f := cur.Field(old.Number)
	return f != nil && (f.Name == old.Name || f.Was.Has(old.Name)) || cur.Reserved.Has(old.Number)
}

func (c *comparison) compareMessages(old, cur *contract.Message) {
	if !c.firstVisit(&old.Type, &cur.Type) {
		return
	}
	if declares(c.old, "google.protobuf.Any") && !declares(c.cur, old.Name) {
		c.breaks(cur.At, "name-in-any", "%s was renamed to %s, but the schema uses google.protobuf.Any, in which old clients know a message by its full name; restore the name", old.Name, cur.Name)
	}
	for _, was := range old.Fields {
		f, moved := cur.Field(was.Number), cur.FieldNamed(was.Name)
		stays := moved == nil || moved == f || f != nil && replacedInPlace(old, f, moved) || f == nil && c.replacedAnew(old, cur, was, moved)
		if !stays {
			c.breaks(moved.At, "field-number-changed", "%s.%s changed its number from %d to %d, but old clients still use %[3]d; restore the number", cur.Name, was.Name, was.Number, moved.Number)
		} else if f == nil {
			c.removedField(old, cur, was)
		}
		if f != nil {
			c.compareFields(old, cur, was, f)
		}
	}
	for _, f := range cur.Fields {
		if old.Field(f.Number) == nil {
			c.addedField(old, cur, f)
		}
	}
	c.compareUnused(&old.Type, &cur.Type, old.Numbers(), cur.Numbers(), func(name string) bool { return cur.FieldNamed(name) != nil })
}

// replacedInPlace recognises how a field usually gets a new type: gold becomes
// old_gold, and a new number takes the name.
func replacedInPlace(old *contract.Message, kept, namesake *contract.Field) bool {
	return old.Field(namesake.Number) == nil && old.FieldNamed(kept.Name) == nil && (kept.Was.Has(namesake.Name) || extends(kept.Name, namesake.Name))
}

// replacedAnew recognises the other way: the number is reserved, and the name
// goes to a field of another type. With the same type it is only renumbered.
func (c *comparison) replacedAnew(old, cur *contract.Message, was, namesake *contract.Field) bool {
	return cur.Reserved.Has(was.Number) && old.Field(namesake.Number) == nil && spell(was) != spell(namesake) && !c.inJSON[old.Name]
}

func (c *comparison) removedField(old, cur *contract.Message, was *contract.Field) {
	switch {
	case was.Required:
		c.breaks(cur.At, "field-required", "the required field %s.%s (%d) was removed, and old clients refuse a message without it; restore it", cur.Name, was.Name, was.Number)
	case !cur.Reserved.Has(was.Number):
		c.breaks(cur.At, "field-removed", "%s.%s was removed without reserving its number, which old clients still use, so a later field could take it; add `reserved %d;`", cur.Name, was.Name, was.Number)
	case c.inJSON[old.Name] && !slices.Contains(cur.ReservedNames, was.Name):
		c.breaks(cur.At, "field-removed", "%s.%s was removed without reserving its name, which old clients still use in JSON; add `reserved %[2]q;`", cur.Name, was.Name)
	case c.toServer[old.Name] && needsValue(was):
		c.breaks(cur.At, "field-required", "%s.%s (%d) was removed, but its rules make an old server refuse a message without it; relax them first, and remove it in a later release", cur.Name, was.Name, was.Number)
	}
}

func (c *comparison) addedField(old, cur *contract.Message, f *contract.Field) {
	switch use := formerUse(&old.Type, f.Number); {
	case use != "":
		c.breaks(f.At, "field-number-reused", "%s.%s reuses the number %d, which %s, so what old clients send there would be read as %[2]s; take a number that was never used", cur.Name, f.Name, f.Number, use)
	case f.Required:
		c.breaks(f.At, "field-required", "%s.%s is a new required field, which old clients never send, so their messages would be refused; make it optional", cur.Name, f.Name)
	case c.toServer[old.Name] && needsValue(f):
		c.breaks(f.At, "field-required", "%s.%s is new and its rules refuse an empty value, so it is required in effect, but old clients never send it; make it optional, or allow an empty value", cur.Name, f.Name)
	default:
		c.Added = append(c.Added, f)
	}
}

func (c *comparison) compareFields(old, cur *contract.Message, was, f *contract.Field) {
	name := cur.Name + "." + f.Name
	sameShape := was.Repeated == f.Repeated && (was.MapKey == "") == (f.MapKey == "")
	sameType := sameShape && was.Kind == f.Kind && was.MapKey == f.MapKey && (was.Of == "" || c.follow(was.Of, f.Of))
	namesake := cur.FieldNamed(was.Name)
	switch {
	case was.Name != f.Name && (!sameType || old.FieldNamed(f.Name) != nil || namesake != nil && !replacedInPlace(old, f, namesake)):
		c.breaks(f.At, "field-number-reused", "%s (%s) reuses the number %d of %s (%s), so old clients would take one for the other; give it a number that was never used, and keep or reserve %[3]d",
			name, spell(f), f.Number, was.Name, spell(was))
		return
	case was.Name != f.Name && !f.Was.Has(was.Name):
		c.breaks(f.At, "field-number-reused", "%s reuses the number %d of %s, so old clients would take one for the other; give it a number that was never used and add `reserved %[2]d;`"+orDeclare,
			name, f.Number, was.Name)
		return
	case !sameShape:
		c.breaks(f.At, "field-cardinality", "%s (%d) changed from %s to %s, so old clients would lose values or fail to decode it; restore it and add a field with a new number", name, f.Number, spell(was), spell(f))
		return
	case !sameType:
		c.breaks(f.At, "field-type", "%s (%d) changed its type from %s to %s, so old clients would misread, cut or drop its values; restore it and add a field with a new number", name, f.Number, spell(was), spell(f))
		return
	case c.inJSON[old.Name] && was.NameInJSON() != f.NameInJSON():
		c.breaks(f.At, "json-name", "%s was renamed in JSON from %q to %q, and old clients know it only by name; restore the name, or add [json_name = %[2]q]", name, was.NameInJSON(), f.NameInJSON())
	case was.Name != f.Name:
		c.Findings.Add(f.At, finding.Note, "renamed", "%s (%d) was %s"+renamedInJSON, name, f.Number, was.Name)
	}

	switch {
	case f.Required && !was.Required:
		c.breaks(f.At, "field-required", "%s became required, but old clients may leave it out; make it optional again", name)
	case was.Required && !f.Required:
		c.breaks(f.At, "field-required", "%s is no longer required, but old clients refuse a message without it; make it required again", name)
	case was.Presence && !f.Presence && was.Oneof == "":
		c.Findings.Add(f.At, finding.Warning, "field-presence", "%s is no longer optional, so old clients will see its zero value as unset; make it optional again if they tell the two apart", name)
	}
	if was.Default != f.Default {
		c.breaks(f.At, "field-default", "%s changed its default from %s to %s, so the two sides would read an unset value differently; restore the default", name, spellDefault(was), spellDefault(f))
	}
	if !sameOneof(old, cur, was, f) {
		c.breaks(f.At, "field-oneof", "%s moved from %s to %s, so one side would clear or miss a value that the other sets; move it back and add a field with a new number", name, spellOneof(was), spellOneof(f))
	}
	if c.toServer[old.Name] {
		c.compareRules(name, was, f)
	}
}

// sameOneof reports whether a field excludes the same old fields as before.
// The name of a oneof never travels.
func sameOneof(old, cur *contract.Message, was, f *contract.Field) bool {
	if was.Oneof == "" && f.Oneof == "" {
		return true
	}
	if was.Presence != f.Presence {
		return false
	}
	return !slices.ContainsFunc(old.Fields, func(before *contract.Field) bool {
		now := cur.Field(before.Number)
		if before == was || now == nil || (was.Oneof != "" && before.Oneof == was.Oneof) == (f.Oneof != "" && now.Oneof == f.Oneof) {
			return false
		}
		// If only the other field moved, the finding is its own.
		return was.Oneof != f.Oneof
	})
}

// spell writes a field's type as a schema does.
func spell(f *contract.Field) string {
	text := cmp.Or(f.Of, f.Kind)
	if f.Kind == "group" {
		text = "group " + text
	}
	switch {
	case f.MapKey != "":
		return fmt.Sprintf("map<%s, %s>", f.MapKey, text)
	case f.Repeated:
		return "repeated " + text
	}
	return text
}

func spellDefault(f *contract.Field) string {
	if f.Default == "" {
		return "the zero value"
	}
	return fmt.Sprintf("%q", f.Default)
}

func spellOneof(f *contract.Field) string {
	if f.Oneof == "" {
		return "no oneof"
	}
	return "the oneof " + f.Oneof
}
