package evenstep_test

import (
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
)

func TestCutConnectionHealsWithNothingLost(t *testing.T) {
	for _, scheme := range []string{"tcp", "ws"} {
		t.Run(scheme, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				r.defineChat(evenstep.RoomConfig[chat]{})
				ann := r.player(client.Config{URL: scheme + "://game.test:7470", Token: "ann"}).connect()
				bob := r.login("bob")
				ann.echo("hello")
				annSeat, bobSeat := ann.join("chat"), bob.join("chat")

				ann.goOffline()
				say(t, bobSeat, "from bob")
				say(t, annSeat, "from ann")
				bob.inbox.want("from bob")
				ann.goOnline()

				ann.inbox.want("from bob", "from ann")
				bob.inbox.want("from ann")
				ann.states.want("resuming disconnected", "connected")
				r.events.want("join ann", "join bob", "away ann", "back ann fresh=false")
			})
		})
	}
}
