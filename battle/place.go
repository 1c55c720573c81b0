package battle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

var errLeaving = wire.ErrUnavailable.With("cause", "the node is leaving")

// A start is a match as it is sent to its node. User ids are bytes wherever they
// cross, since JSON would mend one that is not UTF-8.
type start struct {
	ID       string
	Identity sim.Identity
	Roster   [][]byte
	Seed     uint64 `json:",string"`
	Data     []byte
}

// A refusal means that nothing has happened, and another node may be tried.
type refusal struct{ Reason *wire.Error }

var startCall = method[start, refusal]("start")

// place starts a match on the least loaded node that takes it.
func (k *Kind) place(ctx context.Context, f inside.Fleet, o Options, roster []entrant) (*Match, error) {
	release, ok := k.inside.Hold()
	defer release()
	if !ok {
		k.series.unplaced.Inc()
		return nil, fmt.Errorf("battle: %w", errLeaving)
	}
	first, err := f.Place(k.config.Name)
	var m *Match
	if err == nil {
		if m, err = k.startOn(ctx, first, o, roster); passable(err) {
			m, err = k.startOnAnother(ctx, first, err, o, roster)
		}
	}
	if fleet.Unreachable(err) || errors.Is(err, wire.ErrShutdown) {
		k.series.unplaced.Inc()
		if !errors.Is(err, wire.ErrUnavailable) { // it is known that nothing has happened
			err = wire.ErrUnavailable.With("cause", err)
		}
		return nil, fmt.Errorf("battle: no node takes the match: %w", err)
	}
	return m, err
}

// passable reports whether another node might take what one has refused.
func passable(err error) bool {
	return fleet.Unreachable(err) || errors.Is(err, wire.ErrShutdown) || errors.Is(err, wire.ErrWrongBuild)
}

// startOnAnother tries the other nodes that have a version for the roster.
func (k *Kind) startOnAnother(ctx context.Context, tried fleet.NodeID, refused error, o Options, roster []entrant) (*Match, error) {
	nodes := k.hosts()
	// Loads are reported late, so chance keeps a burst from landing on one node.
	loads := make(map[fleet.NodeID]float64)
	for _, n := range nodes {
		loads[n.ID] = float64(1+n.Rooms+n.Seats) / n.Weight * (1 + rand.Float64()/4)
	}
	slices.SortFunc(nodes, func(a, b fleet.Node) int { return cmp.Compare(loads[a.ID], loads[b.ID]) })
	versions, err := k.surveyed(ctx, nodes)
	if err != nil {
		return nil, err
	}
	for i, n := range nodes {
		if _, err := choose(versions[i], roster); err != nil || n.ID == tried {
			continue
		}
		m, err := k.startOn(ctx, n.ID, o, roster)
		if !passable(err) {
			return m, err
		}
		refused = err
	}
	return nil, refused
}

func (k *Kind) startOn(ctx context.Context, node fleet.NodeID, o Options, roster []entrant) (*Match, error) {
	if node == k.self() {
		return k.startHere(ctx, o, roster)
	}
	versions, err := versionsCall.call(ctx, k, node, struct{}{})
	if err != nil {
		return nil, err
	}
	i, err := choose(versions, roster)
	if err != nil {
		return nil, err
	}
	release := func() {}
	if o.OnEnd != nil || o.OnLeave != nil {
		var ok bool
		if release, ok = k.inside.Hold(); !ok {
			return nil, errLeaving
		}
	}
	s := start{ID: newID(node), Identity: versions[i].Identity, Roster: toBytes(o.Roster), Seed: o.Seed, Data: o.Data}
	m := k.newFarMatch(node, s, time.Now())
	// The id makes it safe to ask again. If no answer comes the players may be in
	// the match, so the caller gets it, with an outcome if its node stays silent.
	ctx = context.WithoutCancel(ctx)
	refused, err := insist(ctx, func() (refusal, error) { return startCall.call(ctx, k, node, s) })
	if refused.Reason != nil {
		err = refused.Reason
	} else if errors.Is(err, wire.ErrOutcomeUnknown) {
		k.log(slog.LevelWarn, "a match's node did not say whether it has begun", "match", s.ID)
		err = nil
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("battle: starting the match on another node: %w", err)
	}
	k.matches.Store(m.id, m)
	m.far.starter = true
	m.follow(o, release)
	return m, nil
}

// forRoster runs fn for each place that has a user. In a cluster it runs them at
// once, since each may wait for other nodes.
func (k *Kind) forRoster(roster []string, fn func(place int, user string)) {
	var wg sync.WaitGroup
	for place, user := range roster {
		switch {
		case user == "":
		case k.self() == 0:
			fn(place, user)
		default:
			wg.Go(func() { fn(place, user) })
		}
	}
	wg.Wait()
}

func toBytes(users []string) (all [][]byte) {
	for _, user := range users {
		all = append(all, []byte(user))
	}
	return all
}

func toStrings(users [][]byte) (all []string) {
	for _, user := range users {
		all = append(all, string(user))
	}
	return all
}
