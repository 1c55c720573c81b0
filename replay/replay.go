package replay

import (
	"bytes"
	"cmp"
	"compress/flate"
	"fmt"
	"io"
	"slices"

	"github.com/evenstep/evenstep/internal/layout"
	"github.com/evenstep/evenstep/internal/replayfile"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/sim"
)

// What [Parse] can find wrong. Test for them with errors.Is.
var (
	// ErrCutShort is a file without its end, as a crash leaves it.
	ErrCutShort = replayfile.ErrCutShort
	// ErrDamaged is a file that was changed, or is no replay.
	ErrDamaged = replayfile.ErrDamaged
	// ErrVersion is a file in a version of the format that this build does not know.
	ErrVersion = replayfile.ErrVersion
)

// A Replay is a recorded match in memory. Only read it; then goroutines may
// share it.
type Replay struct {
	Header Header
	// Hashes and Places are in the order of their ticks.
	Hashes []Hash
	Places []Place
	// End is nil if the file stops before it.
	End *End
	// InputBytes is how much of the file the inputs take, framing included.
	InputBytes int

	track  replayfile.Track
	frames []replayfile.KeyFrame
	flaw   error
}

// Parse reads a replay, and keeps references to data. If the file is cut short
// or damaged after its header, Parse returns the error and also a Replay of all
// that came before.
func Parse(data []byte) (*Replay, error) {
	f, err := replayfile.Decode(data)
	if f == nil {
		return nil, err
	}
	r := &Replay{Header: headerOf(&f.Header), End: endOf(f.End), InputBytes: f.InputBytes, track: f.Track, frames: f.KeyFrames, flaw: err}
	for _, h := range f.Hashes {
		r.Hashes = append(r.Hashes, Hash(h))
	}
	for _, p := range f.Places {
		r.Places = append(r.Places, Place{p.Tick, p.Player, p.User})
	}
	slices.SortStableFunc(r.Hashes, byTick)
	slices.SortStableFunc(r.Places, func(a, b Place) int { return cmp.Compare(a.Tick, b.Tick) })
	slices.SortStableFunc(r.frames, func(a, b replayfile.KeyFrame) int { return cmp.Compare(a.Tick, b.Tick) })
	return r, err
}

func byTick(a, b Hash) int { return cmp.Compare(a.Tick, b.Tick) }

// ReadFile is [Parse] for a file.
func ReadFile(path string) (*Replay, error) {
	data, err := shelf.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Ticks returns the number of the tick after the last one recorded.
func (r *Replay) Ticks() uint64 { return r.track.Next() }

// played leaves out the ticks that were recorded after the match's end.
func (r *Replay) played() uint64 {
	if r.End != nil {
		return r.End.Ticks
	}
	return r.Ticks()
}

// Inputs returns a tick's inputs, in the replay's memory, and whether it has them.
func (r *Replay) Inputs(tick uint64) (sim.Inputs, bool) {
	if tick < r.track.First() || tick >= r.track.Next() {
		return sim.Inputs{}, false
	}
	return r.track.At(tick), true
}

// KeyFrames returns the ticks that have a key frame, in order.
func (r *Replay) KeyFrames() []uint64 {
	ticks := make([]uint64, len(r.frames))
	for i, k := range r.frames {
		ticks[i] = k.Tick
	}
	return ticks
}

// KeyFrame returns the encoded state after one of the ticks of KeyFrames.
func (r *Replay) KeyFrame(tick uint64) ([]byte, error) {
	i, ok := r.frameFrom(tick)
	if !ok {
		return nil, fmt.Errorf("the replay has no key frame of tick %d", tick)
	}
	return unpack(r.frames[i])
}

// frameFrom returns the first key frame at or after tick, and whether it is at it.
func (r *Replay) frameFrom(tick uint64) (int, bool) {
	return slices.BinarySearchFunc(r.frames, tick, func(k replayfile.KeyFrame, tick uint64) int { return cmp.Compare(k.Tick, tick) })
}

func unpack(k replayfile.KeyFrame) ([]byte, error) {
	state, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(k.Packed)), int64(k.Size)+1))
	if err != nil || len(state) != k.Size {
		return nil, fmt.Errorf("%w: the key frame of tick %d does not unpack to its %d bytes", ErrDamaged, k.Tick, k.Size)
	}
	return state, nil
}

// ResultText returns a result on one line, such as `Victory{"Team":1}`.
func (r *Replay) ResultText(result *Result) string {
	if result == nil {
		return "none"
	}
	if name, v, ok := r.event(result.Kind, result.Data); ok {
		return name + string(layout.AppendJSON(nil, v))
	}
	return fmt.Sprintf("unreadable (kind %d, bytes %x)", result.Kind, result.Data)
}

// event returns an event's type, without its package, and its value.
func (r *Replay) event(kind uint16, data []byte) (name string, v layout.Value, ok bool) {
	events := r.Header.Description.Events
	if int(kind) >= len(events) {
		return "", v, false
	}
	v, err := layout.Read(&events[kind], data)
	text := []byte(events[kind].Type)
	return layout.Name(string(text[bytes.IndexByte(text, '.')+1:])), v, err == nil
}
