package readers

import (
	_ "embed"
	"fmt"
	"strings"
	"unicode"

	"github.com/evenstep/evenstep/sim"
)

// In the C that follows, $ is the game's prefix and @ the same in capitals.
//
//go:embed c.h.txt
var cPrelude string

// Keywords of C and C++, and macros that common headers define.
var cReserved = strings.Fields(`alignas alignof and asm assert auto bitand bitor bool break case catch char class compl
	complex concept const consteval constexpr constinit continue decltype default delete do double else enum errno explicit
	export extern false far float for friend goto i386 if inline int interface linux long mutable namespace near new noexcept
	not nullptr operator or pascal private protected public register requires restrict return short signed sizeof small static
	stderr stdin stdout struct switch template this throw true try typedef typeid typename typeof union unix unsigned using
	virtual void volatile while xor size_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t`)

// C returns a header for C99 and C++ that needs no other file of Evenstep's.
func C(d *sim.Description) []byte {
	c := catalogueOf(d, scopeOf([]string{"OK", "MALFORMED", "STALE", "LAYOUT"}))
	var b strings.Builder
	b.WriteString(cPrelude)
	for _, s := range c.named {
		b.WriteString(cDeclaration(s) + cReader(s))
	}
	for _, s := range c.written {
		b.WriteString(cWriter(s))
	}
	var kinds, members, cases string
	constants := memberNames(c.events, strings.ToUpper)
	for i, name := range memberNames(c.events, lower, cReserved...) {
		kinds += fmt.Sprintf("#define @_EVENT_%s %d\n", constants[i], i)
		members += fmt.Sprintf("    %s %s;\n", cType(c.events[i].shape), name)
		cases += fmt.Sprintf("  case %d: %s break;\n", i, cRead(c.events[i].shape, "event->as."+name))
	}
	fmt.Fprintf(&b, cEntries, d.Identity.Layout, d.InputSize, kinds, members, cType(c.state), d.State.Hash(), cRead(c.state, "(*state)"),
		cases, cType(c.input), cRead(c.input, "(*input)"), cWrite(c.input, "(*input)"))
	prefix := strings.ToLower(asciiName(d.Identity.Name))
	return []byte(Header + strings.NewReplacer("$", prefix, "@", strings.ToUpper(prefix)).Replace(b.String()))
}

const cEntries = `
/* Compare it with the layout of evenstep_battle_info: events and inputs carry none. */
#define @_LAYOUT UINT64_C(0x%016x)
#define @_INPUT_SIZE %d

%s
typedef struct $_event {
  uint16_t kind; /* says which member of as is set */
  union {
%s    char none_;
  } as;
} $_event;

/* Slices and strings go into memory, and are valid as long as that is. */
static inline int $_decode_state(%s *state, const void *data, size_t size, void *memory, size_t capacity) {
  $_reader_ reader = {(const uint8_t *)data, size, (uint8_t *)memory, capacity, @_OK}, *r = &reader;
  if ($_bits_(r, 1) != 1) $_fail_(r, @_MALFORMED);
  if ($_bits_(r, 8) != UINT64_C(0x%016x)) $_fail_(r, @_STALE);
  %s
  return $_end_(r);
}

static inline int $_decode_event($_event *event, uint16_t kind, const void *data, size_t size, void *memory, size_t capacity) {
  $_reader_ reader = {(const uint8_t *)data, size, (uint8_t *)memory, capacity, @_OK}, *r = &reader;
  event->kind = kind;
  switch (kind) {
%s  default: return @_STALE;
  }
  return $_end_(r);
}

static inline int $_decode_input(%s *input, const void *data, size_t size) {
  $_reader_ reader = {(const uint8_t *)data, size, NULL, 0, @_OK}, *r = &reader;
  %s
  return $_end_(r);
}

/* Writes @_INPUT_SIZE bytes. */
static inline void $_encode_input(const %[9]s *input, uint8_t *bytes) {
  uint8_t **w = &bytes;
  %[11]s
}

#endif
`

// asciiName makes the start of an identifier of a game's name.
func asciiName(name string) string {
	name = strings.Trim(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return '_'
		}
		return r
	}, name), "_")
	if name == "" || unicode.IsDigit(rune(name[0])) || strings.EqualFold(name, "evenstep") {
		return "game" + name
	}
	return name
}

func cType(s *shape) string {
	switch {
	case s == nil:
		return "uint32_t"
	case s.name != "":
		return "$_" + s.name
	case s.class == "masked":
		return cType(s.elem)
	case s.class == "bool":
		return "uint8_t"
	case strings.Contains(s.class, "int"):
		return s.class + "_t"
	}
	return "$_" + strings.ToLower(strings.TrimPrefix(s.class, "fixed."))
}

// cRead returns a statement that reads from r into place.
func cRead(s *shape, place string) string {
	switch {
	case s.name != "":
		return fmt.Sprintf("$_read_%s(r, &%s);", s.name, place)
	case s.class == "masked":
		return fmt.Sprintf("%s = (%s)$_unmask_(r);", place, cType(s))
	case s.class == "bool", s.class == "string":
		return fmt.Sprintf("%s = $_%s_(r);", place, s.class)
	}
	return fmt.Sprintf("%s = (%s)$_bits_(r, %d);", place, cType(s), s.width()/8)
}

func cWrite(s *shape, place string) string {
	switch {
	case s.name != "":
		return fmt.Sprintf("$_write_%s(w, &%s);", s.name, place)
	case s.class == "masked":
		return fmt.Sprintf("$_put_(w, 0, 8); $_put_(w, (uint64_t)%s, 8);", place)
	case s.class == "bool":
		return fmt.Sprintf("$_put_(w, %s != 0, 1);", place)
	}
	return fmt.Sprintf("$_put_(w, (uint64_t)%s, %d);", place, s.width()/8)
}

func cDeclaration(s *shape) string {
	var body string
	switch {
	case s.class == "array":
		return fmt.Sprintf("\ntypedef %s %s[%d];\n", cType(s.elem), cType(s), s.length)
	case s.class == "list":
		body = fmt.Sprintf("  %s *items;\n  uint32_t count;\n", cType(s.elem))
	case len(s.members) == 0:
		body = "  char none_;\n"
	}
	for i, name := range memberNames(s.members, lower, cReserved...) {
		body += fmt.Sprintf("  %s %s;\n", cType(s.members[i].shape), name)
	}
	return fmt.Sprintf("\ntypedef struct %s {\n%s} %[1]s;\n", cType(s), body)
}

// cEach applies statement to each part of the array or struct *v.
func cEach(s *shape, stream string, statement func(*shape, string) string) (body string) {
	if s.class == "array" {
		return fmt.Sprintf("  for (size_t i = 0; i < %d; i++) { %s }\n", s.length, statement(s.elem, "(*v)[i]"))
	}
	for i, name := range memberNames(s.members, lower, cReserved...) {
		if part := s.members[i].shape; part != nil {
			body += "  " + statement(part, "v->"+name) + "\n"
		}
	}
	if body == "" {
		return "  (void)" + stream + ";\n  (void)v;\n"
	}
	return body
}

func cReader(s *shape) string {
	body := cEach(s, "r", cRead)
	if s.class == "list" {
		keep, end := "v->count++;", ""
		switch s.container {
		case "sim.Pool":
			keep = "v->items[v->count].slot = i;\n    if (v->items[v->count].generation != 0) v->count++;"
		case "sim.Map":
			keep = "$_skip_(r, 8);\n    if ($_bool_(r)) v->count++;"
		}
		if s.container != "" {
			end = fmt.Sprintf("  $_skip_(r, 4 * (uint64_t)$_count_(r) + %d);\n", s.trailer())
		}
		body = fmt.Sprintf(`  uint32_t count = $_count_(r);
  v->items = (%s *)$_take_(r, count, sizeof *v->items);
  v->count = 0;
  for (uint32_t i = 0; i < count && r->status == @_OK; i++) {
    %s
    %s
  }
%s`, cType(s.elem), cRead(s.elem, "v->items[v->count]"), keep, end)
	}
	return fmt.Sprintf("\nstatic inline void $_read_%s($_reader_ *r, %s *v) {\n%s}\n", s.name, cType(s), body)
}

func cWriter(s *shape) string {
	return fmt.Sprintf("\nstatic inline void $_write_%s(uint8_t **w, const %s *v) {\n%s}\n", s.name, cType(s), cEach(s, "w", cWrite))
}
