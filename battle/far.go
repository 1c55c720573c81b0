package battle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// far is what a node keeps of a match that runs on another.
type far struct {
	node    fleet.NodeID
	seed    uint64
	starter bool

	mu      sync.Mutex
	players []Player      // as far as is known, for an outcome that never comes
	sent    chan struct{} // closed when the orders so far have been carried out; nil before the first
}

type sighting struct {
	Match   start
	Started time.Time
}

// following asks for what has happened beyond the first Left leaves.
type following struct {
	ID      string
	Left    int
	Starter bool
}

type news struct {
	Left []storedPlayer
	End  []byte // a resultFile
}

var (
	findCall   = method[string, sighting]("find")
	followCall = method[following, news]("follow")
)

// Find returns the running match with that id, on whichever node of a cluster it
// is. It fails with wire.ErrNoRoom if there is none, and with wire.ErrUnavailable
// if the node that had it is gone or out of reach. On a room's loop, call it
// through Room.Go.
func (k *Kind) Find(ctx context.Context, id string) (*Match, error) {
	if m := k.Match(id); m != nil && m.open.Load() {
		return m, nil
	}
	if m, ok := k.sighted.Load(id); ok {
		return m.(*Match), nil
	}
	node := k.elsewhere(id)
	if node == 0 {
		return nil, wire.ErrNoRoom
	}
	seen, err := findCall.call(ctx, k, node, id)
	switch {
	case fleet.Unreachable(err):
		return nil, wire.ErrUnavailable.With("cause", "the match's node is out of reach")
	case errors.Is(err, wire.ErrUnknownMessage): // that node has no such kind
		return nil, wire.ErrNoRoom
	case err != nil:
		return nil, err
	}
	found, known := k.sighted.LoadOrStore(id, k.newFarMatch(node, seen.Match, seen.Started))
	m := found.(*Match)
	if !known {
		m.follow(Options{}, func() {})
	}
	return m, nil
}

func (k *Kind) newFarMatch(node fleet.NodeID, s start, started time.Time) *Match {
	m := &Match{
		id: s.ID, started: started, roster: toStrings(s.Roster), identity: s.Identity,
		kind: k, far: &far{node: node, seed: s.Seed}, done: make(chan struct{}),
	}
	for place, user := range m.roster {
		if user != "" {
			m.far.players = append(m.far.players, Player{UserID: user, Place: place})
		}
	}
	m.open.Store(true)
	return m
}

// follow gives the match its outcome, runs the callbacks of o, and then release.
func (m *Match) follow(o Options, release func()) {
	k := m.kind
	work := func(context.Context) {
		defer release()
		var callbacks sync.WaitGroup
		defer callbacks.Wait()
		outcome, err := m.listen(func(p Player) {
			if m.far.note(p); o.OnLeave != nil {
				callbacks.Go(func() { m.callBack(func() { o.OnLeave(m, p) }) })
			}
		})
		if err != nil {
			outcome = Outcome{Ending: Shutdown, Provisional: true, Seed: m.far.seed, Players: m.far.known()}
		}
		m.outcome = outcome
		k.matches.CompareAndDelete(m.id, m)
		k.sighted.CompareAndDelete(m.id, m)
		close(m.done)
		if o.OnEnd != nil {
			callbacks.Go(func() { m.callBack(func() { o.OnEnd(m, outcome) }) })
		}
		if err != nil && m.far.starter && k.inside.Draining().Err() == nil {
			k.series.lost.Inc()
			k.log(slog.LevelWarn, "a match's node is lost", "match", m.id, "error", err)
		}
	}
	if k.inside.Draining().Err() == nil {
		k.inside.Go(work)
	} else {
		go work(context.Background()) // too late for the shutdown to wait for
	}
}

// listen waits for the outcome. A call that waits ends when its trunk breaks.
func (m *Match) listen(onLeave func(Player)) (Outcome, error) {
	ctx, f := m.kind.inside.Draining(), following{ID: m.id, Starter: m.far.starter}
	for {
		began := time.Now()
		n, err := insist(ctx, func() (news, error) { return followCall.await(ctx, m.kind, m.far.node, f) })
		if errors.Is(err, wire.ErrOutcomeUnknown) && time.Since(began) > nodeTimeout && ctx.Err() == nil {
			// The tries may have been spent on breaks that were far apart.
			if _, err = findCall.call(ctx, m.kind, m.far.node, m.id); !fleet.Unreachable(err) {
				continue
			}
		}
		if err != nil {
			return Outcome{}, err
		}
		for _, p := range n.Left {
			onLeave(p.player())
		}
		if f.Left += len(n.Left); n.End != nil {
			p, err := parseResult(n.End)
			if err != nil {
				return Outcome{}, err
			}
			return p.Outcome, nil
		}
	}
}

func (m *Match) callBack(fn func()) {
	defer func() {
		if v := recover(); v != nil {
			m.kind.inside.Metrics().Panics.WithLabelValues("room").Inc()
			m.kind.log(slog.LevelError, "game code panicked", "match", m.id, "panic", fmt.Sprint(v), "stack", string(debug.Stack()))
		}
	}()
	fn()
}

// note takes news of a player who has come or gone.
func (f *far) note(p Player) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.players, Player{UserID: p.UserID, Place: p.Place}); i >= 0 {
		f.players[i] = p
	} else {
		f.players = append(f.players, p)
	}
}

func (f *far) known() []Player {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.players)
}
