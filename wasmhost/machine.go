package wasmhost

import (
	"encoding/binary"
	"fmt"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/sim"
)

// A machine is a sim.Machine in an instance of its own.
type machine struct {
	*instance
	request []byte
	emitted []byte // the events' data, out of the module's reach
	events  []sim.Event
}

func (m *machine) do(c export, request []byte) ([]byte, error) {
	m.begin()
	return m.call(c, request)
}

func (m *machine) Step(in *sim.Inputs) ([]sim.Event, error) {
	m.request = abi.AppendInputs(m.request[:0], in)
	reply, err := m.do(callStep, m.request)
	if err != nil {
		return nil, err
	}
	m.emitted = append(m.emitted[:0], reply...)
	if m.events, err = abi.ParseEvents(m.events[:0], m.emitted, m.module.description); err != nil {
		return nil, m.malformed(callStep, err.Error())
	}
	return m.events, nil
}

func (m *machine) Save(slot int) error { return m.withSlot(callSave, slot) }

func (m *machine) Load(slot int) error { return m.withSlot(callLoad, slot) }

func (m *machine) withSlot(c export, slot int) error {
	if slot < 0 || slot >= sim.MaxSnapshots {
		return fmt.Errorf("wasmhost: there is no slot %d for a snapshot", slot)
	}
	m.request = binary.LittleEndian.AppendUint32(m.request[:0], uint32(slot))
	_, err := m.do(c, m.request)
	return err
}

func (m *machine) Hash() (uint64, error) {
	reply, err := m.do(callHash, nil)
	if err != nil {
		return 0, err
	}
	if len(reply) != 8 {
		return 0, m.malformed(callHash, "it is not 8 bytes long")
	}
	return binary.LittleEndian.Uint64(reply), nil
}

func (m *machine) Encode(buf []byte) ([]byte, error) {
	reply, err := m.do(callEncode, nil)
	return append(buf, reply...), err
}

func (m *machine) Decode(data []byte) error {
	_, err := m.do(callDecode, data)
	return err
}
