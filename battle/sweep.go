package battle

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/shelf"
)

// sweepEvery is how often one node of a cluster looks for results whose node died
// with nobody to notice. A sweep lists the whole store.
const sweepEvery = 10 * time.Minute

// A sweeper takes up stored results that no live process sees to.
type sweeper struct {
	wanted  chan struct{} // holds one wish for a sweep
	hosts   atomic.Bool   // this is known to be a game node
	mourned sync.Map      // the nodes on whose account a sweep is being called for
	watched sync.Map      // the ids of the marks that awaitRemains has
}

func (s *sweeper) want() {
	select {
	case s.wanted <- struct{}{}:
	default:
	}
}

// hosting notes a sign that this is a game node. The first is its start, as far
// as the store goes, which may be its own.
func (s *sweeper) hosting() {
	if !s.hosts.Swap(true) {
		s.want()
	}
}

var (
	ownsCall  = method[string, bool]("owns")
	sweepCall = method[struct{}, struct{}]("sweep")
)

func (k *Kind) answerOwns(_ context.Context, id string) (bool, error) {
	_, ours := k.results.Load(id)
	return ours, nil
}

func (k *Kind) answerSweep(context.Context, struct{}) (struct{}, error) {
	if k.inside.Leaving().Err() != nil {
		return struct{}{}, errLeaving
	}
	k.sweeper.want()
	return struct{}{}, nil
}

// callSweeper has a game node take up what a node that is dead or leaving has left.
func (k *Kind) callSweeper(ctx context.Context, gone fleet.NodeID) {
	f := k.inside.Fleet()
	if f == nil || k.config.Replays == nil || k.config.OnResult == nil {
		return
	}
	if _, asking := k.sweeper.mourned.LoadOrStore(gone, nil); asking {
		return
	}
	defer k.sweeper.mourned.Delete(gone)
	ask := func() (none struct{}, _ error) {
		node, err := f.Place(k.config.Name)
		if err != nil {
			return none, err
		}
		return sweepCall.call(ctx, k, node, none)
	}
	// A dead node is the fleet's choice until its lease has run out.
	giveUp := time.Now().Add(sweepEvery)
	k.retry(func() bool {
		_, err := ask()
		return err == nil || time.Now().After(giveUp)
	})
}

// recoverResults sweeps once in a lone server. In a cluster a game node sweeps
// when it starts and when it is asked to, and the least loaded one now and then.
func (k *Kind) recoverResults(context.Context) {
	ctx, f, s := k.inside.Leaving(), k.inside.Fleet(), &k.sweeper
	if f == nil {
		k.sweep()
		return
	}
	for wait := nodePause; ; wait = min(2*wait, sweepEvery) {
		select {
		case <-ctx.Done():
			return
		case <-s.wanted:
		case <-time.After(wait):
			if node, _ := f.Place(k.config.Name); node != f.Self() {
				continue
			}
		}
		// Nodes that were asked at once take turns, and a leaving one has let go.
		if !pause(ctx, 2*nodePause+rand.N(2*nodePause)) {
			return
		}
		select {
		case <-s.wanted:
		default:
		}
		s.hosts.Store(true)
		k.sweep()
		wait = sweepEvery
	}
}

func (k *Kind) sweep() {
	ctx, seen := k.inside.Draining(), make(map[string]bool)
	k.retry(func() bool {
		names, err := k.config.Replays.List(ctx)
		for _, name := range names {
			if id, ok := shelf.ID(name, shelf.Result); ok && !seen[id] {
				failure := k.recoverResult(ctx, id)
				seen[id], err = failure == nil, errors.Join(err, failure)
			}
		}
		if err != nil && ctx.Err() == nil {
			k.log(slog.LevelError, "the stored results could not all be read", "error", err)
		}
		return err == nil
	})
}

func (k *Kind) recoverResult(ctx context.Context, id string) error {
	_, watched := k.sweeper.watched.Load(id)
	if _, ours := k.results.Load(id); ours || watched {
		return nil
	}
	data, err := k.config.Replays.Get(ctx, resultName(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	p, err := parseResult(data)
	if err != nil || p.Match != id {
		k.inside.Log().Error("a stored result is unreadable or misnamed, and is left alone", "file", resultName(id), "error", err)
		return nil
	}
	switch {
	case p.Kind != k.config.Name || k.ownedElsewhere(ctx, p):
	case !p.runningUntil.IsZero():
		k.sweeper.watched.Store(id, nil)
		k.inside.Go(func(context.Context) { k.awaitRemains(p) })
	default:
		// Its node may have disowned it by finishing with it.
		if p.node != 0 {
			if _, err := k.config.Replays.Get(ctx, resultName(id)); errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		k.results.Store(id, nil)
		k.pursue(p)
	}
	return nil
}

// ownedElsewhere reports whether a live node says that it sees to a result.
func (k *Kind) ownedElsewhere(ctx context.Context, p *pending) bool {
	if self := k.self(); self == 0 || p.node == 0 || p.node == self {
		return false
	}
	owns, _ := ownsCall.call(ctx, k, p.node, p.Match)
	return owns
}
