package game

import (
	"encoding/json"
	"iter"
	"reflect"
)

type herd struct{ members []counter }

func (h *herd) all() iter.Seq2[int, *counter] {
	return func(yield func(int, *counter) bool) {
		for i := range h.members {
			yield(i, &h.members[i])
		}
	}
}

var wild herd

func iterate(own *herd, v reflect.Value) {
	for i, c := range wild.all() {
		i += int(c.get())
		c.n = 1 // want global
	}
	for _, c := range own.all() {
		c.n = 1
	}
	_ = v.Seq()  // want map-order
	_ = v.Seq2() // want map-order
}

var document = []byte("[1]")

func decode(own []int32) {
	_ = json.Unmarshal(document, &list) // want global
	_ = json.Unmarshal(document, &own)
}
