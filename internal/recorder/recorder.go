// Package recorder writes a match into a replay store from a tick loop, which it
// never holds up. It builds on package replay.
package recorder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/replayfile"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// Why a [Recorder] gives up, besides its store's errors and refused records.
var (
	ErrBehind       = errors.New("replay: the store fell behind by more than MaxBuffer")
	ErrStoreTimeout = errors.New("replay: the store did not answer within Timeout")
)

// Options tune a [Recorder].
type Options struct {
	// Module is the module whose hash is Header.Module, to keep beside the
	// replay. It must not change.
	Module []byte
	// FlushEvery is the most play that a crash loses. The default is 3 s.
	FlushEvery time.Duration
	// MaxBuffer bounds the bytes of records that wait for the store, and
	// separately those of key frames. The default is 4 MiB.
	MaxBuffer int
	// Timeout is how long each write to the store may take. The default is 30 s.
	Timeout time.Duration
	// OnDone is called once, on another goroutine: when the replay is stored,
	// or as soon as recording fails. By default a failure goes to slog.
	OnDone func(Stats, error)
}

// Stats count what a [Recorder] has written.
type Stats struct {
	Ticks uint64
	// KeyFramesDropped counts those that did not fit MaxBuffer.
	KeyFramesDropped int
}

// A Recorder records a match into a store. Its recording methods copy their
// arguments to memory and never wait for the store; after a failure, or after
// End, they do nothing. So do those of a nil Recorder.
type Recorder struct {
	options Options
	wake    chan struct{}
	done    chan struct{}
	cancel  context.CancelCauseFunc

	mu       sync.Mutex // never held across I/O
	filling  *batch     // nil once finished
	closed   bool       // filling is the last batch
	stats    Stats
	finished bool
	err      error
}

// A batch is what the tick loop hands over at once.
type batch struct {
	track  replayfile.Track
	hashes []replay.Hash
	places []replay.Place
	frames []frame
	states []byte
	text   int
	end    *replay.End
	err    error // why nothing follows
}

type frame struct {
	tick uint64
	size int
}

func (b *batch) memory() int {
	return b.track.Memory() + 32*(len(b.hashes)+len(b.places)+len(b.frames)) + b.text
}

// has fails a record that comes before its tick. Left to the replay.Writer, that would
// show only when a flush happened to fall between the two.
func (b *batch) has(tick uint64) bool {
	if tick >= b.track.Next() {
		b.err = fmt.Errorf("replay: a hash or key frame of tick %d came before its inputs; call Tick first", tick)
	}
	return b.err == nil
}

func newBatch(h *replay.Header) *batch {
	shape := &replayfile.Header{Description: h.Description, Players: h.Players, FirstTick: h.FirstTick}
	b := &batch{track: replayfile.NewTrack(shape), hashes: make([]replay.Hash, 0, 128)}
	b.track.Grow(128)
	return b
}

// Record starts recording under the id h.Match. It returns at once, and every
// failure goes to OnDone. The caller must call End.
func Record(store replay.Store, h replay.Header, options Options) *Recorder {
	options.FlushEvery = cmp.Or(max(options.FlushEvery, 0), 3*time.Second)
	options.MaxBuffer = cmp.Or(max(options.MaxBuffer, 0), 4<<20)
	options.Timeout = cmp.Or(max(options.Timeout, 0), 30*time.Second)
	if options.OnDone == nil {
		options.OnDone = func(_ Stats, err error) {
			if err != nil {
				slog.Error("a replay was not recorded whole", "match", h.Match, "error", err)
			}
		}
	}
	h.Data, h.Roster = bytes.Clone(h.Data), slices.Clone(h.Roster)
	ctx, cancel := context.WithCancelCause(context.Background())
	r := &Recorder{options: options, wake: make(chan struct{}, 1), done: make(chan struct{}), cancel: cancel}
	if h.Description == nil || h.Players < 0 || h.Players > sim.MaxPlayers {
		go r.finish(fmt.Errorf("replay: a header needs a Description and 0 to %d Players", sim.MaxPlayers))
		return r
	}
	r.filling = newBatch(&h)
	go r.run(ctx, store, &h)
	return r
}

// add lets change add to the batch, unless recording is over.
func (r *Recorder) add(change func(*batch)) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.filling
	if b == nil || r.closed {
		return
	}
	change(b)
	if b.memory() > r.options.MaxBuffer && b.err == nil && b.end == nil {
		b.err = ErrBehind
	}
	r.closed = b.err != nil || b.end != nil
	if r.closed || len(b.frames) > 0 || b.memory() >= min(replayfile.ChunkSize, r.options.MaxBuffer/2) {
		r.Flush()
	}
}

// Tick records the confirmed inputs of the next tick.
func (r *Recorder) Tick(in *sim.Inputs) {
	r.add(func(b *batch) {
		if err := b.track.Append(in); err != nil {
			b.err = fmt.Errorf("replay: %w", err)
		}
	})
}

// Hash records the state's hash after a tick that is already recorded.
func (r *Recorder) Hash(tick, hash uint64) {
	r.add(func(b *batch) {
		if b.has(tick) {
			b.hashes = append(b.hashes, replay.Hash{Tick: tick, Hash: hash})
		}
	})
}

// Place notes that a place changed hands.
func (r *Recorder) Place(p replay.Place) {
	r.add(func(b *batch) { b.places, b.text = append(b.places, p), b.text+len(p.UserID) })
}

// KeyFrame records the encoded state after a tick that is already recorded.
func (r *Recorder) KeyFrame(tick uint64, state []byte) {
	r.add(func(b *batch) {
		if len(b.states)+len(state) > r.options.MaxBuffer {
			r.stats.KeyFramesDropped++
		} else if b.has(tick) {
			b.frames, b.states = append(b.frames, frame{tick, len(state)}), append(b.states, state...)
		}
	})
}

// Flush has what is recorded written soon, as after a desync or an error.
func (r *Recorder) Flush() {
	if r == nil {
		return
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// End finishes the replay.
func (r *Recorder) End(e replay.End) {
	if e.Result != nil {
		e.Result = &replay.Result{Kind: e.Result.Kind, Data: bytes.Clone(e.Result.Data)}
	}
	r.add(func(b *batch) { b.end = &e })
}

// Wait returns what OnDone got, once it has returned. Call it before the
// process exits, and not on a tick loop.
func (r *Recorder) Wait(ctx context.Context) (Stats, error) {
	if r == nil {
		return Stats{}, nil
	}
	select {
	case <-r.done:
		return r.stats, r.err
	case <-ctx.Done():
		return Stats{}, ctx.Err()
	}
}
