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
}
