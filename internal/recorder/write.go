package recorder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/replay"
)

// run is the recorder's goroutine.
func (r *Recorder) run(ctx context.Context, store replay.Store, h *replay.Header) {
	// A header that is refused must leave no file, so it waits in memory for one.
	var head bytes.Buffer
	var file io.WriteCloser
	out := &struct{ io.Writer }{&head}
	w, err := replay.NewWriter(out, *h)
	if err != nil {
		r.finish(err)
		return
	}
	name, err := shelf.Name(h.Match, shelf.Replay)
	if err == nil {
		err = r.timed(func() (err error) {
			file, err = store.Create(ctx, name)
			return err
		})
	}
	if err != nil {
		r.finish(fmt.Errorf("replay: %w", err))
		return
	}
	out.Writer = file
	var moduleErr error
	if err = r.timed(func() error { _, err := head.WriteTo(file); return err }); err == nil {
		// The header comes first, so that retention sees who needs the module.
		// Without its module a replay is still worth having.
		moduleErr = r.timed(func() error { return keepModule(ctx, store, h.Module, r.options.Module) })
		err = r.copyBatches(w, newBatch(h))
	}
	r.finish(errors.Join(err, moduleErr, r.timed(file.Close)))
}

func keepModule(ctx context.Context, store replay.Store, hash [32]byte, module []byte) error {
	if module == nil {
		return nil
	}
	if sha256.Sum256(module) != hash {
		return errors.New("replay: the module was not kept, as its SHA-256 is not the header's Module")
	}
	if err := store.Put(ctx, shelf.Module(hash), module); err != nil {
		return fmt.Errorf("replay: the module was not kept: %w", err)
	}
	return nil
}

// timed ends the recording if call takes too long, whether or not it returns.
func (r *Recorder) timed(call func() error) error {
	watch := time.AfterFunc(r.options.Timeout, func() { r.finish(ErrStoreTimeout) })
	defer watch.Stop()
	return call()
}

func (r *Recorder) copyBatches(w *replay.Writer, b *batch) error {
	every, first := time.NewTicker(r.options.FlushEvery), b.track.First()
	defer every.Stop()
	for {
		select {
		case <-r.wake:
		case <-every.C:
		}
		if b = r.swap(b); b == nil {
			return nil
		}
		err := r.timed(func() error {
			err := b.writeTo(w)
			if flushErr := w.Flush(); flushErr != nil {
				return flushErr
			}
			return err
		})
		r.mu.Lock()
		if !r.finished && err == nil {
			r.stats.Ticks = b.track.Next() - first
		}
		r.mu.Unlock()
		if err != nil || b.end != nil {
			return err
		}
	}
}

// swap trades a spent batch for the one that is filling, or nil once finished.
func (r *Recorder) swap(spent *batch) *batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	full := r.filling
	if full != nil {
		*spent = batch{track: spent.track, hashes: spent.hashes[:0], frames: spent.frames[:0], states: spent.states[:0]}
		spent.track.Restart(full.track.Next())
		r.filling = spent
	}
	return full
}

func (b *batch) writeTo(w *replay.Writer) error {
	tick, states := b.track.First(), b.states
	ticksBefore := func(end uint64) error {
		for ; tick < min(end, b.track.Next()); tick++ {
			if err := w.Tick(new(b.track.At(tick))); err != nil {
				return err
			}
		}
		return nil
	}
	// Records that are refused do not keep the others from being written.
	var refused error
	note := func(err error) {
		if refused == nil {
			refused = err
		}
	}
	for _, f := range b.frames {
		note(ticksBefore(f.tick + 1))
		note(w.KeyFrame(f.tick, states[:f.size]))
		states = states[f.size:]
	}
	note(ticksBefore(b.track.Next()))
	for _, p := range b.places {
		note(w.Place(p))
	}
	for _, h := range b.hashes {
		note(w.Hash(h.Tick, h.Hash))
	}
	if note(b.err); refused == nil && b.end != nil {
		return w.End(*b.end)
	}
	return refused
}

// finish reports the outcome, the first time that it is called.
func (r *Recorder) finish(err error) {
	r.mu.Lock()
	again := r.finished
	if !again {
		r.finished, r.filling, r.err = true, nil, err
	}
	r.mu.Unlock()
	if again {
		return
	}
	r.cancel(err)
	r.Flush()
	defer close(r.done)
	r.options.OnDone(r.stats, err)
}
