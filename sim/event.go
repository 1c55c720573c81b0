package sim

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/evenstep/evenstep/sim/internal/plan"
)

const (
	// MaxEvents is the most events that one tick may emit.
	MaxEvents = 4096
	// MaxEventSize is the longest encoding of one event, in bytes.
	MaxEventSize = 4096

	kindSize = 2
	maxKinds = 1 << (8 * kindSize)
)

// An Event tells the renderer that something happened: a hit, a sound. It is a
// copy, so nothing that the renderer does with it reaches the state.
type Event struct {
	ID   EventID
	Kind uint16 // the index of its type in the game's Events
	Data []byte // its portable encoding, without a header
	// Final marks the match's result: see [Finish].
	Final bool

	node   *plan.Node // set by a Match
	layout *Layout    // set by a Description
}

// An EventID recognises an event when its tick is simulated again, whatever
// other events have appeared or vanished around it.
type EventID struct {
	Tick    uint64
	Hash    uint64 // of the event's kind and data
	Ordinal uint32 // how many equal events the tick emitted before it
}

// Emit reports an event, whose type must be listed in the game's Events. If it
// is not, or a limit is passed, the event is dropped and [Match.Step] says so.
// On a Tick that no Match is stepping, Emit does nothing.
func Emit[E, Input any](t *Tick[Input], event E) {
	if t.events != nil {
		t.events.add(t.Number, reflect.TypeFor[E](), unsafe.Pointer(&event), false)
	}
}

// Finish ends the match with this tick. It emits result as [Emit] would, as the
// final event. Further calls in the tick do nothing.
func Finish[E, Input any](t *Tick[Input], result E) {
	if t.events != nil && !t.events.finished {
		t.events.finished = true
		t.events.add(t.Number, reflect.TypeFor[E](), unsafe.Pointer(&result), true)
	}
}

// ReadEvent decodes an event into out, and reports whether it is of that type.
func ReadEvent[E any](e Event, out *E) bool {
	t, node := reflect.TypeFor[E](), e.node
	if e.layout != nil && e.layout.Type == t.String() {
		if n, err := plan.Compile(t); err == nil && layoutOf(n).Hash() == e.layout.Hash() {
			node = n
		}
	}
	return node != nil && node.Type == t && node.Decode(unsafe.Pointer(out), e.Data) == nil
}

// An eventLog gathers one tick's events in memory that the next reuses.
type eventLog struct {
	kinds  []*plan.Node
	events []Event
	bytes  []byte
	equals map[uint64]uint32 // by hash, how many so far
	err    error

	finished bool
}

func (l *eventLog) reset() {
	l.events, l.bytes, l.err, l.finished = l.events[:0], l.bytes[:0], nil, false
	clear(l.equals)
}

func (l *eventLog) kindOf(t reflect.Type) int {
	for kind, n := range l.kinds {
		if n.Type == t {
			return kind
		}
	}
	return -1
}

func (l *eventLog) add(tick uint64, t reflect.Type, event unsafe.Pointer, final bool) {
	kind := l.kindOf(t)
	if kind < 0 {
		l.drop(tick, t, "add its type to the game's Events")
		return
	}
	if len(l.events) == MaxEvents {
		l.drop(tick, t, "a tick may emit at most "+strconv.Itoa(MaxEvents))
		return
	}
	start := len(l.bytes)
	all := l.kinds[kind].Append(binary.LittleEndian.AppendUint16(l.bytes, uint16(kind)), event)
	data := all[start+kindSize : len(all) : len(all)]
	if len(data) > MaxEventSize {
		l.drop(tick, t, "an event may take at most "+strconv.Itoa(MaxEventSize)+" bytes")
		return
	}
	l.bytes = all
	hash := xxh3.Hash(all[start:])
	if final {
		hash = ^hash // a rollback must not take it for the same event, emitted plainly
	}
	l.events = append(l.events, Event{ID: EventID{tick, hash, l.equals[hash]}, Kind: uint16(kind), Data: data, Final: final, node: l.kinds[kind]})
	l.equals[hash]++
}

func (l *eventLog) drop(tick uint64, t reflect.Type, why string) {
	if l.err == nil {
		l.err = errors.New("sim: tick " + strconv.FormatUint(tick, 10) + " dropped the event " + t.String() + "; " + why)
	}
}
