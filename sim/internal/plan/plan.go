// Package plan inspects a plain type once, then copies, encodes, decodes and
// compares its values straight from memory. It holds all of the kit's unsafe
// code: every pointer passed to a Node must point to a value of its Type.
package plan

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// MaxDepth bounds how deeply types nest, and so every recursion here.
const MaxDepth = 32

// lengthSize is the size of the count before a string or a slice.
const lengthSize = 4

// A Node is the plan of one type. It never changes once compiled.
type Node struct {
	Type   reflect.Type
	Kind   reflect.Kind
	Elem   *Node   // of an array or a slice
	Len    int     // of an array
	Fields []Field // of a struct, without the blank ones
	Masked bool    // a sim.Masked, whose Elem is the type of the number

	size  uintptr // in memory
	wire  uintptr // of the shortest encoding
	flat  bool    // holds no string or slice
	bools bool    // holds a bool
	data  []span  // what is encoded: no padding
	whole []span  // what is copied: with padding, which makes longer runs
	moves []move  // packs a flat value; nil if data holds more than runs
}

// A Field is a named part of a struct.
type Field struct {
	Name   string
	Node   *Node
	offset uintptr
}

// A span is a run of plain bytes or, with node, a string, slice or array.
type span struct {
	offset, size uintptr
	node         *Node
}

// header is the memory of a slice.
type header struct {
	data     unsafe.Pointer
	len, cap int
}

// Compile returns the plan of t, or an error that names the field at fault.
func Compile(t reflect.Type) (*Node, error) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return nil, errors.New("sim: big-endian machines are not supported")
	}
	return compile(t, t.String(), nil)
}

func compile(t reflect.Type, path string, outer []reflect.Type) (*Node, error) {
	if slices.Contains(outer, t) {
		return nil, errors.New(path + " contains itself; keep the nodes in one slice and link them by index")
	}
	if len(outer) >= MaxDepth {
		return nil, errors.New(path + " is nested more than " + strconv.Itoa(MaxDepth) + " deep; flatten it")
	}
	outer = append(outer, t)
	n := &Node{Type: t, Kind: t.Kind(), size: t.Size()}
	var err error
	switch n.Kind {
	case reflect.Bool, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		n.wire, n.flat, n.bools = n.size, true, n.Kind == reflect.Bool
		n.data = []span{{size: n.size}}
	case reflect.String:
		n.wire, n.data = lengthSize, []span{{node: n}}
	case reflect.Slice:
		err = n.compileSlice(path, outer)
	case reflect.Array:
		err = n.compileArray(path, outer)
	case reflect.Struct:
		err = n.compileStruct(path, outer)
	default:
		err = errors.New(path + " is " + t.String() + ", " + advice(n.Kind))
	}
	if err != nil {
		return nil, err
	}
	if n.flat {
		n.whole, n.moves = []span{{size: n.size}}, movesOf(n.data)
	} else if n.Kind != reflect.Struct {
		n.whole = []span{{node: n}}
	}
	return n, nil
}

func advice(k reflect.Kind) string {
	switch k {
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128:
		return "which differs between CPUs; use fixed.Num"
	case reflect.Int, reflect.Uint, reflect.Uintptr:
		return "whose width differs between CPUs; use int32 or int64"
	case reflect.Map:
		return "a map, whose order is random; use sim.Map"
	case reflect.Pointer, reflect.UnsafePointer:
		return "a pointer, which a snapshot cannot follow; use an index or a sim.Handle"
	case reflect.Interface:
		return "an interface, whose layout is unknown; use a struct with a field for its kind"
	default:
		return "which is not data; keep it outside the state"
	}
}

func (n *Node) compileSlice(path string, outer []reflect.Type) (err error) {
	if n.Elem, err = compile(n.Type.Elem(), path+"[]", outer); err != nil {
		return err
	}
	if n.Elem.wire == 0 {
		// Its length could not be checked against the bytes that follow.
		return errors.New(path + " is a slice of elements without data; use a count")
	}
	n.wire, n.bools, n.data = lengthSize, n.Elem.bools, []span{{node: n}}
	return nil
}

func (n *Node) compileArray(path string, outer []reflect.Type) (err error) {
	if n.Elem, err = compile(n.Type.Elem(), path+"[]", outer); err != nil {
		return err
	}
	n.Len = n.Type.Len()
	n.wire, n.flat, n.bools = n.Elem.wire*uintptr(n.Len), n.Elem.flat || n.Len == 0, n.Elem.bools
	switch {
	case n.wire == 0:
	case n.dense():
		n.data = []span{{size: n.size}}
	default:
		n.data = []span{{node: n}}
	}
	return nil
}

func (n *Node) compileStruct(path string, outer []reflect.Type) error {
	n.flat = true
	n.Masked = strings.HasPrefix(n.Type.Name(), "Masked[") &&
		n.Type.PkgPath()+"/internal/plan" == reflect.TypeFor[Node]().PkgPath()
	for i := range n.Type.NumField() {
		f := n.Type.Field(i)
		child, err := compile(f.Type, path+"."+f.Name, outer)
		if err != nil {
			return err
		}
		n.flat = n.flat && child.flat
		n.whole = appendSpans(n.whole, child.whole, f.Offset, true)
		if f.Name == "_" {
			if n.Masked {
				n.Elem = child.Elem
			}
			continue
		}
		n.Fields = append(n.Fields, Field{f.Name, child, f.Offset})
		n.wire += child.wire
		n.bools = n.bools || child.bools
		n.data = appendSpans(n.data, child.data, f.Offset, false)
	}
	return nil
}

// appendSpans joins runs that touch or, with overPadding, any two in a row.
func appendSpans(to, more []span, offset uintptr, overPadding bool) []span {
	for _, s := range more {
		s.offset += offset
		if s.node == nil && s.size == 0 {
			continue
		}
		if len(to) > 0 && s.node == nil {
			last := &to[len(to)-1]
			if last.node == nil && (overPadding || last.offset+last.size == s.offset) {
				last.size = s.offset + s.size - last.offset
				continue
			}
		}
		to = append(to, s)
	}
	return to
}

// dense reports whether a value's memory is its encoding.
func (n *Node) dense() bool { return n.flat && n.wire == n.size }

// elements returns the first element and the length of an array or a slice.
func (n *Node) elements(p unsafe.Pointer) (unsafe.Pointer, int) {
	if n.Kind == reflect.Array {
		return p, n.Len
	}
	h := (*header)(p)
	return h.data, h.len
}

// at returns element i of a row of values.
func (n *Node) at(first unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*n.size)
}

func memory(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }
