package battle

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

const (
	// surveyLife is how long what other nodes have published is taken as known.
	surveyLife    = 5 * time.Second
	surveyTimeout = 3 * time.Second
)

var versionsCall = method[struct{}, []version]("versions")

func (k *Kind) answerVersions(context.Context, struct{}) ([]version, error) {
	if k.inside.Leaving().Err() != nil {
		return nil, errLeaving
	}
	return versionsOf(k.published()), nil
}

// hosts returns the nodes that take new matches of the kind, oldest first.
func (k *Kind) hosts() []fleet.Node {
	return slices.DeleteFunc(slices.Clone(k.inside.Fleet().Nodes()), func(n fleet.Node) bool {
		return !n.Game || !n.Ready || !slices.Contains(n.Kinds, k.config.Name)
	})
}

// A listing is what one node had published at one time. It is asked for once.
type listing struct {
	asked    time.Time
	ready    chan struct{}
	versions []version // nil if the node did not say
}

// A survey spares the fleet a call to every node for every player.
type survey struct {
	mu       sync.Mutex
	listings map[fleet.NodeID]*listing
}

// surveyed returns the versions that each of the nodes has lately had.
func (k *Kind) surveyed(ctx context.Context, nodes []fleet.Node) ([][]version, error) {
	s, listings := &k.survey, make(map[fleet.NodeID]*listing, len(nodes))
	s.mu.Lock()
	for _, n := range nodes {
		l := s.listings[n.ID]
		if l == nil || time.Since(l.asked) > surveyLife {
			l = &listing{asked: time.Now(), ready: make(chan struct{})}
			go func() {
				defer close(l.ready)
				ctx, cancel := context.WithTimeout(k.inside.Draining(), surveyTimeout)
				defer cancel()
				l.versions, _ = versionsCall.await(ctx, k, n.ID, struct{}{})
			}()
		}
		listings[n.ID] = l
	}
	s.listings = listings
	s.mu.Unlock()

	var all [][]version
	for _, n := range nodes {
		select {
		case <-listings[n.ID].ready:
			all = append(all, listings[n.ID].versions)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return all, nil
}
