package battle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// A version is a simulation that a server or a client has.
type version struct {
	Identity sim.Identity
	// Modular is set by a server that has its module, or a client that loads modules.
	Modular bool
}

func versionsOf(builds []*build) (versions []version) {
	for _, b := range builds {
		versions = append(versions, version{b.Identity, b.module != nil})
	}
	return versions
}

// An entrant is a user, and what their client has announced.
type entrant struct {
	user   string
	builds []version
}

var buildsCall = method[[]byte, []version]("builds")

func (k *Kind) find(ctx context.Context, user string) (*evenstep.Session, error) {
	s, err := k.srv.Find(ctx, user)
	if err != nil {
		return nil, fmt.Errorf("battle: the user %q: %w", user, err)
	}
	return s, nil
}

// entrant asks the user's gateway, which is where announcements arrive.
func (k *Kind) entrant(ctx context.Context, user string) (e entrant, err error) {
	s, err := k.find(ctx, user)
	if err != nil {
		return e, err
	}
	f := k.inside.Fleet()
	if e.user = user; f == nil || f.Holder(s) == f.Self() {
		e.builds = k.clients.announced(k, s)
	} else if e.builds, err = buildsCall.call(ctx, k, f.Holder(s), []byte(user)); fleet.Unreachable(err) {
		return e, fmt.Errorf("battle: the user %q: %w", user, wire.ErrUnavailable.With("cause", "their gateway is out of reach"))
	} else if err != nil {
		return e, fmt.Errorf("battle: the user %q: %w", user, err)
	}
	return e, nil
}

func (k *Kind) answerBuilds(_ context.Context, user []byte) ([]version, error) {
	s := k.srv.Session(string(user))
	if s == nil {
		return nil, wire.ErrNoSession
	}
	return k.clients.announced(k, s), nil
}

// canRun takes a client that has said nothing to run anything. It is refused
// when it loads if it does not.
func (e entrant) canRun(v version) bool {
	return len(e.builds) == 0 || slices.ContainsFunc(e.builds, func(has version) bool {
		own, want := has.Identity, v.Identity
		return own == want || has.Modular && v.Modular && own.Name == want.Name && own.Layout == want.Layout
	})
}

// choose returns the index of the first version that everyone has or can fetch.
func choose(versions []version, roster []entrant) (int, error) {
	var lacks []string
	for chosen, v := range versions {
		i := slices.IndexFunc(roster, func(e entrant) bool { return !e.canRun(v) })
		if i < 0 {
			return chosen, nil
		}
		lacks = append(lacks, fmt.Sprintf("%q cannot run version %q", roster[i].user, v.Identity.Version))
	}
	return 0, fmt.Errorf("battle: no version suits the whole roster (%s): %w", strings.Join(lacks, "; "), wire.ErrWrongBuild)
}

// VersionsFor returns the published versions that a user has or can fetch, newest
// first, so that only those with one in common are matched. In a cluster they are
// those of all game nodes, the newest node's first, as of up to 5 s ago. It fails
// with wire.ErrNoSession or wire.ErrUnavailable. On a room's loop, call it through
// Room.Go.
func (k *Kind) VersionsFor(ctx context.Context, userID string) (versions []sim.Identity, _ error) {
	e, err := k.entrant(ctx, userID)
	if err != nil {
		return nil, err
	}
	published := versionsOf(k.published())
	if k.self() != 0 {
		byNode, err := k.surveyed(ctx, k.hosts())
		if err != nil {
			return nil, err
		}
		slices.Reverse(byNode)
		if published = slices.Concat(byNode...); len(published) == 0 {
			return nil, wire.ErrUnavailable.With("cause", "no game node")
		}
	}
	for _, v := range published {
		if e.canRun(v) && !slices.Contains(versions, v.Identity) {
			versions = append(versions, v.Identity)
		}
	}
	return versions, nil
}
