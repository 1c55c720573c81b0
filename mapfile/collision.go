package mapfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A verdict says whether something blocks. Where it is unsaid, whatever
// encloses the thing decides.
type verdict int8

const (
	unsaid verdict = iota
	blocks
	passes
)

// rules are Options with the defaults filled in. Keys are in lower case.
type rules struct {
	names      map[string]bool // whether the map has used the name
	properties map[string]bool // the value that means "blocks"
	tileShapes bool
}

func newRules(o Options) rules {
	r := rules{map[string]bool{}, map[string]bool{}, !o.IgnoreTileShapes}
	if o.Layers == nil {
		o.Layers = []string{"collision", "collisions", "wall", "walls", "obstacle", "obstacles", "solid", "blocked"}
	}
	if o.Properties == nil {
		o.Properties = []string{"collides", "collision", "collidable", "solid", "blocked"}
		r.properties["walkable"], r.properties["passable"] = false, false
	}
	for _, name := range o.Layers {
		r.names[strings.ToLower(name)] = false
	}
	for _, name := range o.Properties {
		r.properties[strings.ToLower(name)] = true
	}
	return r
}

func (r rules) seen(name string) bool { return r.names[strings.ToLower(name)] }

// judge decides by e's properties, and failing that by its names.
func (l *loader) judge(e *element, properties Properties, names ...string) (v verdict) {
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		if _, ok := l.rules.names[name]; ok {
			l.rules.names[name], v = true, blocks
		}
	}
	for _, p := range properties {
		blocking, ok := l.rules.properties[strings.ToLower(p.Name)]
		if !ok {
			continue
		}
		value, err := strconv.ParseBool(strings.TrimSpace(p.Value))
		if err != nil {
			l.fail(e, "the property %q is %.40q; make it a bool, or name other collision properties", p.Name, p.Value)
		}
		if value == blocking {
			return blocks
		}
		v = passes
	}
	return v
}

// properties returns e's properties laid over the inherited ones.
func (l *loader) properties(e *element, inherited Properties) (all Properties) {
	values := map[string]string{}
	for _, p := range inherited {
		values[p.Name] = p.Value
	}
	l.collectProperties(values, "", e)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, Property{name, values[name]})
	}
	return all
}

func (l *loader) collectProperties(values map[string]string, prefix string, e *element) {
	const maxName = 1024
	for list := range e.all("properties") {
		for p := range list.all("property") {
			name := prefix + p.attrs["name"]
			if len(name) > maxName {
				l.fail(p, "a property's name may have at most %d bytes", maxName)
				return
			}
			if p.child("properties") != nil {
				l.collectProperties(values, name+".", p)
				continue
			}
			if _, ok := p.attrs["value"]; !ok {
				p.attrs["value"] = string(p.text) // text of several lines; made once for all uses of a template
			}
			values[name] = p.attrs["value"]
		}
	}
}
