package client

import (
	"slices"

	"github.com/evenstep/evenstep/internal/greet"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
)

type greeting struct{ msg *syspb.BattleBuild }

func init() {
	greet.With = func(client any, msg *syspb.BattleBuild) (cancel func()) {
		c, g := client.(*Client), &greeting{msg}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.greetings = append(c.greetings, g); c.state == Connected {
			c.queueGreeting(g)
		}
		return func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.greetings = slices.DeleteFunc(c.greetings, func(other *greeting) bool { return other == g })
		}
	}
}

// queueGreeting leaves a full queue to the next connection.
func (c *Client) queueGreeting(g *greeting) { _ = c.queue(link.Encode(g.msg)) }
