package host

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/bench/internal/game"
)

// hostBattles starts a match for every ten who enlist, then calls started.
func hostBattles(srv *evenstep.Server, started func(context.Context) error) {
	kind := battle.Host(srv, game.Tally, battle.Config{TickRate: game.BattleRate})
	var mu sync.Mutex
	var roster []string
	evenstep.HandleNotify(srv, func(ctx context.Context, s *evenstep.Session, _ *game.Enlist) error {
		mu.Lock()
		defer mu.Unlock()
		if roster = append(roster, s.UserID()); len(roster) < game.BattleSize {
			return nil
		}
		_, err := kind.Start(ctx, battle.Options{Roster: roster})
		if roster = nil; err != nil {
			return err
		}
		return started(ctx)
	})
}

// A scrap is 64 bytes that the collector must follow.
type scrap struct {
	next *scrap
	_    [56]byte
}

// litter adds a handler that allocates 64 KiB, and keeps 64 MiB of that alive.
// A battle has no hook for its tick, so what it returns opens a room that ticks
// in step with a battle that has just started, and only notes the time.
func litter(srv *evenstep.Server, ticks *punctuality) func(context.Context) error {
	var kept [1024]atomic.Pointer[scrap]
	var turn atomic.Uint32
	allocate := func() {
		var list *scrap
		for range 1024 {
			list = &scrap{next: list}
		}
		kept[int(turn.Add(1))%len(kept)].Store(list)
	}
	for range kept {
		allocate()
	}
	evenstep.HandleNotify(srv, func(context.Context, *evenstep.Session, *game.Litter) error {
		allocate()
		return nil
	})
	clocks := evenstep.DefineRoom(srv, "clock", evenstep.RoomConfig[schedule]{
		TickRate: game.BattleRate,
		New:      func(*evenstep.Room) (*schedule, error) { return new(ticks.schedule(game.BattleRate)), nil },
		Tick:     func(s *schedule, _ time.Duration) { s.tick() },
	})
	return func(ctx context.Context) error {
		_, err := clocks.Create(ctx, evenstep.RoomOptions{Permanent: true})
		return err
	}
}
