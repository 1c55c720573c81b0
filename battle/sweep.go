package battle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/shelf"
)

// rollCallEvery is how often a game node looks whether another has gone.
const rollCallEvery = 500 * time.Millisecond

var ownsCall = method[string, bool]("owns")

func (k *Kind) answerOwns(_ context.Context, id string) (bool, error) {
	_, ours := k.results.Load(id)
	return ours, nil
}

// recoverResults takes up what other processes have left unacknowledged. In a
// cluster the oldest game node does so again whenever another has gone.
func (k *Kind) recoverResults(context.Context) {
	f := k.inside.Fleet()
	if f == nil {
		k.sweep()
		return
	}
	gameNodes := func() (ids []fleet.NodeID) {
		for _, n := range f.Nodes() {
			if n.Game {
				ids = append(ids, n.ID)
			}
		}
		return ids
	}
	known := gameNodes()
	if !slices.Contains(known, f.Self()) {
		return
	}
	for k.sweep(); pause.For(k.inside.Leaving(), rollCallEvery); {
		now := gameNodes()
		gone := slices.ContainsFunc(known, func(id fleet.NodeID) bool { return !slices.Contains(now, id) })
		if known = now; !gone {
			continue
		}
		if hosts := k.hosts(); len(hosts) > 0 && hosts[0].ID == f.Self() {
			k.sweep()
		}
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
	_, watched := k.watched.Load(id)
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
	if p.Kind != k.config.Name {
		return nil
	}
	switch owned, err := k.ownedElsewhere(ctx, p); {
	case owned || err != nil:
		return err
	case !p.runningUntil.IsZero():
		k.watched.Store(id, nil)
		k.inside.Go(func(context.Context) { k.awaitRemains(p) })
	default:
		// Its node may have disowned it by finishing with it.
		if p.node != 0 {
			if _, err := k.config.Replays.Get(ctx, resultName(id)); errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		if _, ours := k.results.LoadOrStore(id, nil); !ours {
			k.pursue(p)
		}
	}
	return nil
}

// ownedElsewhere reports whether a live node sees to a result. It fails for one
// that is silent but still has its lease.
func (k *Kind) ownedElsewhere(ctx context.Context, p *pending) (bool, error) {
	if self := k.self(); self == 0 || p.node == 0 || p.node == self {
		return false, nil
	}
	owns, err := ownsCall.call(ctx, k, p.node, p.Match)
	if ctx.Err() != nil || fleet.Unreachable(err) && slices.ContainsFunc(k.inside.Fleet().Nodes(), func(n fleet.Node) bool { return n.ID == p.node }) {
		return false, cmp.Or(ctx.Err(), err)
	}
	return owns, nil
}
