// Package guest is a module's side of the ABI, in portable Go. Package
// export/wasm binds each method to an export.
package guest

import (
	"encoding/binary"
	"errors"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/internal/describe"
	"github.com/evenstep/evenstep/internal/unpack"
	"github.com/evenstep/evenstep/sim"
)

// A Guest serves one host, one call at a time.
type Guest struct {
	Program sim.Program

	request, reply []byte
	machine        sim.Machine
	inputs         sim.Inputs
	seat           seat
}

// A Handler appends its answer to reply. It must not keep request.
type Handler func(g *Guest, reply, request []byte) ([]byte, error)

// Reserve returns room for requests of up to size bytes, which stays in place
// until the next Reserve.
func (g *Guest) Reserve(size uint32) []byte {
	if uint64(size) > uint64(len(g.request)) {
		g.request = make([]byte, size)
	}
	return g.request
}

// Serve hands the first size reserved bytes to a handler, and returns the
// reply with its header, valid until the next Serve.
func (g *Guest) Serve(size uint32, handle Handler) []byte {
	header := unpack.AppendUint(g.reply[:0], abi.OK, abi.ReplyHeader)
	var err error
	switch {
	case g.Program == nil:
		err = errors.New("the module has no game; call wasm.Export from an init function, as main never runs")
	case uint64(size) > uint64(len(g.request)):
		err = errors.New("the request is longer than the room reserved for it")
	default:
		g.reply, err = handle(g, header, g.request[:size:size])
	}
	if err != nil {
		g.reply = append(unpack.AppendUint(header[:0], abi.Failed, abi.ReplyHeader), err.Error()...)
	}
	binary.LittleEndian.PutUint32(g.reply[4:], uint32(len(g.reply)-abi.ReplyHeader))
	return g.reply
}

var errNoMatch = errors.New("no match is open")

func (g *Guest) Describe(reply, _ []byte) ([]byte, error) {
	d, err := g.Program.Describe()
	if err != nil {
		return nil, err
	}
	return describe.Append(reply, d), nil
}

// Open starts a match in place of any other.
func (g *Guest) Open(reply, request []byte) ([]byte, error) {
	setup, err := abi.ParseSetup(request)
	if err == nil {
		g.machine, err = g.Program.Open(setup)
	}
	return reply, err
}

func (g *Guest) Step(reply, request []byte) ([]byte, error) {
	if g.machine == nil {
		return nil, errNoMatch
	}
	if err := abi.ParseInputs(&g.inputs, request); err != nil {
		return nil, err
	}
	events, err := g.machine.Step(&g.inputs)
	return abi.AppendEvents(reply, events), err
}

func (g *Guest) Save(reply, request []byte) ([]byte, error) {
	return reply, g.withSlot(request, sim.Machine.Save)
}

func (g *Guest) Load(reply, request []byte) ([]byte, error) {
	return reply, g.withSlot(request, sim.Machine.Load)
}

func (g *Guest) withSlot(request []byte, use func(sim.Machine, int) error) error {
	if g.machine == nil {
		return errNoMatch
	}
	if len(request) != 4 {
		return errors.New("the slot is malformed")
	}
	return use(g.machine, int(int32(binary.LittleEndian.Uint32(request))))
}

func (g *Guest) Hash(reply, _ []byte) ([]byte, error) {
	if g.machine == nil {
		return nil, errNoMatch
	}
	hash, err := g.machine.Hash()
	return unpack.AppendUint(reply, hash, 8), err
}

func (g *Guest) Encode(reply, _ []byte) ([]byte, error) {
	if g.machine == nil {
		return nil, errNoMatch
	}
	return g.machine.Encode(reply)
}

func (g *Guest) Decode(reply, request []byte) ([]byte, error) {
	if g.machine == nil {
		return nil, errNoMatch
	}
	return reply, g.machine.Decode(request)
}

func (g *Guest) Close(reply, _ []byte) ([]byte, error) {
	if g.machine != nil {
		g.machine.Close()
		g.machine = nil
	}
	return reply, nil
}
