// Package layout reads encoded states, inputs and events by their sim.Layout
// alone, without the game. Neither the bytes nor the layout need be trusted.
package layout

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

// A Value is an encoding that fits its layout.
type Value struct {
	Layout *sim.Layout
	Data   []byte
}

var errMisfit = errors.New("the bytes do not fit the layout")

// Read checks that data is one value of the layout l.
func Read(l *sim.Layout, data []byte) (Value, error) {
	// Empty structs take no bytes, so the data's length alone bounds nothing.
	steps := 1<<16 + 64*int64(len(data))
	if n, ok := measure(l, data, &steps); !ok || n != len(data) {
		return Value{}, errMisfit
	}
	return Value{l, data}, nil
}

// ReadState is Read for what sim.Machine's Encode wrote.
func ReadState(l *sim.Layout, state []byte) (Value, error) {
	const header = 9
	if len(state) < header || state[0] != 1 || binary.LittleEndian.Uint64(state[1:]) != l.Hash() {
		return Value{}, errors.New("the state was encoded with other fields, or in another version")
	}
	return Read(l, state[header:])
}

func width(kind string) int {
	switch kind {
	case "bool", "int8", "uint8":
		return 1
	case "int16", "uint16":
		return 2
	case "int32", "uint32":
		return 4
	case "int64", "uint64":
		return 8
	}
	return 0
}

// measure returns the length of the value at the start of b.
func measure(l *sim.Layout, b []byte, steps *int64) (size int, ok bool) {
	if *steps--; l == nil || *steps < 0 {
		return 0, false
	}
	count := uint64(l.Len)
	switch l.Kind {
	case "masked":
		return 16, len(b) >= 16 && len(l.Fields) == 2 && l.Elem != nil && width(l.Elem.Kind) > 0 &&
			width(l.Fields[0].Layout.Kind) == 8 && width(l.Fields[1].Layout.Kind) == 8
	case "struct":
		for i := range l.Fields {
			n, ok := measure(&l.Fields[i].Layout, b[size:], steps)
			if !ok {
				return 0, false
			}
			size += n
		}
		return size, true
	case "string", "slice":
		if len(b) < 4 {
			return 0, false
		}
		if count, size = uint64(binary.LittleEndian.Uint32(b)), 4; l.Kind == "string" {
			return size + int(count), count <= uint64(len(b)-size)
		}
	case "array":
	default:
		size = width(l.Kind)
		return size, size > 0 && size <= len(b)
	}
	for range count {
		n, ok := measure(l.Elem, b[size:], steps)
		if !ok {
			return 0, false
		}
		size += n
	}
	return size, true
}

// Len returns how many fields or elements v has.
func (v Value) Len() int {
	switch v.Layout.Kind {
	case "array":
		return v.Layout.Len
	case "slice":
		return int(binary.LittleEndian.Uint32(v.Data))
	}
	return len(v.Layout.Fields)
}

// parts returns a function that gives v's fields or elements in turn.
func (v Value) parts() func() Value {
	rest, i := v.Data, 0
	if v.Layout.Kind == "slice" {
		rest = rest[4:]
	}
	return func() (part Value) {
		if part.Layout = v.Layout.Elem; len(v.Layout.Fields) > 0 {
			part.Layout = &v.Layout.Fields[i].Layout
		}
		steps := int64(1 << 62)
		n, _ := measure(part.Layout, rest, &steps)
		part.Data, rest, i = rest[:n], rest[n:], i+1
		return part
	}
}

func (v Value) unmask() Value {
	plain := binary.LittleEndian.Uint64(v.Data) ^ binary.LittleEndian.Uint64(v.Data[8:])
	return Value{v.Layout.Elem, binary.LittleEndian.AppendUint64(nil, plain)[:width(v.Layout.Elem.Kind)]}
}

// scalar prints a bool or a number. Fixed-point numbers read as decimals, and
// angles in degrees.
func (v Value) scalar() string {
	var word [8]byte
	spare := 64 - 8*copy(word[:], v.Data)
	u := binary.LittleEndian.Uint64(word[:])
	switch l := v.Layout; {
	case l.Kind == "bool" && u < 2:
		return strconv.FormatBool(u == 1)
	case l.Kind[0] != 'i':
		return strconv.FormatUint(u, 10)
	case l.Type == "fixed.Num":
		return fixed.Num(u).String()
	case l.Type == "fixed.Angle":
		return fixed.Angle(u).String()
	}
	return strconv.FormatInt(int64(u<<spare)>>spare, 10)
}
