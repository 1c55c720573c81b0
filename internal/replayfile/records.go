package replayfile

import (
	"encoding/binary"
	"errors"

	"github.com/evenstep/evenstep/internal/describe"
	"github.com/evenstep/evenstep/sim"
)

// A Header is replay.Header, which explains its fields.
type Header struct {
	Module                  [32]byte
	Description             *sim.Description
	Match, Kind, RecordedBy string
	StartMillis             int64
	TickRate                int
	FirstTick, Seed         uint64
	Players                 int32
	Data                    []byte
	Roster                  []string
}

// A Hash is that of the state after a tick.
type Hash struct{ Tick, Hash uint64 }

// A KeyFrame is the state after a tick: Size bytes, packed by DEFLATE.
type KeyFrame struct {
	Tick   uint64
	Size   int
	Packed []byte
}

// A Place says who plays as Player from Tick on.
type Place struct {
	Tick   uint64
	Player int32
	User   string
}

// An End is replay.End, which explains its fields.
type End struct {
	Ticks, Hash        uint64
	HasResult          bool
	Kind               uint16
	Data               []byte
	Abort, Established string
}

const maxTickRate = 1 << 16

func appendBytes[T string | []byte](b []byte, v T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(v))), v...)
}

func (h *Header) append(b []byte) []byte {
	b = appendBytes(append(b, h.Module[:]...), describe.Append(nil, h.Description))
	b = appendBytes(appendBytes(appendBytes(b, h.Match), h.Kind), h.RecordedBy)
	b = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, uint64(h.StartMillis)), h.Seed)
	for _, v := range []uint64{uint64(h.TickRate), h.FirstTick, uint64(h.Players), uint64(len(h.Roster))} {
		b = binary.AppendUvarint(b, v)
	}
	for _, user := range h.Roster {
		b = appendBytes(b, user)
	}
	return appendBytes(b, h.Data)
}

func (f *fields) header() (h Header) {
	copy(h.Module[:], f.take(uint64(len(h.Module))))
	if encoded := f.bytes("the description", MaxData); f.err == nil {
		h.Description, f.err = describe.Parse(encoded)
	}
	h.Match, h.Kind, h.RecordedBy = f.text("the match's id"), f.text("the kind of battle"), f.text("the recorder's name")
	h.StartMillis, h.Seed = int64(f.word()), f.word()
	h.TickRate = int(f.number("the tick rate", maxTickRate))
	h.FirstTick = f.number("the first tick", MaxTicks-1)
	h.Players = int32(f.number("the number of players", sim.MaxPlayers))
	for range f.number("the length of the roster", uint64(h.Players)) {
		h.Roster = append(h.Roster, f.text("a user's id"))
	}
	h.Data = f.bytes("the set-up data", MaxData)
	if f.err == nil && (h.Description.InputSize < 0 || h.Description.InputSize > sim.MaxInputSize) {
		f.err = errors.New("a held input takes " + itoa(h.Description.InputSize) + " bytes")
	}
	return h
}

func (p Place) append(b []byte) []byte {
	return appendBytes(binary.AppendUvarint(binary.AppendUvarint(b, p.Tick), uint64(p.Player)), p.User)
}

func (f *fields) place(players int32) Place {
	p := Place{f.number("a place's tick", MaxTicks), int32(f.number("a place's player", sim.MaxPlayers)), f.text("a user's id")}
	if f.err == nil && p.Player >= players {
		f.err = errors.New("a place is that of player " + itoa(p.Player) + " in a match of " + itoa(players))
	}
	return p
}

func (e *End) append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(binary.AppendUvarint(b, e.Ticks), e.Hash)
	if e.HasResult {
		b = appendBytes(binary.AppendUvarint(b, uint64(e.Kind)+1), e.Data)
	} else {
		b = append(b, 0)
	}
	return appendBytes(appendBytes(b, e.Abort), e.Established)
}

func (f *fields) end(first, next uint64) *End {
	e := &End{Ticks: f.number("the match's length in ticks", next), Hash: f.word()}
	if kind := f.number("the result's kind", 1<<16); kind > 0 {
		e.HasResult, e.Kind, e.Data = true, uint16(kind-1), f.bytes("the result", sim.MaxEventSize)
	}
	e.Abort, e.Established = f.text("the reason"), f.text("how the result was established")
	if f.err == nil && (e.Ticks < first || e.Ticks == 0 && (e.Hash != 0 || e.HasResult)) {
		f.err = errors.New("the match ends before its first tick")
	}
	return e
}

// fields reads a chunk's body. After an error it returns zeros.
type fields struct {
	rest []byte
	err  error
}

var errShort = errors.New("a field is cut short")

func (f *fields) take(n uint64) (b []byte) {
	if f.err == nil && n > uint64(len(f.rest)) {
		f.err = errShort
	}
	if f.err == nil && n > 0 {
		b, f.rest = f.rest[:n:n], f.rest[n:]
	}
	return b
}

func (f *fields) word() uint64 {
	if b := f.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (f *fields) number(what string, most uint64) uint64 {
	v, n := binary.Uvarint(f.rest)
	switch {
	case f.err != nil:
	case n <= 0:
		f.err = errShort
	case v > most:
		f.err = errors.New(what + " is " + itoa(v) + ", outside 0 to " + itoa(most))
	default:
		f.rest = f.rest[n:]
		return v
	}
	return 0
}

func (f *fields) bytes(what string, most uint64) []byte {
	return f.take(f.number("the length of "+what, most))
}

func (f *fields) text(what string) string { return string(f.bytes(what, MaxText)) }
