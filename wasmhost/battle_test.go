//go:build !race

package wasmhost_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/zoo"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

// hostThree has the module spin in one match and trap in another, while a third goes on.
func hostThree(t *testing.T, module *wasmhost.Module) {
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	kind := battle.Host(srv, module, battle.Config{Trust: battle.Live})
	net, tame := evensteptest.Serve(t, srv), zoo.Game
	tame.Step = func(z *zoo.Zoo, t *sim.Tick[zoo.Input]) { // clients have no sandbox
		if !slices.ContainsFunc(t.Commands, func(c sim.Command) bool { return c.Kind != zoo.End }) {
			zoo.Game.Step(z, t)
		}
	}
	start := func() *battle.Match {
		c := net.Connect(evensteptest.ClientOptions{Subscribe: func(c *client.Client) {
			play.Listen(c, tame, play.Options{}, func(m *play.Match[zoo.Zoo, zoo.Input], err error) {
				if err != nil {
					t.Error(err)
					return
				}
				go func() { _, _ = m.Play(t.Context(), nil) }()
			})
		}})
		m, err := kind.Start(context.Background(), battle.Options{Roster: []string{c.UserID()}})
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	end := func(m *battle.Match, command uint16) battle.Outcome {
		time.Sleep(time.Second)
		if err := m.Command(t.Context(), command); err != nil {
			t.Fatal(err)
		}
		<-m.Done()
		return m.Outcome()
	}
	spinning, trapping, healthy := start(), start(), start()
	if o := end(spinning, zoo.Spin); o.Ending != battle.Failed || !errors.Is(o.Err, wasmhost.ErrTimeout) {
		t.Errorf("the spin: %+v", o)
	}
	if o := end(trapping, zoo.Exit); o.Ending != battle.Failed || !errors.Is(o.Err, wasmhost.ErrCrashed) {
		t.Errorf("the trap: %+v", o)
	}
	if o := end(healthy, zoo.End); o.Ending != battle.Finished || o.Ticks < 60 || o.Players[0].Desynced {
		t.Errorf("the third: %+v", o)
	}
}
