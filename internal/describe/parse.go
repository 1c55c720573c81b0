package describe

import (
	"errors"
	"strconv"
	"strings"

	"github.com/evenstep/evenstep/internal/unpack"
	"github.com/evenstep/evenstep/sim"
)

const (
	// MaxSize is the longest encoding that Parse accepts, in bytes.
	MaxSize = 4 << 20

	maxDepth  = 32 // as package sim's
	maxEvents = 1 << 16
	// maxEmpty bounds an array of values without data, which a reader would
	// walk without using up any input.
	maxEmpty = 256
	// The shortest encoding of a layout, and of a count.
	layoutSize, countSize = 5, 4
)

var widths = [...]uint64{1, 1, 2, 4, 8, 1, 2, 4, 8, countSize} // by kind

// Parse reads what Append wrote, and keeps no reference to data. The layouts
// that it returns are safe to walk: each has the Elem and the Fields of its
// Kind, nests at most 32 deep, and has values that fit sim.MaxEncodedSize.
func Parse(data []byte) (*sim.Description, error) {
	if len(data) > MaxSize {
		return nil, malformed("is larger than " + strconv.Itoa(MaxSize) + " bytes")
	}
	p := parser{Reader: unpack.New(data)}
	if v := p.Uint8(); v != version && !p.Short() {
		return nil, malformed("is in version " + strconv.Itoa(int(v)) + " of its format, and this build reads version " + strconv.Itoa(version))
	}
	d := &sim.Description{
		Identity:  sim.Identity{Name: p.text(), Version: p.text(), Kit: p.Uint32(), Layout: p.Uint64(), Assets: p.Uint64()},
		InputSize: int(p.Uint32()),
		Exclusive: p.groups(),
	}
	p.layout(&d.State, 0)
	input := p.layout(&d.Input, 0)
	p.require(!input.varies && input.bytes <= sim.MaxInputSize && int(input.bytes) == d.InputSize, "gives a wrong size for the input")
	for n := p.Count(layoutSize); n > 0 && p.require(n <= maxEvents, "lists too many events"); n-- {
		d.Events = append(d.Events, sim.Layout{})
		p.layout(&d.Events[len(d.Events)-1], 0)
	}
	if !p.require(p.Done(), "is followed by more bytes") {
		return nil, malformed(p.flaw)
	}
	return d, nil
}

func malformed(how string) error { return errors.New("the simulation's description " + how) }

type parser struct {
	unpack.Reader
	flaw string // the first
}

// require reports whether all is well so far.
func (p *parser) require(ok bool, flaw string) bool {
	switch {
	case p.flaw != "":
	case p.Short():
		p.flaw = "is cut short"
	case !ok:
		p.flaw = flaw
	}
	return p.flaw == ""
}

func (p *parser) text() string { return string(p.Bytes()) }

func (p *parser) groups() (groups [][]uint16) {
	seen := map[uint16]bool{}
	for range p.Count(countSize) {
		var group []uint16
		for range p.Count(2) {
			kind := p.Uint16()
			p.require(!seen[kind], "has a command in two exclusive groups")
			group, seen[kind] = append(group, kind), true
		}
		groups = append(groups, group)
	}
	return groups
}

// An extent measures the shortest value of a layout.
type extent struct {
	bytes, empty uint64 // empty counts the parts of a value without data
	varies       bool
}

func (p *parser) layout(l *sim.Layout, depth int) (e extent) {
	kind := int(p.Uint8())
	if !p.require(kind < len(kinds), "has an unknown kind of value") || !p.require(depth < maxDepth, "is nested too deeply") {
		return extent{}
	}
	switch l.Kind, l.Type = kinds[kind], p.text(); l.Kind {
	case "array":
		n := uint64(p.Uint32())
		elem := p.elem(l, depth)
		e = extent{elem.bytes * n, elem.empty*n + 1, elem.varies && n > 0}
		p.require(e.bytes > 0 || e.empty <= maxEmpty, "has a long array of values without data")
		l.Len = int(n)
	case "slice":
		p.require(p.elem(l, depth).bytes > 0, "has a slice of values without data")
		e = extent{bytes: countSize, varies: true}
	case "masked":
		p.elem(l, depth)
		e = p.fields(l, depth)
		p.require(strings.Contains(l.Elem.Kind, "int") && len(l.Fields) == 2 &&
			l.Fields[0].Layout.Kind == "uint64" && l.Fields[1].Layout.Kind == "uint64", "has a malformed masked number")
	case "struct":
		e = p.fields(l, depth)
	default:
		e = extent{bytes: widths[kind], varies: l.Kind == "string"}
	}
	if !p.require(e.bytes <= sim.MaxEncodedSize, "has a value larger than "+strconv.Itoa(sim.MaxEncodedSize)+" bytes") {
		return extent{}
	}
	if e.bytes > 0 {
		e.empty = 0
	}
	return e
}

func (p *parser) elem(l *sim.Layout, depth int) extent {
	l.Elem = new(sim.Layout)
	return p.layout(l.Elem, depth+1)
}

func (p *parser) fields(l *sim.Layout, depth int) extent {
	all := extent{empty: 1}
	for n := p.Count(countSize + layoutSize); n > 0 && p.flaw == ""; n-- {
		l.Fields = append(l.Fields, sim.Field{Name: p.text()})
		e := p.layout(&l.Fields[len(l.Fields)-1].Layout, depth+1)
		all = extent{all.bytes + e.bytes, all.empty + e.empty, all.varies || e.varies}
	}
	return all
}
