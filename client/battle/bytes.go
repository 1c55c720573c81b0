package battle

import (
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/bytematch"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/sim"
)

func init() {
	type opaque = bytematch.Opaque
	bytematch.Listen = func(c *client.Client, program sim.Program, name string, options any, fn func(any, error)) {
		listen(c, program, name, options.(Options), func(m *Match[opaque, opaque], err error) { fn(m, err) })
	}
	bytematch.Offline = func(program sim.Program, setup sim.Setup, tickRate int) (any, error) {
		return newMatch[opaque, opaque](Options{}, func(o player.Options) (*player.Player, error) {
			return player.NewOffline(program, setup, tickRate, o)
		})
	}
	bytematch.Core = func(m any) *player.Player { return m.(*Match[opaque, opaque]).core }
	bytematch.WithSource = func(options any, source bytematch.Source) any {
		o := options.(Options)
		o.source = source
		return o
	}
	bytematch.DriverOf = func(m any) bytematch.Driver { return m.(driven).drivenBy() }
}

type driven interface{ drivenBy() bytematch.Driver }

func (m *Match[State, Input]) drivenBy() bytematch.Driver { return m.driver }

// adopt makes a Match of one from a Source.
func adopt[State, Input any](seat *client.Seat, d bytematch.Driver, options Options) (*Match[State, Input], error) {
	m, err := newMatch[State, Input](options, d.Open)
	if err != nil {
		go leave(seat)
		return nil, err
	}
	m.seat, m.driver = seat, d
	battles.Store(seat, nil)
	seat.OnLeft(func(error) { battles.Delete(seat) })
	return m, nil
}
