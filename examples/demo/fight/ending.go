package fight

import (
	"math/bits"

	"github.com/evenstep/evenstep/sim"
)

const (
	finisherStop = 8  // ticks of hit-stop for everyone,
	finisherSlow = 40 // then of quarter speed,
	afterglow    = 32 // then for the loser to land and the winners to cheer
)

// teamsStanding returns a bit for each team that has someone on their feet.
func (a *Arena) teamsStanding() (teams uint16) {
	for i := range a.Fighters {
		if f := &a.Fighters[i]; f.Standing() {
			teams |= 1 << f.Team
		}
	}
	return teams
}

// tryFinisher slows the fight down if a knock-out has decided it.
func (a *Arena) tryFinisher(t *tick, last blow) {
	teams := a.teamsStanding()
	if a.Sparring || bits.OnesCount16(teams) > 1 {
		return
	}
	a.award(teams, finisherStop+finisherSlow+afterglow)
	for i := range a.Fighters {
		clock := &a.Fighters[i].clock
		clock.Freeze(finisherStop)
		clock.SetSpeed(1, 4, finisherSlow)
	}
	sim.Emit(t, Finisher{Attacker: last.attacker, Target: last.target})
}

// award gives the fight to the team that is left, if any, and ends it after a while.
func (a *Arena) award(teams uint16, ticks int32) {
	if a.Phase = Decided; teams != 0 {
		a.Winner = int8(bits.TrailingZeros16(teams))
	}
	a.ending.Start(ticks)
}

// judge ends the fight when it is time to.
func (a *Arena) judge(t *tick) {
	teams := a.teamsStanding()
	switch {
	case a.Phase == Decided:
		if a.ending.Advance(1) {
			a.finish(t, false)
		}
	case a.Tick >= a.TimeLimit:
		if a.Sparring {
			a.Winner = a.mostKnockOuts()
		}
		a.finish(t, true)
	case bits.OnesCount16(teams) > 1:
		a.contested = true
	case a.contested && !a.Sparring:
		a.award(teams, afterglow) // the last foe has left
	}
}

func (a *Arena) mostKnockOuts() (team int8) {
	var byTeam [MonsterTeam + 1]int32
	for i := range a.Fighters {
		byTeam[a.Fighters[i].Team] += a.Fighters[i].Score.KnockOuts
	}
	team, most := Draw, int32(0)
	for i, n := range byTeam {
		if n > most {
			team, most = int8(i), n
		} else if n == most {
			team = Draw
		}
	}
	return team
}

func (a *Arena) finish(t *tick, timeUp bool) {
	a.Phase = Over
	result := Result{Winner: a.Winner, TimeUp: timeUp}
	for i := range a.Players {
		result.Scores[i] = a.Fighters[i].Score
	}
	sim.Finish(t, result)
}
