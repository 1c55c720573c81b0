package battle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

const (
	maxModuleSize = 64 << 20
	keptModules   = 4
	// askEvery is how soon a download that broke off is asked for again.
	askEvery = 5 * time.Second
)

var errOtherModule = errors.New("what came has another SHA-256")

// A loader fetches modules, and keeps the newest few loaded.
type loader struct {
	client  *client.Client
	options Options

	mu     sync.Mutex
	loaded []loaded
}

type loaded struct {
	sum     [32]byte
	program sim.Program
}

func (l *loader) load(ctx context.Context, seat *client.Seat, sum [32]byte) (sim.Program, error) {
	l.mu.Lock()
	known := slices.Clone(l.loaded)
	l.mu.Unlock()
	if i := slices.IndexFunc(known, func(m loaded) bool { return m.sum == sum }); i >= 0 {
		return known[i].program, nil
	}
	module, err := l.fetch(ctx, seat, sum)
	if err != nil {
		return nil, err
	}
	program, err := l.options.Load(module)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loaded = append(l.loaded[max(0, len(l.loaded)+1-keptModules):], loaded{sum, program})
	return program, nil
}

// downloads has what each fetch waits for. A client has one handler for a type
// of transfer, however often Listen is called.
var downloads sync.Map // of *download

type download struct {
	client *client.Client
	sum    [32]byte
	module chan []byte
}

func (l *loader) fetch(ctx context.Context, seat *client.Seat, sum [32]byte) ([]byte, error) {
	if l.options.Fetch != nil {
		if module, err := l.options.Fetch(ctx, sum); err == nil && sha256.Sum256(module) == sum {
			return module, nil
		}
	}
	c := l.client
	d := &download{c, sum, make(chan []byte, 1)}
	downloads.Store(d, nil)
	defer downloads.Delete(d)
	client.OnBulk(c, func(msg *syspb.BattleModule, in wire.Incoming) error { return receiveModule(c, msg, in) })
	for {
		_, err := client.Call(ctx, seat, &syspb.BattleFetchReq{})
		if errors.Is(err, wire.ErrWrongBuild) {
			return nil, err
		}
		select {
		case module := <-d.module:
			if sha256.Sum256(module) != sum {
				return nil, errOtherModule
			}
			return module, nil
		case <-time.After(askEvery):
		case <-ctx.Done():
			return nil, fmt.Errorf("the seat ended first: %w", wire.ErrNoSeat)
		}
	}
}

func receiveModule(c *client.Client, msg *syspb.BattleModule, in wire.Incoming) error {
	var waiting []*download
	for key := range downloads.Range {
		if d := key.(*download); d.client == c && string(d.sum[:]) == string(msg.Sha256) {
			waiting = append(waiting, d)
		}
	}
	if waiting == nil {
		return wire.ErrTransferCancelled
	}
	module, err := io.ReadAll(io.LimitReader(in, maxModuleSize))
	if err != nil {
		return err
	}
	for _, d := range waiting {
		select {
		case d.module <- module:
		default:
		}
	}
	return nil
}

// views gives the states of an engine as the game's type. Those of a module are decoded.
type views[State any] struct {
	plan    *sim.Plan[State]
	states  *[rollback.Corrected + 1]State
	encoded []byte
	closed  bool
}

// close frees a module's memory, and keeps its last states.
func (v *views[State]) close(e *rollback.Engine) {
	if v.states != nil && !v.closed {
		v.closed = true
		e.Close()
	}
}

func (v *views[State]) at(e *rollback.Engine, at rollback.Moment) *State {
	switch {
	case v.closed && at > rollback.Previous:
		return nil
	case v.closed:
		return &v.states[at]
	case v.states != nil:
	case rollback.StateAt[State](e, rollback.Current) != nil:
		return rollback.StateAt[State](e, at)
	default:
		v.plan, _ = sim.NewPlan[State]() // the game was described
		v.states = new([rollback.Corrected + 1]State)
	}
	var err error
	if v.encoded, err = e.Encode(v.encoded[:0], at); err == nil && len(v.encoded) > 0 {
		err = v.plan.Decode(&v.states[at], v.encoded)
	}
	// After a failure, which stops the engine too, the last good state stays.
	if at > rollback.Previous && (err != nil || len(v.encoded) == 0) {
		return nil
	}
	return &v.states[at]
}
