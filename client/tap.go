package client

import (
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

func init() {
	tap.Later = func(c any, fn func()) { c.(*Client).later(fn) }
	tap.State = func(c any, version uint32) { c.(*Client).config.Version = version }
	tap.DialOnce = func(c any) { c.(*Client).dialsOnce = true }
	tap.Abandon = func(client any) {
		c := client.(*Client)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.conn != nil {
			c.conn.drop(wire.ErrDisconnected, true)
		}
		c.closeLocked(wire.ErrDisconnected)
	}
	tap.Check = func(c any) error {
		_, err := c.(*Client).config.check()
		return err
	}
	tap.On = func(c any, typ *wire.Type, deliver func(body []byte, seat uint64)) {
		c.(*Client).subscribe(typ, func(body []byte, from *Seat) error {
			if from == nil {
				deliver(body, 0)
			} else {
				deliver(body, from.Number())
			}
			return nil
		})
	}
	tap.Subscribe = func(c any, typ *wire.Type, deliver func(body []byte, seat any)) func() {
		return c.(*Client).subscribe(typ, func(body []byte, from *Seat) error {
			deliver(body, from)
			return nil
		})
	}
	tap.OnBulk = func(c any, typ *wire.Type, run func([]byte, wire.Incoming) error) func() {
		return c.(*Client).onBulk(typ, run)
	}
	tap.View = func(seat any, typ *wire.Type) ([]byte, bool) { return seat.(*Seat).view(typ) }
}
