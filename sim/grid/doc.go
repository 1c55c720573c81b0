// Package grid finds and checks paths on maps of square cells, with the same
// results on every machine.
//
// A [Map] is plain state, so its obstacles roll back with a simulation. A
// [Finder] is scratch: it finds shortest paths, and what it remembers never
// changes a result. Positions are in cells: cell (x, y) covers x ≤ X < x+1 and
// y ≤ Y < y+1. Code that should also run on a navigation mesh takes a
// [Navigator].
//
// Of Evenstep's packages it imports only sim/fixed; package mapfile loads maps.
// The manual is docs/grid.md.
package grid
