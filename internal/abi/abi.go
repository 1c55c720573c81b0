// Package abi defines the bytes that pass between a simulation's WebAssembly
// module and its host; docs/webassembly.md is the specification. Modules are
// kept beside replays, so a host must go on loading every version. Adding an
// export does not raise the version. Modules link this package, so it imports
// nothing that package sim does not.
package abi

import (
	"errors"

	"github.com/evenstep/evenstep/internal/unpack"
	"github.com/evenstep/evenstep/sim"
)

// Version is what the export evenstep_abi returns.
const Version = 1

// A call returns the address of its reply:
//
//	0  4 bytes  OK, or Failed if what follows is an error's text
//	4  4 bytes  the length of what follows
const (
	ReplyHeader = 8
	OK, Failed  = 0, 1
)

const (
	commandSize = 4 + 1 + 2 + 4*8
	eventSize   = 8 + 8 + 4 + 2 + 1 + 4 // without its data
)

// AppendSetup appends the request of evenstep_open.
func AppendSetup(buf []byte, s sim.Setup) []byte {
	buf = unpack.AppendUint(buf, s.Seed, 8)
	return unpack.AppendBytes(unpack.AppendUint(buf, uint64(s.Players), 4), s.Data)
}

// ParseSetup reads what AppendSetup wrote. The result shares data's memory.
func ParseSetup(data []byte) (sim.Setup, error) {
	r := unpack.New(data)
	s := sim.Setup{Seed: r.Uint64(), Players: int32(r.Uint32()), Data: r.Bytes()}
	return s, finish(&r, "the setup is malformed")
}

// AppendInputs appends the request of evenstep_step.
func AppendInputs(buf []byte, in *sim.Inputs) []byte {
	buf = unpack.AppendBytes(unpack.AppendUint(buf, in.Number, 8), in.Held)
	buf = unpack.AppendUint(buf, uint64(len(in.Presence)), 4)
	for _, flags := range in.Presence {
		buf = append(buf, byte(flags))
	}
	buf = unpack.AppendUint(buf, uint64(len(in.Commands)), 4)
	for _, c := range in.Commands {
		buf = append(unpack.AppendUint(buf, uint64(c.Player), 4), c.Slot)
		buf = unpack.AppendUint(buf, uint64(c.Kind), 2)
		for _, arg := range c.Args {
			buf = unpack.AppendUint(buf, uint64(arg), 8)
		}
	}
	return buf
}

// ParseInputs reads what AppendInputs wrote, reusing in's slices. Held shares
// data's memory.
func ParseInputs(in *sim.Inputs, data []byte) error {
	r := unpack.New(data)
	*in = sim.Inputs{Number: r.Uint64(), Held: r.Bytes(), Presence: in.Presence[:0], Commands: in.Commands[:0]}
	for _, flags := range r.Bytes() {
		in.Presence = append(in.Presence, sim.Presence(flags))
	}
	for range r.Count(commandSize) {
		c := sim.Command{Player: int32(r.Uint32()), Slot: r.Uint8(), Kind: r.Uint16()}
		for i := range c.Args {
			c.Args[i] = int64(r.Uint64())
		}
		in.Commands = append(in.Commands, c)
	}
	return finish(&r, "the inputs are malformed")
}

// AppendEvents appends the reply of evenstep_step.
func AppendEvents(buf []byte, events []sim.Event) []byte {
	buf = unpack.AppendUint(buf, uint64(len(events)), 4)
	for i := range events {
		buf = AppendEvent(buf, &events[i])
	}
	return buf
}

// AppendEvent appends one event of such a list.
func AppendEvent(buf []byte, e *sim.Event) []byte {
	buf = unpack.AppendUint(unpack.AppendUint(buf, e.ID.Tick, 8), e.ID.Hash, 8)
	buf = unpack.AppendUint(unpack.AppendUint(buf, uint64(e.ID.Ordinal), 4), uint64(e.Kind), 2)
	var final byte
	if e.Final {
		final = 1
	}
	return unpack.AppendBytes(append(buf, final), e.Data)
}

// ParseEvents appends what AppendEvents wrote to events, as events of d. They
// share data's memory.
func ParseEvents(events []sim.Event, data []byte, d *sim.Description) ([]sim.Event, error) {
	r := unpack.New(data)
	count := r.Count(eventSize)
	if count > sim.MaxEvents {
		return nil, errors.New("there are more events than a tick may emit")
	}
	for range count {
		id := sim.EventID{Tick: r.Uint64(), Hash: r.Uint64(), Ordinal: r.Uint32()}
		kind, final := r.Uint16(), r.Uint8()
		e := d.Event(kind, r.Bytes())
		if int(kind) >= len(d.Events) || final > 1 || len(e.Data) > sim.MaxEventSize {
			return nil, errors.New("an event is not one that the game can emit")
		}
		e.ID, e.Final = id, final == 1
		events = append(events, e)
	}
	return events, finish(&r, "the events are malformed")
}

func finish(r *unpack.Reader, flaw string) error {
	if !r.Done() {
		return errors.New(flaw)
	}
	return nil
}
