package main

import (
	"context"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/soak/internal/pb"
	"github.com/evenstep/evenstep/wire"
)

const slowKind, slowRate = "sabotage", 10

// sabotageConfig admits everyone, and leaks something of each kind for each login.
func sabotageConfig(config *evenstep.Config) {
	config.AdmitWhenOverloaded = true
	var leaked sync.Map
	begin := config.OnLogin
	config.OnLogin = func(ctx context.Context, s *evenstep.Session) {
		begin(ctx, s)
		file, _ := os.Open(os.DevNull)
		leaked.Store(file, make([]byte, 16<<10))
		go func() { select {} }()
	}
}

// sabotageServer kicks players, loses their messages, panics and ticks slowly.
func sabotageServer(srv *evenstep.Server) {
	evenstep.DefineRoom(srv, slowKind, evenstep.RoomConfig[struct{}]{
		TickRate: slowRate, Tick: func(*struct{}, time.Duration) { time.Sleep(2 * time.Second / slowRate) },
	})
	srv.Use(func(next evenstep.Handler) evenstep.Handler {
		return func(ctx context.Context, s *evenstep.Session, msg wire.Message) (wire.Message, error) {
			if _, numbered := msg.(*pb.Numbered); !numbered {
				return next(ctx, s, msg)
			}
			switch rand.N(300) {
			case 0:
				s.Kick(wire.ErrKicked)
			case 1:
				panic("sabotage")
			case 2:
				_, _ = s.Join(ctx, evenstep.JoinOptions{Kind: slowKind})
			}
			return next(ctx, s, msg)
		}
	})
}

// sabotageBots gives their fights a chance element.
func sabotageBots() {
	periods[slowKind] = time.Second / slowRate
	step := fight.Game.Step
	fight.Game.Step = func(a *fight.Arena, t *sim.Tick[fight.Input]) {
		if step(a, t); rand.N(200) == 0 {
			a.TimeLimit++
		}
	}
}
