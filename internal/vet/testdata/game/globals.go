package game

import (
	"errors"
	"slices"
	"sync/atomic"
)

type counter struct{ n int32 }

func (c *counter) add()        { c.set(c.n + 1) }
func (c *counter) set(n int32) { c.n = n }
func (c *counter) get() int32  { return c.n }

type tally interface {
	add()
	get() int32
}

var hidden tally = &counter{}

var (
	total   counter
	pointer = &counter{}
	table   [4]int32
	list    = []int32{2, 1}
	byName  = map[string]*counter{}
	hits    atomic.Int32
	errFull = errors.New("full")
	later   = func() { table[0] = 1 } // want global

	//evenstep:allow a cache, which changes no result
	cache []int32
)

func init() {
	total.n = 1
	fill()
}

func fill()            { table[1] = 1 }
func bump(n *int32)    { *n++ }
func shared() *counter { return &total }

func write() {
	total = counter{}    // want global
	total.n++            // want global
	pointer.n += 2       // want global
	*pointer = total     // want global
	table[0] = 1         // want global
	delete(byName, "a")  // want global
	copy(table[:], list) // want global
	total.add()          // want global
	_ = pointer.add      // want global
	hits.Add(1)          // want global
	slices.Sort(list)    // want global
	bump(&table[2])      // want global
	shared().n = 1       // want global
	hidden.add()         // want global
	alias := byName["a"]
	alias.n = 1 // want global
}

func read() error {
	own, row, clone := total, table, slices.Clone(list)
	own.add()
	row[0] = total.get() + hidden.get() + hits.Load()
	clone[0] = byName["a"].get()
	copy(clone, list)
	cache = append(cache, list...)
	entry := &table[0]
	_ = *entry + int32(slices.Index(list, 1))
	return errFull
}
