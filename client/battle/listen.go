// Package battle plays the matches that a server's package battle hosts.
//
// [Listen] hands over a [Match] whenever the server seats the client in one. A
// game then calls [Match.Frame] from its render loop, and a bot calls
// [Match.Play]. [Offline] gives the same Match without a server.
//
// The package imports client, rollback and sim, never the server or a
// WebAssembly runtime.
package battle

import (
	"context"
	"fmt"
	"sync"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/bytematch"
	"github.com/evenstep/evenstep/internal/greet"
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

	// Load, if set, lets the client play another version of the game that has
	// the same state, input and events. It gets the match's module, fetched and
	// checked against its hash, and returns what wasmhost.Load makes of it.
	Load func(module []byte) (sim.Program, error)
	// Fetch, if set, is asked for a module first, as from a cache or a CDN. If it
	// fails, the module comes through the session.
	Fetch func(ctx context.Context, sha256 [32]byte) ([]byte, error)

	// NoUpload keeps the replay of a match that went out of step from the server.
	NoUpload bool
	// OnUpload, if set, hears what became of each upload, on its own goroutine.
	OnUpload func(match string, err error)

	source bytematch.Source // of further matches, set by client/p2p
}

// Listen calls fn for each match of the game that the client is seated in,
// until cancel is called. Call it before Connect, so that a reloaded app finds
// its match again.
//
// fn is one of the client's callbacks and must not block. It gets an error in
// place of a match that cannot be played, and the seat is then given up. For
// another build of the simulation that is wire.ErrWrongBuild. After a module
// had to be loaded, fn runs on a goroutine of its own.
func Listen[State, Input any](
	c *client.Client, game sim.Game[State, Input], options Options, fn func(*Match[State, Input], error),
) (cancel func()) {
	return listen(c, game, game.Name, options, fn)
}

func listen[State, Input any](
	c *client.Client, game sim.Program, name string, options Options, fn func(*Match[State, Input], error),
) (cancel func()) {
	l := &listener[State, Input]{client: c, options: options, loader: loader{client: c, options: options}}
	l.description, l.err = game.Describe()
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
			in := new(inbox)
			ctx, stop := context.WithCancel(context.Background())
			inboxes[from] = in
			battles.Store(from, nil)
			from.OnLeft(func(reason error) {
				delete(inboxes, from)
				battles.Delete(from)
				in.close(reason)
				stop()
			})
			if l.mustLoad(msg) {
				go func() { fn(l.loadAndJoin(ctx, from, in, msg)) }()
			} else {
				fn(l.join(game, from, in, msg))
			}
		}),
	}
	if options.source != nil {
		cancels = append(cancels, options.source(c, game, name, func(seat *client.Seat, d bytematch.Driver, err error) {
			if err != nil {
				fn(nil, err)
				return
			}
			fn(adopt[State, Input](seat, d, options))
		}))
	}
	if l.err == nil {
		id := l.description.Identity
		cancels = append(cancels, greet.With(c, &syspb.BattleBuild{
			Kind: options.Kind, Name: id.Name, Version: id.Version, Kit: id.Kit, Layout: id.Layout, Assets: id.Assets, CanFetch: options.Load != nil,
		}))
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

// A listener is one call of Listen.
type listener[State, Input any] struct {
	client      *client.Client
	description *sim.Description
	err         error // why there is no description
	options     Options
	loader      loader
}

func (l *listener[State, Input]) mustLoad(start *syspb.BattleStart) bool {
	s, err := lockstep.ReadStart(start.Data)
	if err != nil || l.err != nil || l.options.Load == nil || len(start.Module) != 32 {
		return false
	}
	own := l.description.Identity
	return s.Identity != own && s.Identity.Name == own.Name && s.Identity.Layout == own.Layout
}

func (l *listener[State, Input]) loadAndJoin(ctx context.Context, seat *client.Seat, in *inbox, start *syspb.BattleStart) (*Match[State, Input], error) {
	program, err := l.loader.load(ctx, seat, [32]byte(start.Module))
	if err != nil {
		leave(seat)
		return nil, fmt.Errorf("%w: the match's module could not be loaded: %w", wire.ErrWrongBuild, err)
	}
	return l.join(program, seat, in, start)
}

func (l *listener[State, Input]) join(program sim.Program, seat *client.Seat, in *inbox, start *syspb.BattleStart) (*Match[State, Input], error) {
	m, err := newMatch[State, Input](l.options, func(o player.Options) (*player.Player, error) { return player.New(program, start.Data, o) })
	if err != nil {
		go leave(seat)
		return nil, err
	}
	m.client, m.seat, m.inbox = l.client, seat, in
	copy(m.module[:], start.Module)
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
