package battle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// placeTries is how often the fleet is asked for a node with any version.
const placeTries = 3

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

var (
	versionsCall = method[struct{}, []version]("versions")
	startCall    = method[start, refusal]("start")
)

// beacon names a kind of room that is never opened. Nodes tell each other their
// kinds of room, so the fleet can be asked for one that hosts a certain version.
func (k *Kind) beacon(id sim.Identity) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %d %d", k.config.Name, id.Name, id.Version, id.Kit, id.Layout, id.Assets))
	return fmt.Sprintf("battle-version-%x", sum[:8])
}

func (k *Kind) defineBeacon(id sim.Identity) {
	evenstep.DefineRoom(k.srv, k.beacon(id), evenstep.RoomConfig[struct{}]{
		New: func(*evenstep.Room) (*struct{}, error) { return nil, wire.ErrNoRoom }, ServerOnly: true,
	})
}

// place starts a match on the least loaded node that takes it.
func (k *Kind) place(ctx context.Context, f inside.Fleet, o Options, roster []entrant) (*Match, error) {
	release, ok := k.inside.Hold()
	defer release()
	if !ok {
		k.series.unplaced.Inc()
		return nil, fmt.Errorf("battle: %w", errLeaving)
	}
	var tried []fleet.NodeID
	var failure, mismatch error
	for _, kind := range k.placements(roster) {
		node, err := f.Place(kind)
		if err != nil || slices.Contains(tried, node) {
			failure = cmp.Or(failure, err)
			continue
		}
		tried = append(tried, node)
		switch m, err := k.startOn(ctx, node, o, roster); {
		case errors.Is(err, wire.ErrWrongBuild):
			mismatch = cmp.Or(mismatch, err)
		case unreachable(err) || errors.Is(err, wire.ErrShutdown):
			failure = cmp.Or(failure, error(wire.ErrUnavailable.With("cause", err)))
		default:
			return m, err
		}
	}
	k.series.unplaced.Inc()
	return nil, cmp.Or(mismatch, fmt.Errorf("battle: no node takes the match: %w", failure))
}

// placements are the kinds of room to ask the fleet for, in turn.
func (k *Kind) placements(roster []entrant) []string {
	kinds := []string{k.config.Name}
	add := func(id sim.Identity) {
		if name := k.beacon(id); !slices.Contains(kinds, name) {
			kinds = append(kinds, name)
		}
	}
	for _, e := range roster {
		for _, has := range e.builds[:min(len(e.builds), 2)] {
			add(has.Identity)
		}
	}
	for _, b := range k.published() {
		add(b.Identity)
	}
	return append(kinds, slices.Repeat(kinds[:1], placeTries-1)...)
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

func (k *Kind) answerVersions(context.Context, struct{}) ([]version, error) {
	if k.inside.Leaving().Err() != nil {
		return nil, errLeaving
	}
	return versionsOf(k.published()), nil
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
