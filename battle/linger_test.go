package battle_test

import (
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/rollback"
)

// As when a player changes gateways just as their match ends.
func TestWhoeverIsAwayWithEveryTickStillLearnsTheOutcome(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{}, func(r *rig) {
		options := evensteptest.ClientOptions{Link: netsim.Profile{RTT: 20 * time.Millisecond}}
		options.Config.NoLane = true
		last := make(chan struct{})
		a := connect(r, "a", sumgame.Game, options, func(_ *bot, m *play.Match[sumgame.State, sumgame.Input]) {
			m.OnConfirmed = func(c rollback.Confirmation) {
				if c.Inputs.Number == 59 {
					close(last)
				}
			}
		})
		r.bot("slow", netsim.Profile{RTT: time.Second})
		m := r.start(60, "a", "slow")
		<-last
		time.Sleep(200 * time.Millisecond) // for its acknowledgement and its result
		a.Link.Silence(netsim.Both)
		a.Link.Cut()
		<-m.Done()
		time.Sleep(3 * time.Second)
		again := r.bot("a", netsim.Profile{})
		o := r.ended(m, battle.Finished)
		select {
		case <-again.done:
			if again.err != nil || again.outcome.Hash != o.Hash {
				r.Errorf("%+v, %v", again.outcome, again.err)
			}
		default:
			r.Error("the room had closed")
		}
	})
}
