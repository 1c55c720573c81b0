package main

import (
	"slices"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/grid"
)

// lateCommands is nearly the most that a server can tolerate, for a busy machine.
const lateCommands = 4 * time.Second

const beatTime = 200 * time.Millisecond

// battleToOneHash has the client fight a Go client under loss, and survive an
// outage. The server runs the match too, so its hash is nobody's word.
func battleToOneHash(s *stage) {
	p, rival := s.enter("ann", poor), s.start(s.rival, poor)
	rival.login("bob")
	ground, err := grid.New(12, 8)
	must(err)
	setup := fight.Setup{
		Ground: ground, TimeLimit: 6 * fight.TickRate, Sparring: true,
		Players: []fight.Player{{At: grid.Cell{X: 5, Y: 4}}, {At: grid.Cell{X: 6, Y: 4}, Team: 1}},
	}
	match, err := s.server.fights.Start(s.ctx, battle.Options{Roster: []string{"ann", "bob"}, Data: setup.Encode()})
	must(err)
	players := []*player{p, rival}
	for place, each := range players {
		each.expect("playing", place)
	}

	for beat, over := 0, false; !over; beat++ {
		for place, each := range players {
			each.do("hold", 1+(16*place+5*beat)%fight.Directions)
			each.do("command", fight.DoAttack)
		}
		switch beat {
		case 0:
			p.link.Silence(netsim.Both)
		case 2:
			p.link.Cut()
			p.link.Restore()
		case int(patience / beatTime):
			abort("the match has not ended")
		}
		select {
		case <-match.Done():
			over = beat >= 2
		case <-time.After(beatTime):
		}
	}
	p.resumes()
	outcome := match.Outcome()
	check(outcome.Ending == battle.Finished, "the match ended as %v: %v", outcome.Ending, outcome.Err)
	for _, each := range players {
		got, want := each.next("outcome"), fields(outcome.Ticks, outcome.Hash, outcome.Hash)
		check(len(got) == 4 && slices.Equal(got[:3], want), "%s ended on %v, not %v", each.owner, got, want)
		check(got.number(3) > 0, "no command of %s ran", each.owner)
	}
}
