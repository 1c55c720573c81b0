package readers

import (
	"go/token"
	"strconv"
	"strings"
	"unicode"

	"github.com/evenstep/evenstep/sim"
)

// A scope hands out names, each once.
type scope map[string]bool

// claim takes the first free candidate, or else numbers the last.
func (s scope) claim(candidates ...string) string {
	for n := 0; ; n++ {
		name := candidates[min(n, len(candidates)-1)]
		if n >= len(candidates) {
			name += strconv.Itoa(n - len(candidates) + 2)
		}
		if !s[name] {
			s[name] = true
			return name
		}
	}
}

// typeNames returns what to call a Go type: "grid.Map" is Map or GridMap. A
// type without a name is called hint.
func typeNames(goType, hint string) []string {
	base, _, _ := strings.Cut(goType, "[")
	pkg, name, named := strings.Cut(base, ".")
	switch {
	case named && token.IsIdentifier(pkg):
		return []string{upper(name), upper(pkg) + upper(name)}
	case token.IsIdentifier(goType):
		return []string{upper(goType)}
	}
	return []string{hint}
}

// fieldNames returns a struct's properties. Of two that clash, such as HP and
// hp, the exported one keeps the plain name.
func fieldNames(fields []sim.Field) []string {
	names, taken := make([]string, len(fields)), scope{"__proto__": true}
	for _, exported := range []bool{true, false} {
		for i, f := range fields {
			if token.IsExported(f.Name) == exported {
				names[i] = taken.claim(lower(f.Name))
			}
		}
	}
	return names
}

// identifier keeps a description's text from ever being read as code.
func identifier(name string) []rune {
	letters := []rune(name)
	for i, r := range letters {
		if !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			letters[i] = '_'
		}
	}
	if len(letters) == 0 {
		return []rune{'_'}
	}
	return letters
}

func upper(name string) string {
	letters := identifier(name)
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}

// lower turns Speed into speed, HP into hp, IDs into ids and HPMax into hpMax.
func lower(name string) string {
	letters := identifier(name)
	for i, r := range letters {
		rest := letters[i+1:]
		if !unicode.IsUpper(r) || i > 0 && len(rest) > 0 && unicode.IsLower(rest[0]) && string(rest) != "s" {
			break
		}
		letters[i] = unicode.ToLower(r)
	}
	return string(letters)
}
