package host

import (
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/world"
)

// A name is all the state that a walker has.
type name = *wrapperspb.StringValue

type plain struct {
	world.World[name]
	schedule schedule
}

func defineWorld(srv *evenstep.Server, players int, ticks *punctuality) {
	const defaultRate = 15
	ground, random := game.Plain(players), rand.New(rand.NewPCG(3, 3))
	world.Define(srv, game.WorldKind, world.Config[plain, name]{
		Map: ground, Capacity: players,
		Open: func(p *plain) error {
			p.schedule = ticks.schedule(defaultRate)
			return nil
		},
		Join: func(_ *plain, e *world.Entity[name]) error {
			e.Edit().Value = e.Member().UserID()
			if !e.Teleport(game.Anywhere(ground, random)) {
				return world.ErrNoGround
			}
			return nil
		},
		Tick: func(p *plain, _ time.Duration) { p.schedule.tick() },
	})
}
