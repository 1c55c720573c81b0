package readers

import (
	"encoding/json"
	"go/token"
	"strconv"

	"github.com/evenstep/evenstep/sim"
)

// A shape is a type as the C and C# readers have it.
type shape struct {
	// class is one of scalars but for the kit's structs, or else "masked",
	// "array", "list" or "struct".
	class   string
	name    string // of an array, a list or a struct
	elem    *shape
	length  int
	members []member
	// container is "sim.Pool" or "sim.Map" for the list of one's live entries.
	container string
}

// A member with a nil shape is the slot of a pool's entry, which is not encoded.
type member struct {
	name  string
	shape *shape
}

// width returns the bits of an integer, a number or a bool, and otherwise 0.
func (s *shape) width() int {
	return map[string]int{
		"bool": 8, "int8": 8, "uint8": 8, "int16": 16, "uint16": 16, "int32": 32, "uint32": 32,
		"int64": 64, "uint64": 64, "fixed.Num": 64, "fixed.Angle": 64,
	}[s.class]
}

// trailer is how many bytes follow the table of uint32 that ends a container.
func (s *shape) trailer() int { return map[string]int{"sim.Pool": 8, "sim.Map": 12}[s.container] }

// A catalogue is a game's shapes.
type catalogue struct {
	state, input *shape
	events       []member
	named        []*shape // each after those that it uses
	written      []*shape // those of named that are part of the input

	taken scope
	names map[string]string // by layout
	known map[string]*shape
}

// catalogueOf gives no type one of the reserved names.
func catalogueOf(d *sim.Description, reserved scope) *catalogue {
	c := &catalogue{taken: reserved, names: map[string]string{}, known: map[string]*shape{}}
	hint := func(event int) string { return "Event" + strconv.Itoa(event) }
	// These come first, so that no field's type takes their names.
	first := func(l *sim.Layout, hint string) {
		if class, _ := classify(l); class == "struct" {
			c.name(l, typeNames(l.Type, hint)...)
		}
	}
	first(&d.State, "State")
	first(&d.Input, "Input")
	for i := range d.Events {
		first(&d.Events[i], hint(i))
	}
	c.input = c.shape(&d.Input, "Input")
	c.written = c.named
	c.state = c.shape(&d.State, "State")
	for i := range d.Events {
		c.events = append(c.events, member{typeNames(d.Events[i].Type, hint(i))[0], c.shape(&d.Events[i], hint(i))})
	}
	return c
}

func (c *catalogue) name(l *sim.Layout, candidates ...string) string {
	key, _ := json.Marshal(l)
	if c.names[string(key)] == "" {
		c.names[string(key)] = c.taken.claim(candidates...)
	}
	return c.names[string(key)]
}

func (c *catalogue) shape(l *sim.Layout, hint string) *shape {
	class, parts := classify(l)
	switch class {
	case "sim.Timer":
		return &shape{class: "int32"}
	case "masked":
		return &shape{class: class, elem: c.shape(l.Elem, hint)}
	case "sim.Pool", "sim.Map":
	default:
		if l.Kind != "struct" && l.Elem == nil {
			return &shape{class: class}
		}
	}
	names := typeNames(l.Type, hint)
	if len(parts) > 0 {
		names = []string{hint}
	}
	s := &shape{class: "struct", name: c.name(l, names...)}
	if known := c.known[s.name]; known != nil {
		return known
	}
	switch {
	case class == "sim.Pool" || class == "sim.Map":
		s.class, s.container, s.elem = "list", class, c.entry(s.name, parts)
	case l.Kind == "slice":
		s.class, s.elem = "list", c.shape(l.Elem, s.name+"Item")
	case l.Kind == "array" && l.Len > 0: // an empty one is an empty struct
		s.class, s.length, s.elem = "array", l.Len, c.shape(l.Elem, s.name+"Item")
	}
	for i := range l.Fields {
		if f := &l.Fields[i]; s.class == "struct" {
			s.members = append(s.members, member{f.Name, c.shape(&f.Layout, s.name+upper(f.Name))})
		}
	}
	c.known[s.name], c.named = s, append(c.named, s)
	return s
}

// entry takes the value of a pool, or the key and the value of a map.
func (c *catalogue) entry(container string, parts []*sim.Layout) *shape {
	s := &shape{class: "struct", name: c.taken.claim(container + "Entry")}
	if len(parts) == 1 {
		s.members = []member{{"Slot", nil}, {"Generation", &shape{class: "uint64"}}}
	} else {
		s.members = []member{{"Key", c.shape(parts[0], container+"Key")}}
	}
	s.members = append(s.members, member{"Value", c.shape(parts[len(parts)-1], container+"Value")})
	c.named = append(c.named, s)
	return s
}

// memberNames is fieldNames in another style, and without the reserved names.
func memberNames(members []member, style func(string) string, reserved ...string) []string {
	names, taken := make([]string, len(members)), scopeOf(reserved)
	for _, exported := range []bool{true, false} {
		for i, m := range members {
			if token.IsExported(m.name) == exported {
				names[i] = taken.claim(style(m.name), style(m.name)+"_")
			}
		}
	}
	return names
}

func scopeOf(names []string) scope {
	s := scope{}
	for _, name := range names {
		s[name] = true
	}
	return s
}
