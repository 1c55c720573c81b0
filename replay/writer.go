package replay

import (
	"bytes"
	"cmp"
	"compress/flate"
	"fmt"
	"io"
	"sync"

	"github.com/evenstep/evenstep/internal/replayfile"
	"github.com/evenstep/evenstep/sim"
)

// A Writer records a match that no server hosts, such as one of a rollback.Engine.
// It belongs to one goroutine, and keeps none of its arguments' memory. A record
// that it refuses changes nothing; after a failed write every call fails.
type Writer struct {
	out io.Writer
	enc *replayfile.Encoder
	err error
}

// NewWriter writes the header.
func NewWriter(out io.Writer, h Header) (*Writer, error) {
	enc, err := replayfile.NewEncoder(h.file())
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	w := &Writer{out: out, enc: enc}
	return w, w.Flush()
}

func (w *Writer) added(err error) error {
	switch {
	case w.err != nil:
		return w.err
	case err != nil:
		return fmt.Errorf("replay: %w", err)
	case w.enc.Waiting() >= replayfile.ChunkSize:
		return w.Flush()
	}
	return nil
}

// Tick records the confirmed inputs of the next tick.
func (w *Writer) Tick(in *sim.Inputs) error { return w.added(w.enc.Tick(in)) }

// Hash records the state's hash after a tick that is already recorded.
func (w *Writer) Hash(tick, hash uint64) error {
	return w.added(w.enc.Hash(replayfile.Hash{Tick: tick, Hash: hash}))
}

// Place notes that a place changed hands.
func (w *Writer) Place(p Place) error {
	return w.added(w.enc.Place(replayfile.Place{Tick: p.Tick, Player: p.Player, User: p.UserID}))
}

// A deflater takes a megabyte, so matches share them.
var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	return w
}}

// KeyFrame records the encoded state after a tick that is already recorded.
func (w *Writer) KeyFrame(tick uint64, state []byte) error {
	var packed bytes.Buffer
	d := deflaters.Get().(*flate.Writer)
	d.Reset(&packed)
	_, _ = d.Write(state) // a Buffer takes everything
	_ = d.Close()
	deflaters.Put(d)
	if err := w.added(w.enc.KeyFrame(replayfile.KeyFrame{Tick: tick, Size: len(state), Packed: packed.Bytes()})); err != nil {
		return err
	}
	return w.Flush()
}

// End finishes the replay. It does not close the output.
func (w *Writer) End(e End) error {
	e.Ticks = cmp.Or(e.Ticks, w.enc.Next())
	if err := w.added(w.enc.End(e.file())); err != nil {
		return err
	}
	return w.Flush()
}

// Flush writes all that is recorded, as whole chunks.
func (w *Writer) Flush() error {
	if b := w.enc.Flush(); len(b) > 0 && w.err == nil {
		if _, err := w.out.Write(b); err != nil {
			w.err = fmt.Errorf("replay: %w", err)
		}
	}
	return w.err
}
