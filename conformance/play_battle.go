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

// Players act once a beat.
const beatTime, cutBeat = 200 * time.Millisecond, 5

// battleToOneHash has the client fight a Go client under loss, and survive an
// outage. The server runs the match too, so its hash is nobody's word.
func battleToOneHash(s *stage) {
	p, rival := s.enter("ann", poor), s.start(s.rival, poor)
	rival.login("bob")
	// A starved machine can keep a client from acting. Its hash must be right all
	// the same, but that proves too little, so they fight again.
	await("a match with commands of both and a cut", func() bool { return fightOnce(s, p, rival) })
}

func fightOnce(s *stage, p, rival *player) (eventful bool) {
	ground, err := grid.New(12, 8)
	must(err)
	setup := fight.Setup{
		Ground: ground, TimeLimit: 6 * fight.TickRate, Sparring: true,
		Players: []fight.Player{{At: grid.Cell{X: 5, Y: 4}}, {At: grid.Cell{X: 6, Y: 4}, Team: 1}},
	}
	match, err := s.server.fights.Start(s.ctx, battle.Options{Roster: []string{p.user, rival.user}, Data: setup.Encode()})
	must(err)
	players := []*player{p, rival}
	var beats [2]int // since each began to play
	await("the match to end", func() bool {
		for place, each := range players {
			if e, ok := each.take("playing"); ok {
				check(e.number(0) == float64(place), "%s plays in place %v, not %d", each.owner, e, place)
			} else if beats[place] == 0 {
				continue
			}
			beats[place]++
			each.do("hold", 1+(16*place+5*beats[place])%fight.Directions)
			each.do("command", fight.DoAttack)
		}
		if beats[0] == cutBeat {
			p.link.Silence(netsim.Both)
			time.Sleep(2 * beatTime)
			p.link.Cut()
			p.link.Restore()
		}
		select {
		case <-match.Done():
			return true
		case <-time.After(beatTime):
			return false
		}
	})
	if eventful = beats[0] >= cutBeat; eventful {
		p.resumes()
	}
	outcome := match.Outcome()
	check(outcome.Ending == battle.Finished, "the match ended as %v: %v", outcome.Ending, outcome.Err)
	for _, each := range players {
		got, want := each.next("outcome"), fields(outcome.Ticks, outcome.Hash, outcome.Hash)
		check(len(got) == 4 && slices.Equal(got[:3], want), "%s ended on %v, not %v", each.owner, got, want)
		eventful = eventful && got.number(3) > 0
		each.take("playing") // one that came too late is not the next match's
	}
	return eventful
}
