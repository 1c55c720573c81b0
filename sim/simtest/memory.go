package simtest

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/internal/plan"
)

// memory watches what lies under the game's values: who owns it, and whether
// the read-only part has changed. All of its arguments point to plain values.
type memory struct {
	plans    map[reflect.Type]*plan.Node
	readOnly []plan.Region
	data     *[]byte // held so that its addresses are not reused

	assets           *plan.Node // nil without assets
	live, original   unsafe.Pointer
	encoded, current []byte
}

func (m *memory) inspect(pointer any) (n *plan.Node, p unsafe.Pointer, err error) {
	v := reflect.ValueOf(pointer)
	if n = m.plans[v.Type()]; n == nil {
		n, err = plan.Compile(v.Type().Elem())
		m.plans[v.Type()] = n
	}
	return n, v.UnsafePointer(), err
}

// watch notes what the game may only read.
func (m *memory) watch(assets any, data *[]byte) error {
	m.plans, m.data = map[reflect.Type]*plan.Node{}, data
	n, p, err := m.inspect(data)
	if err != nil {
		return err
	}
	m.readOnly = n.Regions(nil, p, "Setup.Data")
	if assets == nil {
		return nil
	}
	if m.assets, m.live, err = m.inspect(assets); err != nil {
		return err
	}
	m.readOnly = m.assets.Regions(m.readOnly, m.live, "Assets")
	m.original = reflect.New(m.assets.Type).UnsafePointer()
	m.assets.Copy(m.original, m.live, false)
	m.encoded = m.assets.Append(nil, m.live)
	return nil
}

// written returns the first field of the assets that has changed.
func (m *memory) written() (sim.Difference, bool) {
	if m.assets == nil {
		return sim.Difference{}, false
	}
	if m.current = m.assets.Append(m.current[:0], m.live); bytes.Equal(m.current, m.encoded) {
		return sim.Difference{}, false
	}
	d := sim.Difference(m.assets.Diff(m.original, m.live, 1)[0])
	d.Field = "Assets." + d.Field
	return d, true
}

func (m *memory) clip(state any) error {
	n, p, err := m.inspect(state)
	if err == nil {
		n.Clip(p)
	}
	return err
}

// shared names a part of the state and what it overlaps: another part, something
// read-only, or foreign. The names are empty if there is none.
func (m *memory) shared(state any, name string, foreign any) (a, b string, err error) {
	n, p, err := m.inspect(state)
	if err != nil {
		return "", "", err
	}
	own := n.Regions(nil, p, "")
	if n, p, err = m.inspect(foreign); err != nil {
		return "", "", err
	}
	slices.SortStableFunc(own, func(a, b plan.Region) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(own); i++ {
		if own[i].Start < own[i-1].End {
			return fieldOf(own[i]), fieldOf(own[i-1]), nil
		}
	}
	for _, other := range n.Regions(slices.Clip(m.readOnly), p, name) {
		i, _ := slices.BinarySearchFunc(own, other.Start+1, func(r plan.Region, at uintptr) int { return cmp.Compare(r.End, at) })
		if i < len(own) && own[i].Start < other.End {
			return fieldOf(own[i]), other.Path, nil
		}
	}
	return "", "", nil
}

func fieldOf(r plan.Region) string { return cmp.Or(strings.TrimPrefix(r.Path, "."), "the state") }
