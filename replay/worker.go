package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/moments"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/sim"
)

// A Worker re-simulates the finished replays of a store that have no verdict,
// and stores their verdicts. Workers that scan one store may repeat each other's
// work; package cluster/verification shares it out.
type Worker struct {
	// Store is required.
	Store Store
	// Simulation is required. It returns the program for a replay, and may be
	// called concurrently. module is the one kept beside the replay, checked
	// against its hash, or nil. ctx ends when the program is no longer needed.
	Simulation func(ctx context.Context, h *Header, module []byte) (sim.Program, error)
	// Check, if set, gets each event of the re-simulation, and may be called
	// concurrently for different replays. An error makes the verdict Rejected.
	Check func(Moment) error
	// OnVerdict hears each verdict once it is stored. A crash in between loses
	// the call, but [LoadVerdict] has it.
	OnVerdict func(Verdict)
	// OnError hears why a replay has no verdict yet, or with id "" why the store
	// was not listed. By default it goes to slog. The two hooks run one at a time.
	OnError func(id string, err error)
	// Interval is the pause between looks at the store. The default is 5 s. It
	// doubles, up to an hour, for a replay that keeps failing.
	Interval time.Duration
	// Timeout bounds the work on one replay. The default is 10 minutes.
	Timeout time.Duration
	// Parallel is how many replays are verified at once. The default is GOMAXPROCS.
	Parallel int
}

// A Moment is a confirmed event of a match, for the game to check. It is valid
// only during the call.
type Moment struct {
	// Match is the match's id.
	Match string
	// Event is for sim.ReadEvent. Its ID has the tick.
	Event sim.Event
	// Machine has the state after that tick. Only read it: with sim.StateOf,
	// or for a module with Encode.
	Machine sim.Machine
}

type retry struct {
	at    time.Time
	pause time.Duration
}

// Run watches the store until ctx ends, and then finishes the replays in hand.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.check(); err != nil {
		return err
	}
	for retries := map[string]retry{}; ; {
		retries, _ = w.round(ctx, retries) // OnError has heard of it
		if !pause.For(ctx, w.interval()) {
			return nil
		}
	}
}

// Once verifies what the store holds now, and fails if a replay that it tried is
// left without a verdict. If ctx ends, it finishes the replays in hand.
func (w *Worker) Once(ctx context.Context) error {
	if err := w.check(); err != nil {
		return err
	}
	left, err := w.round(ctx, nil)
	if err == nil && len(left) > 0 {
		err = fmt.Errorf("replays left without a verdict: %d", len(left))
	}
	return err
}

func (w *Worker) check() error {
	if w.Store == nil || w.Simulation == nil {
		return errors.New("replay: a Worker needs a Store and a Simulation")
	}
	return nil
}

func (w *Worker) interval() time.Duration { return cmp.Or(max(w.Interval, 0), 5*time.Second) }
func (w *Worker) timeout() time.Duration  { return cmp.Or(max(w.Timeout, 0), 10*time.Minute) }

func (w *Worker) report(id string, err error) {
	if w.OnError != nil {
		w.OnError(id, err)
	} else {
		slog.Warn("a replay has no verdict yet", "id", id, "error", err)
	}
}

// round returns the replays to try again.
func (w *Worker) round(ctx context.Context, retries map[string]retry) (map[string]retry, error) {
	listing, cancel := context.WithTimeout(ctx, w.timeout())
	names, err := w.Store.List(listing)
	cancel()
	if ctx.Err() != nil {
		return nil, nil
	} else if err != nil {
		w.report("", err)
		return retries, fmt.Errorf("the store was not listed: %w", err)
	}
	judged := map[string]bool{}
	for _, id := range idsOf(names, shelf.Verdict) {
		judged[id] = true
	}
	var mu sync.Mutex // guards later and the hooks
	later := map[string]retry{}
	attempt := func(id string) {
		if ctx.Err() != nil {
			return
		}
		v, err := w.Judge(context.WithoutCancel(ctx), id)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			pause := min(max(2*retries[id].pause, w.interval()), time.Hour)
			later[id] = retry{time.Now().Add(pause), pause}
			w.report(id, err)
		} else if w.OnVerdict != nil {
			w.OnVerdict(v)
		}
	}
	var due []string
	for _, id := range idsOf(names, shelf.Replay) {
		if r := retries[id]; time.Now().Before(r.at) {
			later[id] = r
		} else if !judged[id] {
			due = append(due, id)
		}
	}
	var running sync.WaitGroup
	turns := make(chan struct{}, cmp.Or(max(w.Parallel, 0), runtime.GOMAXPROCS(0)))
	for _, id := range due {
		turns <- struct{}{}
		running.Go(func() {
			attempt(id)
			<-turns
		})
	}
	running.Wait()
	return later, nil
}

// Judge verifies one replay within Timeout and stores its verdict, over any that
// it had. It calls neither OnVerdict nor OnError, and may be called concurrently.
func (w *Worker) Judge(ctx context.Context, id string) (Verdict, error) {
	if err := w.check(); err != nil {
		return Verdict{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.timeout())
	defer cancel()
	data, err := Load(ctx, w.Store, id)
	if err != nil {
		return Verdict{}, err
	}
	v, err := w.verify(ctx, data)
	if err != nil {
		return v, err
	}
	v.ID = id
	name, _ := shelf.Name(id, shelf.Verdict) // Load accepted the id
	return v, w.Store.Put(ctx, name, shelf.VerdictFile(v))
}

func (w *Worker) verify(ctx context.Context, data []byte) (Verdict, error) {
	r, err := Parse(data)
	switch {
	case errors.Is(err, ErrVersion): // a newer worker may read it
		return Verdict{}, err
	case r == nil && errors.Is(err, ErrCutShort):
		return Verdict{Status: CutShort, Reason: err.Error()}, nil
	case r == nil:
		return Verdict{Status: Damaged, Reason: err.Error()}, nil
	case errors.Is(err, ErrDamaged):
		return Verdict{Match: r.Header.Match, Kind: r.Header.Kind, Status: Damaged, Reason: err.Error()}, nil
	}
	var module []byte
	if r.Header.Module != [32]byte{} {
		if module, err = LoadModule(ctx, w.Store, r.Header.Module); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Verdict{}, err
		}
	}
	program, err := w.Simulation(ctx, &r.Header, module)
	if err != nil {
		return Verdict{}, err
	}
	if w.Check != nil {
		program = moments.Watch(program, func(e sim.Event, m sim.Machine) error { return w.Check(Moment{r.Header.Match, e, m}) })
	}
	return Verify(ctx, r, program)
}
