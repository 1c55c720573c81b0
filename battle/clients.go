package battle

import (
	"context"
	"slices"
	"sync"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// maxBuilds is how many simulations one client may announce.
const maxBuilds = 32

// clients hears, for all the kinds of a server, what comes through no seat.
type clients struct {
	kinds []*Kind // only read once the server serves

	mu     sync.Mutex
	builds map[*evenstep.Session][]*syspb.BattleBuild
}

func clientsOf(k *Kind) *clients {
	c := k.inside.Shared((*clients)(nil), func() any {
		c := &clients{builds: make(map[*evenstep.Session][]*syspb.BattleBuild)}
		evenstep.HandleNotify(k.srv, c.announce)
		evenstep.HandleBulk(k.srv, c.upload)
		return c
	}).(*clients)
	c.kinds = append(c.kinds, k)
	return c
}

func (c *clients) announce(_ context.Context, s *evenstep.Session, msg *syspb.BattleBuild) error {
	if max(len(msg.Kind), len(msg.Name), len(msg.Version)) > 1024 {
		return wire.ErrTooLarge
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	builds, known := c.builds[s]
	if !known {
		context.AfterFunc(s.Context(), func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.builds, s)
		})
	}
	builds = slices.DeleteFunc(builds, func(old *syspb.BattleBuild) bool { return old.Kind == msg.Kind && old.Name == msg.Name })
	if len(builds) == maxBuilds {
		return wire.ErrTooLarge
	}
	c.builds[s] = append(builds, msg)
	return nil
}

// announced returns what a session of this process has said of a kind's game.
func (c *clients) announced(k *Kind, s *evenstep.Session) (builds []version) {
	game := k.published()[0].Identity.Name
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, has := range c.builds[s] {
		if has.Kind == k.config.Name || has.Kind == "" && (has.Name == game || has.Name == k.config.Name) {
			id := sim.Identity{Name: has.Name, Version: has.Version, Kit: has.Kit, Layout: has.Layout, Assets: has.Assets}
			builds = append(builds, version{id, has.CanFetch})
		}
	}
	return builds
}
