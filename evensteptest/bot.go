package evensteptest

import (
	"context"
	"errors"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

// measureTimeout is how long a measured call may take before it is an error.
const measureTimeout = 10 * time.Second

// A Bot is one client of a run.
type Bot struct {
	*client.Client
	// Index counts from 0, in the order in which the bots start.
	Index int

	run   context.Context // Run's own, which outlasts the Duration
	tally *tally
}

// newBot adds counting to the game's own callbacks.
func newBot(run context.Context, index int, config client.Config, tally *tally) *Bot {
	game := config
	config.OnState = func(state client.State, reason error) {
		if state == client.Resuming {
			tally.fail("connection lost", reason)
		}
		if game.OnState != nil {
			game.OnState(state, reason)
		}
	}
	config.OnResync = func() {
		tally.fail("resync", nil)
		if game.OnResync != nil {
			game.OnResync()
		}
	}
	config.OnRefused = func(id wire.ID, err *wire.Error) {
		tally.fail("notify "+id.String(), err)
		if game.OnRefused != nil {
			game.OnRefused(id, err)
		}
	}
	return &Bot{Client: client.New(config), Index: index, run: run, tally: tally}
}

// Measure runs call, which should make one request with the context given, and
// reports whether it succeeded. Its time is counted as a round trip, or its
// failure as an error.
//
// The call gets 10 seconds, also beyond the run's Duration: dropping the calls
// that are still waiting at the end would flatter a slow server.
func (b *Bot) Measure(call func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(b.run, measureTimeout)
	defer cancel()
	start := time.Now()
	err := call(ctx)
	switch {
	case err == nil:
		b.tally.roundTrip(time.Since(start))
	case b.run.Err() == nil:
		b.tally.fail("call", err)
	}
	return err == nil
}

func (b *Bot) live(playing context.Context, plan *Bots) {
	defer b.Close()
	if plan.Subscribe != nil {
		plan.Subscribe(b)
	}
	if !b.logIn(playing) {
		return
	}
	ctx, cancel := context.WithCancel(playing)
	defer cancel()
	go func() {
		<-b.Done()
		cancel()
	}()
	err := plan.Play(ctx, b)
	switch ended := b.Err(); {
	case ended != nil && !errors.Is(ended, wire.ErrLoggedOut):
		b.tally.fail("session ended", ended)
	case err != nil && !errors.Is(err, ctx.Err()):
		b.tally.fail("play", err)
	}
}

func (b *Bot) logIn(playing context.Context) bool {
	ctx, cancel := context.WithTimeout(playing, connectTimeout)
	defer cancel()
	err := b.Connect(ctx)
	// A session that ends at once can do so before Connect returns.
	loggedIn := b.UserID() != ""
	if loggedIn {
		b.tally.connected(b.Client)
	} else if b.run.Err() == nil {
		b.tally.fail("connect", err)
	}
	return loggedIn
}
