package wasmfile

const (
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opLocalGet     = 0x20
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opFirstAccess  = 0x28
	opLastAccess   = 0x3e
	opConst        = 0x41
	opConst64      = 0x42
	opFloat        = 0x43
	opFloat64      = 0x44
	opLess         = 0x48
	opSub          = 0x6b
	opShiftRight   = 0x76
	opLastNumeric  = 0xc4
	opPrefix       = 0xfc

	// These follow opPrefix.
	lastConversion = 7
	memoryCopy     = 10
	memoryFill     = 11

	noResult  = 0x40
	maxLocals = 50_000 // as in browsers
)

// function appends the metered form of a function's body.
func (m *meter) function(out []byte, r *reader) []byte {
	mark := r.rest
	cost := 1 + len(mark)>>14 // a giant does more between two charges
	for groups, locals := r.count(), 0; groups > 0; groups-- {
		if locals += min(r.index(), maxLocals+1); locals > maxLocals {
			r.refuse("a function with more than %d locals", maxLocals)
		}
		r.byte()
	}
	charge := m.burn(nil, appendConst(nil, cost)...)
	out = append(append(out, r.since(mark)...), charge...)
	for r.more() {
		mark = r.rest
		switch op, operand := r.instruction(); {
		case op == opLoop:
			out = append(append(out, r.since(mark)...), charge...)
		case op == opCall:
			if out = appendIndex(append(out, opCall), operand+1); operand < m.imported {
				out = m.refuel(out)
			}
		case op == opPrefix && operand >= memoryCopy:
			size := appendIndex([]byte{opGlobalGet}, m.fuel+1)
			out = m.burn(appendIndex(append(out, opGlobalSet), m.fuel+1), append(size, opConst, 8, opShiftRight)...)
			out = append(append(out, size...), r.since(mark)...)
		case (op == opGlobalGet || op == opGlobalSet) && operand >= m.fuel:
			r.refuse("a use of a global that it does not declare")
		default:
			out = append(out, r.since(mark)...)
		}
	}
	return out
}

// burn appends: if fuel -= amount; fuel < 0 { fuel = refuel(fuel) }.
func (m *meter) burn(out []byte, amount ...byte) []byte {
	out = append(appendIndex(append(out, opGlobalGet), m.fuel), amount...)
	out = appendIndex(append(out, opSub, opGlobalSet), m.fuel)
	out = append(appendIndex(append(out, opGlobalGet), m.fuel), opConst, 0, opLess, opIf, noResult)
	return append(m.refuel(out), opEnd)
}

func (m *meter) refuel(out []byte) []byte {
	return appendIndex(append(appendIndex(append(out, opGlobalGet), m.fuel), opCall, 0, opGlobalSet), m.fuel)
}

// instruction reads one, and returns its operand where the meter needs it.
func (r *reader) instruction() (op byte, operand int) {
	switch op = r.byte(); {
	case op == opCall, op == opGlobalGet, op == opGlobalSet:
		operand = r.index()
	case op >= opBlock && op <= opIf, op == opBr, op == opBrIf, op >= opLocalGet && op <= opLocalTee, op > opLastAccess && op <= opConst64:
		r.skipNumber()
	case op == opCallIndirect, op >= opFirstAccess && op <= opLastAccess:
		r.skipNumber()
		r.skipNumber()
	case op == opBrTable:
		for range r.count() + 1 {
			r.skipNumber()
		}
	case op == opFloat:
		r.take(4)
	case op == opFloat64:
		r.take(8)
	case op == opPrefix:
		switch operand = r.index(); {
		case operand == memoryCopy:
			r.skipNumber()
			r.skipNumber()
		case operand == memoryFill:
			r.skipNumber()
		case operand > lastConversion:
			r.refuse("an instruction that Go does not write (%#x %d)", op, operand)
		}
	case op < opBlock, op == opElse, op == opEnd, op == opReturn, op == opDrop, op == opSelect, op > opFloat64 && op <= opLastNumeric:
	default:
		r.refuse("an instruction that Go does not write (%#x)", op)
	}
	return op, operand
}
