package replayfile

import (
	"errors"

	"github.com/evenstep/evenstep/sim"
)

// A File is a decoded replay. Its records are in the order of their writing.
type File struct {
	Header     Header
	Track      Track
	Hashes     []Hash
	KeyFrames  []KeyFrame
	Places     []Place
	End        *End
	InputBytes int
}

// Decode reads a file, and keeps references to data. Beside an error it returns
// what came before the flaw, or nil if that is not even the header.
func Decode(data []byte) (*File, error) { return decode(data, MaxMemory) }

func decode(data []byte, memory int) (*File, error) {
	c, err := openChunks(data)
	if err != nil {
		return nil, err
	}
	d := decoder{memory: memory}
	for d.File == nil || d.End == nil {
		at := c.offset
		kind, body, err := c.next()
		if err != nil {
			return d.File, err
		}
		if err := d.chunk(kind, &fields{rest: body}); err != nil {
			return d.File, &flaw{ErrDamaged, "in the chunk at byte " + itoa(at) + ", " + err.Error()}
		}
	}
	if c.offset < len(data) {
		return d.File, &flaw{ErrDamaged, itoa(len(data)-c.offset) + " bytes follow its end"}
	}
	return d.File, nil
}

type decoder struct {
	*File
	model  *model
	memory int
}

// fits records in f when the file has outgrown its memory.
func (d *decoder) fits(f *fields) bool {
	if f.err == nil && d.Track.Memory()+recordCost*(len(d.Hashes)+len(d.Places)+len(d.KeyFrames)) > d.memory {
		f.err = errors.New("the replay unpacks to more than " + itoa(d.memory) + " bytes")
	}
	return f.err == nil
}

func (d *decoder) tickOf(what string, f *fields) uint64 {
	tick := f.number("a tick", MaxTicks)
	if f.err == nil {
		f.err = recorded(what, tick, d.Track.First(), d.Track.Next())
	}
	return tick
}

func (d *decoder) chunk(kind byte, f *fields) error {
	switch {
	case (d.File == nil) != (kind == kindHeader):
		return errors.New("the header is missing or repeated")
	case kind == kindHeader:
		if h := f.header(); f.err == nil {
			d.File, d.model = &File{Header: h, Track: NewTrack(&h)}, newModel(&h)
		}
	case (kind == kindInputs || kind == kindEnd) && d.Track.First() > 0 && len(d.KeyFrames) == 0:
		return errNoStart
	case kind == kindInputs:
		d.InputBytes += headSize + len(f.rest) + sumSize
		d.inputs(f)
	case kind == kindHashes:
		for len(f.rest) > 0 && d.fits(f) {
			if h := (Hash{d.tickOf("a hash", f), f.word()}); f.err == nil {
				d.Hashes = append(d.Hashes, h)
			}
		}
	case kind == kindPlaces:
		for len(f.rest) > 0 && d.fits(f) {
			if p := f.place(d.Header.Players); f.err == nil {
				d.Places = append(d.Places, p)
			}
		}
	case kind == kindKeyFrame:
		k := KeyFrame{Tick: d.tickOf("a key frame", f), Size: int(f.number("a key frame's size", sim.MaxEncodedSize))}
		if k.Packed = f.take(uint64(len(f.rest))); d.fits(f) {
			d.KeyFrames = append(d.KeyFrames, k)
		}
	case kind == kindEnd:
		if end := f.end(d.Track.First(), d.Track.Next()); f.err == nil {
			d.End = end
		}
	case 'a' <= kind && kind <= 'z': // a later release's, which a reader can do without
		return nil
	default:
		return errors.New("the kind " + itoa(int(kind)) + " is unknown")
	}
	if f.err == nil && len(f.rest) > 0 {
		return errors.New(itoa(len(f.rest)) + " bytes are left over")
	}
	return f.err
}

var errInputs = errors.New("the inputs do not decode")

func (d *decoder) inputs(f *fields) {
	m, ticks := d.model, f.number("the number of ticks", MaxTicks)
	m.coder.Decode(f.take(uint64(len(f.rest))))
	for ; ticks > 0 && d.fits(f); ticks-- {
		if !m.tick(sim.Inputs{Number: d.Track.Next(), Held: m.now.Held, Presence: m.now.Presence}) || m.coder.Short() {
			f.err = errInputs
			return
		}
		f.err = d.Track.Append(&m.now)
	}
	if d.fits(f) && !m.coder.Spent() {
		f.err = errInputs
	}
}
