package evenstep_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
)

var harbour = evenstep.RoomOptions{ID: "harbour", Permanent: true}

// beforeAMove has ann in a room of the node old, and another node to move it to.
// saving runs in the Save hook.
func (f *simFleet) beforeAMove(options evenstep.RoomOptions, saving func()) (ann *player, old *simNode) {
	more := f.hooks
	f.hooks = func(n *simNode, config *evenstep.RoomConfig[scroll]) {
		config.Save = func(s *scroll) ([]byte, error) { saving(); return []byte(s.text), nil }
		if more != nil {
			more(n, config)
		}
	}
	gateway, old := f.start("gateway", asGateway), f.start("old", asGame)
	info, err := gateway.kind.Create(f.t.Context(), options)
	must(f.t, err)
	ann = f.login("ann", gateway)
	must(f.t, ann.tryJoin(client.JoinOptions{RoomID: info.ID}))
	wantAnswer(f.t, ann, "kept", "kept on old")
	f.start("new", asGame)
	return ann, old
}

func TestAMoveOutlastsAnOutageOfTheLedgerAtAnyStep(t *testing.T) {
	for _, method := range []string{"Stash", "Release", "Acquire", "Stashed", "Owner", "Discard"} {
		t.Run(method, func(t *testing.T) {
			simulateFleet(t, func(t *testing.T, f *simFleet) {
				outage := 25 * time.Second
				if method == "Owner" { // members are looked for only so long
					outage = 10 * time.Second
				}
				f.config.SaveTimeout = 5 * time.Second
				ann, old := f.beforeAMove(harbour, func() { f.outage(method, outage) })
				must(t, <-old.drain())
				pass(outage)
				wantAnswer(t, ann, "", "kept on new")
				wantEqual(t, "stashes", f.stored(), 0)
				old.wantMetric(`cluster_room_moves_total{result="moved"}`, 1)
			})
		})
	}
}

func TestAMoveOutlastsAFaultAtItsDestination(t *testing.T) {
	for name, fault := range map[string]func(*simNode){
		"dies":        func(n *simNode) { n.cutOff(); n.hangUp() },
		"drains":      func(n *simNode) { n.stop() },
		"loses trunk": (*simNode).breakTrunks,
	} {
		for _, options := range []evenstep.RoomOptions{harbour, {Permanent: true}} {
			for delay := hop / 2; delay < 7*hop; delay += hop {
				if name == "dies" && delay > 3*hop { // later it has the room, which dies with it
					break
				}
				t.Run(fmt.Sprint(name, " ", options.ID, " ", delay), func(t *testing.T) {
					simulateFleet(t, func(t *testing.T, f *simFleet) {
						ann, old := f.beforeAMove(options, func() {})
						next := f.nodes[2]
						f.start("spare", asGame)
						drained := old.drain()
						pass(delay)
						fault(next)
						must(t, <-drained)
						pass(5 * time.Second)
						rooms, err := f.nodes[0].kind.List(t.Context())
						must(t, err)
						wantEqual(t, "rooms", len(rooms), 1)
						wantEqual(t, "seats", len(ann.Seats()), 1)
						text, _ := do(ann.Seats()[0], "")
						wantEqual(t, "the state", fmt.Sprintf("%.4s", text), "kept")
					})
				})
			}
		}
	}
}

func TestAMemberFollowsAMoveThoughTheGatewayHearsLateOfTheLeave(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		ann, old := f.beforeAMove(harbour, func() {})
		f.nodes[0].dialled[old.id].lag.Store(int64(200 * time.Millisecond))
		must(t, <-old.drain())
		pass(time.Second)
		wantAnswer(t, ann, "", "kept on new")
	})
}

func TestMembersAreNotToldThatARoomMovedIfItsSaveHookPanicked(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		ann, old := f.beforeAMove(harbour, func() { panic("no ink") })
		must(t, <-old.drain())
		ann.inbox.want("left internal")
		old.wantMetric(`cluster_room_moves_total{result="failed"}`, 1)
	})
}

func TestWhatANewHookRefusesStaysStoredForTheNextRelease(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.hooks = func(n *simNode, config *evenstep.RoomConfig[scroll]) {
			if n.name == "new" {
				config.New = func(*evenstep.Room) (*scroll, error) { return nil, errNoGold }
			}
		}
		ann, old := f.beforeAMove(harbour, func() {})
		must(t, <-old.drain())
		old.wantMetric(`cluster_room_moves_total{result="failed"}`, 1)
		must(t, <-f.nodes[2].drain())
		_, err := f.start("mended", asGame).kind.Create(t.Context(), harbour)
		must(t, err)
		must(t, ann.tryJoin(client.JoinOptions{RoomID: "harbour"}))
		wantAnswer(t, ann, "", "kept on mended")
	})
}

func TestNodesThatAllDrainDoNotWaitForEachOther(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.hooks = func(_ *simNode, config *evenstep.RoomConfig[scroll]) {
			config.Save = func(*scroll) ([]byte, error) { return []byte("kept"), nil }
		}
		a, b := f.start("a", asBoth), f.start("b", asBoth)
		for _, id := range []string{"east", "west"} {
			_, err := a.kind.Create(t.Context(), evenstep.RoomOptions{ID: id, Permanent: true})
			must(t, err)
		}
		began := time.Now()
		a.stop()
		b.stop()
		must(t, a.served())
		must(t, b.served())
		wantBetween(t, "the drain", time.Since(began), 0, 5*time.Second)
		wantEqual(t, "rooms that are stored", f.stored(), 2)
	})
}

func TestARoomInDoubtStoresNothingOverItsSuccessor(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		_, old := f.beforeAMove(harbour, func() {})
		old.cutOff()
		pass(leaseTTL)
		_, err := f.nodes[2].kind.Create(t.Context(), harbour)
		must(t, err)
		f.locked(func() { old.cut, old.unconfirmed = false, true })
		must(t, old.srv.Shutdown(t.Context()))
		wantEqual(t, "rooms that are stored", f.stored(), 0)
	})
}

func TestADrainKeepsItsMatchWhileTheOnlyGatewayRestarts(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		gateway, old := f.start("gateway", asGateway), f.start("old", asGame)
		ann := f.login("ann", gateway)
		ann.join("chat")
		f.start("new", asGame)
		old.drain()
		must(t, <-gateway.drain())
		pass(2 * time.Second)
		f.start("gateway", asGateway)
		pass(10 * time.Second)
		wantAnswer(t, ann, "on", "on on old")
	})
}

func TestAGameNodeListensForNobodyAndDrainsWhenItsContextEnds(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		gateway, game := f.start("gateway", asGateway), f.enlist("game", asGame, 0)
		game.run(func(ctx context.Context) error { return game.srv.ListenAndServe(ctx, "no address") })
		match := f.login("ann", gateway).join("chat")
		drained := game.drain()
		pass(time.Minute)
		wantEqual(t, "drains that are over", len(drained), 0)
		mustDo(t, match, "close")
		must(t, <-drained)
	})
}
