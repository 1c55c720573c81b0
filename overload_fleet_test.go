package evenstep_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/strain"
	"github.com/evenstep/evenstep/wire"
)

func TestAGatewayHoldsLoginsBackWhileNoGameNodeHasRoom(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		var slow atomic.Bool
		f.config.HeartbeatInterval = time.Minute
		f.hooks = func(n *simNode, config *evenstep.RoomConfig[scroll]) {
			config.TickRate, config.Capacity = 10, 2*strain.MinPlayers
			config.Tick = func(*scroll, time.Duration) {
				if slow.Load() && n.name == "busy" {
					time.Sleep(150 * time.Millisecond)
				}
			}
		}
		front, side, doomed, busy := f.start("front", asGateway), f.start("side", asGateway), f.start("doomed", asGateway), f.start("busy", asGame)
		var crowd sync.WaitGroup
		for i := range strain.MinPlayers {
			p := f.player(strconv.Itoa(i), front)
			crowd.Go(func() {
				if p.tryConnect(time.Minute) != nil || p.tryJoin(client.JoinOptions{Kind: "chat"}) != nil {
					t.Error("one of the crowd has no seat")
				}
			})
		}
		crowd.Wait()
		f.login("unseated", front)
		orphan := f.login("orphan", doomed)
		orphan.join("chat")

		slow.Store(true)
		pass(8 * time.Second)
		busy.wantMetric("overload", 2)
		side.wantMetric("overload", 2)
		wantLimit(t, f.player("newcomer", side).tryConnect(3500*time.Millisecond), wire.ErrServerFull, "overload")
		must(t, f.player("unseated", side).tryConnect(time.Second))
		doomed.kill()
		pass(leaseTTL + 2*time.Second)
		wantAnswer(t, orphan, "back", "back on busy")

		f.start("fresh", asGame)
		pass(time.Second)
		must(t, f.player("newcomer", side).tryConnect(time.Second))
		busy.wantMetric("overload", 2)
		slow.Store(false)
	})
}
