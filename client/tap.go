package client

import (
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

func init() {
	tap.Later = func(c any, fn func()) { c.(*Client).later(fn) }
	tap.State = func(c any, version uint32) { c.(*Client).config.Version = version }
	tap.DialOnce = func(c any) { c.(*Client).dialsOnce = true }
	tap.On = func(client any, typ *wire.Type, deliver func(body []byte, seat uint64)) {
		c := client.(*Client)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.subs[typ.ID] = append(c.subs[typ.ID], &subscription{typ: typ, deliver: func(body []byte, from *Seat) error {
			if from == nil {
				deliver(body, 0)
			} else {
				deliver(body, from.Number())
			}
			return nil
		}})
	}
}
