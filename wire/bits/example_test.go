package bits_test

import (
	"fmt"

	"github.com/evenstep/evenstep/wire/bits"
)

func Example() {
	ground := bits.Axis{Min: -500, Max: 500, Step: 1.0 / 64} // 16 bits

	w := bits.NewWriter(nil)
	w.Uvarint(42)
	w.Coord(12.34, ground)
	w.Coord(9000, ground)
	w.Uint(5, 3)
	w.Bool(true)
	body, err := w.Finish()
	fmt.Println(len(body), "bytes", err)

	r := bits.NewReader(body)
	fmt.Println(r.Uvarint(), r.Coord(ground), r.Coord(ground), r.Uint(3), r.Bool(), r.Finish())

	r = bits.NewReader(body[:2])
	fmt.Println(r.Uvarint(), r.Coord(ground), r.Finish())
	// Output:
	// 6 bytes <nil>
	// 42 12.34375 500 5 true <nil>
	// 42 0 bits: at bit 8: the body ends early
}
