package netsim

import (
	"container/heap"
	"slices"
	"time"
)

// An event is a datagram's arrival or, if it has a packet, a stream's next try.
type event struct {
	at       time.Time
	order    uint64 // settles ties
	datagram Datagram
	sender   *conn
	packet   *packet
}

// An agenda hands out events by time, and those of one time as they were added.
type agenda struct {
	events eventHeap
	added  uint64
}

func (a *agenda) add(e event) {
	a.added++
	e.order = a.added
	heap.Push(&a.events, &e)
}

func (a *agenda) next() (at time.Time, ok bool) {
	if len(a.events) == 0 {
		return time.Time{}, false
	}
	return a.events[0].at, true
}

func (a *agenda) take() *event { return heap.Pop(&a.events).(*event) }

func (a *agenda) removeDatagrams(dir Direction) (removed []Datagram) {
	a.events = slices.DeleteFunc(a.events, func(e *event) bool {
		if e.datagram.Dir&dir == 0 {
			return false
		}
		removed = append(removed, e.datagram)
		return true
	})
	heap.Init(&a.events)
	return removed
}

type eventHeap []*event

func (h eventHeap) Len() int      { return len(h) }
func (h eventHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *eventHeap) Push(e any)   { *h = append(*h, e.(*event)) }

func (h eventHeap) Less(i, j int) bool {
	if c := h[i].at.Compare(h[j].at); c != 0 {
		return c < 0
	}
	return h[i].order < h[j].order
}

func (h *eventHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
