// Package p2p plays the matches that a server's package p2p hosts, in which
// inputs go straight from player to player.
//
// [Listen] takes the place of client/battle's, and hands over the same Match.
// docs/p2p.md is the guide.
//
// The package imports client/battle and pion, never the server.
package p2p

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"

	"github.com/pion/transport/v5"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/internal/bytematch"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/peernet"
	"github.com/evenstep/evenstep/internal/peerplay"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// Options are a client's choices. The zero value is a good default.
type Options struct {
	// Battle has those that any battle has. Its Load, Fetch and uploads serve
	// only the matches that the server relays.
	Battle battle.Options
	// RelayOnly keeps this player's addresses from the others. All their traffic
	// goes through TURN or the server.
	RelayOnly bool
	// Loopback looks for peers on this machine and nowhere else, for development.
	Loopback bool

	net transport.Net
}

func init() {
	peernet.Client = func(options any, net transport.Net) { options.(*Options).net = net }
	bytematch.Peers = func(options any) any { return options.(Options).battle() }
}

func (o Options) battle() battle.Options {
	return bytematch.WithSource(o.Battle, o.listen).(battle.Options)
}

// Listen is [battle.Listen] for a client that can play among peers. It hands
// over the game's relayed matches too, so call it instead of that, not beside it.
func Listen[State, Input any](
	c *client.Client, game sim.Game[State, Input], options Options, fn func(*battle.Match[State, Input], error),
) (cancel func()) {
	return battle.Listen(c, game, options.battle(), fn)
}

// A listener is one call of Listen. It belongs to the client's callbacks.
type listener struct {
	options Options
	program sim.Program
	name    string
	fn      func(*client.Seat, bytematch.Driver, error)
	matches map[*client.Seat]*match
}

func (o Options) listen(c *client.Client, program sim.Program, name string, fn func(*client.Seat, bytematch.Driver, error)) func() {
	l := &listener{options: o, program: program, name: name, fn: fn, matches: make(map[*client.Seat]*match)}
	cancels := []func(){
		client.On(c, l.offered),
		on(c, l, (*match).link), on(c, l, (*match).signal), on(c, l, (*match).datagram),
		on(c, l, func(m *match, state *syspb.PeerState) {
			// Until the first, the server may yet relay the match instead.
			if m.putState(state); !m.taken {
				m.taken = true
				fn(m.seat, m, nil)
			}
		}),
	}
	return func() {
		for _, cancel := range cancels {
			cancel()
		}
	}
}

func on[Msg any, PMsg wire.Pointer[Msg]](c *client.Client, l *listener, fn func(*match, PMsg)) func() {
	return client.On(c, func(msg PMsg, from *client.Seat) {
		if m := l.matches[from]; m != nil {
			fn(m, msg)
		}
	})
}

// offered stays silent about what it cannot play, which the server then relays.
func (l *listener) offered(offer *syspb.PeerOffer, seat *client.Seat) {
	d, err := l.program.Describe()
	start, unreadable := lockstep.ReadStart(offer.Start)
	if seat == nil || err != nil || unreadable != nil || offer.Version != peerplay.Version {
		return
	}
	if kind := l.options.Battle.Kind; offer.Kind != cmp.Or(kind, l.name) && (kind != "" || start.Identity.Name != l.name) {
		return
	}
	m := l.matches[seat]
	if m == nil {
		m = newMatch(l, seat, offer.Start, start)
		l.matches[seat] = m
		seat.OnLeft(func(reason error) {
			delete(l.matches, seat)
			if m.close(reason); !m.taken && errors.Is(reason, wire.ErrWrongBuild) {
				l.fn(seat, nil, reason)
			}
		})
	}
	m.reoffer()
	var build lockstep.Writer
	(&lockstep.Report{Kind: lockstep.KindReady, Identity: d.Identity}).Write(&build)
	if errors.Is(seat.Send(&syspb.PeerHello{Key: m.key.Public().(ed25519.PublicKey), Build: build.Bytes()}), wire.ErrQueueFull) {
		go leave(seat) // the server would wait for it for ever
	}
}

// leave can only fail if the seat is lost anyway.
func leave(seat *client.Seat) { _ = seat.Leave(context.Background()) }
