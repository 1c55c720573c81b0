package layout

import (
	"encoding/json"
	"strings"
	"unicode"
)

// Name returns a field's or a type's name with only what an identifier may hold.
func Name(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}

// AppendColumns appends v to an open JSON object that already has a member.
// Nested structs become members of their own, as in name_Position_X.
func AppendColumns(b []byte, name string, v Value) []byte {
	if v.Layout.Kind != "struct" {
		return AppendJSON(append(append(append(b, `,"`...), name...), `":`...), v)
	}
	next := v.parts()
	for _, f := range v.Layout.Fields {
		b = AppendColumns(b, name+"_"+Name(f.Name), next())
	}
	return b
}

// AppendJSON appends v. Numbers of 64 bits are strings, which no reader rounds.
func AppendJSON(b []byte, v Value) []byte {
	brackets := "[]"
	switch v.Layout.Kind {
	case "masked":
		return AppendJSON(b, v.unmask())
	case "string":
		return AppendString(b, string(v.Data[4:]))
	case "int64", "uint64":
		return append(append(append(b, '"'), v.scalar()...), '"')
	case "bool":
		if v.Data[0] > 1 {
			return append(b, "null"...)
		}
		return append(b, v.scalar()...)
	case "struct":
		brackets = "{}"
	case "array", "slice":
	default:
		return append(b, v.scalar()...)
	}
	b = append(b, brackets[0])
	next := v.parts()
	for i := range v.Len() {
		if i > 0 {
			b = append(b, ',')
		}
		if v.Layout.Kind == "struct" {
			b = append(AppendString(b, Name(v.Layout.Fields[i].Name)), ':')
		}
		b = AppendJSON(b, next())
	}
	return append(b, brackets[1])
}

// AppendString appends text as a JSON string.
func AppendString(b []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return append(b, quoted...)
}
