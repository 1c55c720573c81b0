package wasmfile

import (
	"cmp"
	"slices"
)

// A metered module imports this function, of type (i32) -> i32, as its first.
// It passes the fuel that it has left, which may be below zero, and gets more.
const RefuelModule, RefuelName = "evenstep_meter", "refuel"

const (
	maxTable = 1 << 20 // entries; Go has one for each function
	typeFunc = 0x60
	typeI32  = 0x7f
	kindFunc = 0 // of an import or an export
)

// Meter returns a module that burns fuel, and so calls its host often whatever
// it does: a unit for each call and each turn of a loop, and one for each 256
// bytes that it copies or fills. It also calls the host after every import.
//
// The runtime's own way to interrupt a module leaves machine code at every turn
// of a loop, which in Go's output is nearly every jump.
func Meter(module []byte) ([]byte, error) {
	f, err := parse(module)
	if err != nil {
		return nil, err
	}
	m := meter{file: &f}
	for _, rewrite := range []func() error{m.types, m.imports, m.bounds, m.globals, m.exports, m.elements, m.code} {
		if err := rewrite(); err != nil {
			return nil, err
		}
	}
	return f.bytes(), nil
}

// A meter adds one import in front, so every function's index rises by one.
type meter struct {
	*file
	refuelType int
	imported   int
	fuel       int // the index of its global, which a spare one follows
}

func (m *meter) types() error {
	r, n := m.list(types)
	m.refuelType, m.file[types] = n, slices.Concat(appendIndex(nil, n+1), r.rest, []byte{typeFunc, 1, typeI32, 1, typeI32})
	for range n {
		if r.byte() != typeFunc {
			r.refuse("a type that is not a function's")
		}
		r.sized()
		r.sized()
	}
	return r.end()
}

func (m *meter) imports() error {
	r, n := m.list(imports)
	out := appendSized(appendSized(appendIndex(nil, n+1), []byte(RefuelModule)), []byte(RefuelName))
	m.imported, m.file[imports] = n, append(appendIndex(append(out, kindFunc), m.refuelType), r.rest...)
	for range n {
		from, name := r.sized(), r.sized()
		if r.byte() != kindFunc || string(from) != "wasi_snapshot_preview1" {
			r.refuse("an import, %.80q from %.80q, that is not a function of WASI", name, from)
		}
		r.index()
	}
	return r.end()
}

// bounds checks the sections that stay as they are.
func (m *meter) bounds() error {
	r, n := m.list(tables)
	if n > 0 {
		r.take(2) // the type, and whether a maximum follows
	}
	if n > 1 || n == 1 && r.index() > maxTable {
		r.refuse("more than one table of %d entries", maxTable)
	}
	declared, _ := m.list(functions)
	_, err := m.segments()
	return cmp.Or(r.err, declared.err, err)
}

func (m *meter) globals() error {
	r, n := m.list(globals)
	mutable := []byte{typeI32, 1, opConst, 0, opEnd}
	m.fuel, m.file[globals] = n, slices.Concat(appendIndex(nil, n+2), r.rest, mutable, mutable)
	return r.err
}

func (m *meter) exports() error {
	r, n := m.list(exports)
	out := appendIndex(nil, n)
	for ; n > 0 && r.err == nil; n-- {
		name, kind, index := r.sized(), r.byte(), r.index()
		if kind == kindFunc {
			index = m.own(r, index)
		}
		out = appendIndex(append(appendSized(out, name), kind), index)
	}
	m.file[exports] = out
	return r.end()
}

func (m *meter) elements() error {
	r, n := m.list(elements)
	out := appendIndex(nil, n)
	for ; n > 0 && r.err == nil; n-- {
		mark := r.rest
		r.offset()
		count := r.count()
		out = append(out, r.since(mark)...)
		for range count {
			out = appendIndex(out, m.own(r, r.index()))
		}
	}
	m.file[elements] = out
	return r.end()
}

// own renumbers a function of the module's. An import may only be called
// directly, where the call can be metered.
func (m *meter) own(r *reader, function int) int {
	if function < m.imported {
		r.refuse("a reference to an imported function")
	}
	return function + 1
}

func (m *meter) code() error {
	r, n := m.list(code)
	out := appendIndex(nil, n)
	var metered []byte
	for ; n > 0 && r.err == nil; n-- {
		body := reader{rest: r.sized()}
		if metered = m.function(metered[:0], &body); body.err != nil {
			return body.err
		}
		out = appendSized(out, metered)
	}
	m.file[code] = out
	return r.end()
}
