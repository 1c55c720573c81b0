// Package battle plays the matches that a server's package battle hosts.
//
// [Listen] hands over a [Match] whenever the server seats the client in one. A
// game then calls [Match.Frame] from its render loop, and a bot calls
// [Match.Play]. [Offline] gives the same Match without a server.
//
// The package imports client, rollback and sim, never the server.
package battle

import (
	"context"
	"fmt"
	"sync"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// Options are a client's choices. Counts are ticks; the zero value is a good default.
type Options struct {
	// Kind, if set, takes only the matches of that kind of battle. Otherwise
	// those are taken whose simulation or kind has the game's name.
	Kind string
	// MaxPrediction bounds the unconfirmed ticks on display, up to 64. Beyond it
	// the display freezes. The default is a third of a second, and at least 8.
	MaxPrediction int
	// MaxSteps bounds the new ticks that one frame simulates: 32.
	MaxSteps int
	// Input delay adapts between MinDelay, 1 by default and none if negative,
	// and MaxDelay, a fifth of a second by default and at most 60.
	MinDelay, MaxDelay int
}

// Listen calls fn for each match of the game that the client is seated in,
// until cancel is called. Call it before Connect, so that a reloaded app finds
// its match again.
//
// fn is one of the client's callbacks and must not block. It gets an error in
// place of a match that cannot be played, and the seat is then given up. For
// another build of the simulation that is wire.ErrWrongBuild.
func Listen[State, Input any](
	c *client.Client, game sim.Game[State, Input], options Options, fn func(*Match[State, Input], error),
) (cancel func()) {
	return listen(c, game, game.Name, options, fn)
}

func listen[State, Input any](
	c *client.Client, game sim.Program, name string, options Options, fn func(*Match[State, Input], error),
) (cancel func()) {
	inboxes := make(map[*client.Seat]*inbox) // the callbacks'
	receive := func(from *client.Seat, data []byte, reliable bool) {
		if in := inboxes[from]; in != nil {
			in.put(data, reliable)
		}
	}
	cancels := []func(){
		client.On(c, func(msg *syspb.BattleTicks, from *client.Seat) { receive(from, msg.Data, false) }),
		client.On(c, func(msg *syspb.BattleFeed, from *client.Seat) { receive(from, msg.Data, true) }),
		client.On(c, func(msg *syspb.BattleStart, from *client.Seat) {
			if from == nil || inboxes[from] != nil || !options.takes(name, from, msg.Data) {
				receive(from, msg.Data, true)
				return
			}
			m, err := join[State, Input](game, options, from, msg.Data)
			if err == nil {
				inboxes[from] = &m.inbox
				from.OnLeft(func(reason error) {
					delete(inboxes, from)
					m.inbox.close(reason)
				})
			}
			fn(m, err)
		}),
	}
	return func() {
		for _, cancel := range cancels {
			cancel()
		}
	}
}

func (o Options) takes(game string, seat *client.Seat, start []byte) bool {
	if o.Kind != "" {
		return seat.Kind() == o.Kind
	}
	s, err := lockstep.ReadStart(start)
	return seat.Kind() == game || err != nil || s.Identity.Name == game
}

func join[State, Input any](game sim.Program, o Options, seat *client.Seat, start []byte) (*Match[State, Input], error) {
	m, err := newMatch[State, Input](o, func(o player.Options) (*player.Player, error) { return player.New(game, start, o) })
	if err != nil {
		go leave(seat)
		return nil, err
	}
	m.seat = seat
	if err := m.core.Err(); err != nil {
		m.send() // the server takes the seat away, and so knows why
		return nil, fmt.Errorf("%w: %w", wire.ErrWrongBuild, err)
	}
	return m, nil
}

// leave can only fail if the seat is lost anyway.
func leave(seat *client.Seat) { _ = seat.Leave(context.Background()) }

// Offline starts a match without a server, for debugging and practice. The
// caller has place 0 and the other players stay neutral. A tickRate of 0 is 30.
func Offline[State, Input any](game sim.Game[State, Input], setup sim.Setup, tickRate int) (*Match[State, Input], error) {
	return newMatch[State, Input](Options{}, func(o player.Options) (*player.Player, error) {
		return player.NewOffline(game, setup, tickRate, o)
	})
}

// maxPackets is how many may wait for a frame. Each repeats those before it.
const maxPackets = 16

// An inbox holds the server's messages until the next frame. The reliable ones
// are bounded by the server, which waits for frames to acknowledge them.
type inbox struct {
	mu                sync.Mutex
	reliable, packets [][]byte
	left              error
}

func (in *inbox) put(data []byte, reliable bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if reliable {
		in.reliable = append(in.reliable, data)
		return
	}
	if len(in.packets) == maxPackets {
		in.packets = append(in.packets[:0], in.packets[1:]...)
	}
	in.packets = append(in.packets, data)
}

func (in *inbox) close(reason error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.left = reason
}

// drain returns why the seat has ended, if it has.
func (in *inbox) drain(core *player.Player) (left error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, list := range [...][][]byte{in.reliable, in.packets} {
		for _, data := range list {
			_ = core.Receive(data) // counted in Stats.Malformed
		}
		clear(list)
	}
	in.reliable, in.packets = in.reliable[:0], in.packets[:0]
	if in.left != nil {
		core.Close()
	}
	return in.left
}
