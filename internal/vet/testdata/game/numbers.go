package game

import (
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/evenstep/evenstep/sim/fixed"
)

const (
	_ = math.MaxInt     // want width
	_ = math.MinInt + 1 // want width
	_ = math.MaxUint    // want width
	_ = bits.UintSize   // want width
	_ = strconv.IntSize // want width
	_ = math.MaxInt32
)

func address(p *int32, n uint32) {
	_ = uintptr(unsafe.Pointer(p)) // want address
	_ = uintptr(n)
}

func products(a, b fixed.Num, n int32) {
	_ = a * b       // want fixed
	_ = (a + 1) / b // want fixed
	a *= b          // want fixed
	a /= b          // want fixed
	a += b
	_ = a.Mul(b) * 2 / fixed.Num(n)
	_ = n * n
}
