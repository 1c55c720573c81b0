package replayfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/evenstep/evenstep/sim"
)

// An Encoder builds a file. It refuses what Decode would refuse, and a refused
// call changes nothing.
type Encoder struct {
	// Bytes counts the chunks made so far, and InputBytes those of inputs.
	Bytes, InputBytes int

	model          *model
	first          uint64
	players        int32
	track          Track
	hashes, places []byte // bodies that wait for Flush
	out, body      []byte
	sum            uint32
	memory         int
	started, ended bool
}

// reserve keeps room for the end, and for inputs that code to twice their size.
func (e *Encoder) reserve(bytes, memory int) error {
	switch {
	case e.ended:
		return errors.New("the replay has ended")
	case e.Bytes+2*e.Waiting()+bytes > MaxFileSize-1<<20, e.memory+e.track.Memory()+memory > MaxMemory:
		return errors.New("the replay has reached its limit of " + itoa(MaxFileSize) + " bytes, packed or unpacked")
	}
	return nil
}

// NewEncoder starts a file.
func NewEncoder(h *Header) (*Encoder, error) {
	if h.Description == nil {
		return nil, errors.New("the header has no Description")
	}
	f := fields{rest: h.append(nil)}
	body := f.rest
	if f.header(); f.err != nil {
		return nil, f.err
	}
	e := &Encoder{model: newModel(h), first: h.FirstTick, players: h.Players, track: NewTrack(h), started: h.FirstTick == 0}
	e.out = append([]byte(signature), version)
	e.Bytes, e.sum = len(e.out), crc32.ChecksumIEEE(e.out)
	e.chunk(kindHeader, body)
	return e, nil
}

func (e *Encoder) chunk(kind byte, body []byte) {
	e.out, e.sum = appendChunk(e.out, e.sum, kind, body)
	e.Bytes += headSize + len(body) + sumSize
}

// Next returns the number of the tick that is due.
func (e *Encoder) Next() uint64 { return e.track.Next() }

// Waiting returns how many bytes of records Flush has yet to turn into chunks.
func (e *Encoder) Waiting() int { return e.track.Memory() + len(e.hashes) + len(e.places) }

// Tick adds the next tick's inputs.
func (e *Encoder) Tick(in *sim.Inputs) error {
	if !e.started {
		return errNoStart
	}
	cost := len(in.Held) + len(in.Presence) + 4 + commandCost*len(in.Commands)
	if err := e.reserve(2*cost, cost); err != nil {
		return err
	}
	return e.track.Append(in)
}

var errNoStart = errors.New("a replay that starts after tick 0 needs a key frame of the tick before its first")

// recorded checks that the state after tick follows from the inputs so far.
func recorded(what string, tick, first, next uint64) error {
	if tick >= next || tick+1 < first {
		return errors.New(what + " is of tick " + itoa(tick) + ", whose inputs are not recorded")
	}
	return nil
}

// Hash adds the hash of a recorded tick.
func (e *Encoder) Hash(h Hash) error {
	if err := errors.Join(e.reserve(0, recordCost), recorded("a hash", h.Tick, e.first, e.Next())); err != nil {
		return err
	}
	e.memory += recordCost
	e.hashes = binary.LittleEndian.AppendUint64(binary.AppendUvarint(e.hashes, h.Tick), h.Hash)
	return nil
}

// Place adds a note of who plays.
func (e *Encoder) Place(p Place) error {
	f := fields{rest: p.append(nil)}
	f.place(e.players)
	if err := errors.Join(e.reserve(len(p.User), recordCost), f.err); err != nil {
		return err
	}
	e.memory += recordCost
	e.places = p.append(e.places)
	return nil
}

// KeyFrame adds the state after a recorded tick.
func (e *Encoder) KeyFrame(k KeyFrame) error {
	if k.Size > sim.MaxEncodedSize {
		return errors.New("a key frame is larger than " + itoa(sim.MaxEncodedSize) + " bytes")
	}
	if err := errors.Join(e.reserve(len(k.Packed), recordCost), recorded("a key frame", k.Tick, e.first, e.Next())); err != nil {
		return err
	}
	e.seal()
	e.memory, e.started = e.memory+recordCost, true
	e.chunk(kindKeyFrame, append(binary.AppendUvarint(binary.AppendUvarint(nil, k.Tick), uint64(k.Size)), k.Packed...))
	return nil
}

// End closes the file.
func (e *Encoder) End(end *End) error {
	f := fields{rest: end.append(nil)}
	body := f.rest
	switch f.end(e.first, e.Next()); {
	case e.ended:
		return e.reserve(0, 0)
	case !e.started:
		return errNoStart
	case f.err != nil:
		return f.err
	}
	e.seal()
	e.chunk(kindEnd, body)
	e.ended = true
	return nil
}

func (e *Encoder) seal() {
	if t := &e.track; t.Next() > t.First() {
		e.model.coder.Encode(binary.AppendUvarint(e.body[:0], t.Next()-t.First()))
		for tick := t.First(); tick < t.Next(); tick++ {
			e.model.tick(t.At(tick))
		}
		e.body = e.model.coder.Finish()
		e.chunk(kindInputs, e.body)
		e.InputBytes += headSize + len(e.body) + sumSize
		e.memory += t.Memory()
		t.Restart(t.Next())
	}
	if len(e.places) > 0 {
		e.chunk(kindPlaces, e.places)
	}
	if len(e.hashes) > 0 {
		e.chunk(kindHashes, e.hashes)
	}
	e.hashes, e.places = e.hashes[:0], e.places[:0]
}

// Flush returns the file's next bytes, which hold all that was added and end
// with a whole chunk. They are valid until the next call of any method.
func (e *Encoder) Flush() []byte {
	e.seal()
	out := e.out
	e.out = e.out[:0]
	return out
}
