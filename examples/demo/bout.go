package demo

import (
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/world"
)

const (
	attackReach = 6  // cells
	duelReach   = 10 // cells
	crates      = 4
	// fightHold is how long a disconnected player keeps a monster or a rival waiting.
	fightHold = 30 * time.Second

	// Residents' own fights are few, so that the demo idles lightly and leaves
	// monsters for people.
	maxBotHunts, maxBotDuels = 1, 2
	botTimeLimit             = 45 * fight.TickRate
	// Their first in a town is a short one, so that there is soon a replay to show.
	warmUpLimit = 7 * fight.TickRate
)

// A bout is one fight, as its town knows it.
type bout struct {
	*pb.Bout
	heroes, monsters []*entity
	match            *battle.Match // nil until it has started
}

func (t *town) startFight(m *evenstep.Member, req *pb.FightStartReq) (*pb.FightStartRsp, error) {
	me, target := t.Player(m), t.Entity(req.Target)
	switch {
	case target == nil || target == me:
		return nil, pb.ErrFightNoTarget
	case me.Busy():
		return nil, pb.ErrFightBusy
	case target.Busy() || target.State().Away:
		return nil, pb.ErrFightTargetBusy
	case target.Member() != nil:
		return t.challenge(me, target)
	case me.Distance(target) > attackReach:
		return nil, pb.ErrFightTooFar.With("reach", attackReach)
	case t.crowded(me):
		return nil, pb.ErrFightCrowded
	}
	return &pb.FightStartRsp{}, t.begin([]*entity{me}, t.pack(target))
}

func residents(heroes []*entity) bool {
	return !slices.ContainsFunc(heroes, func(e *entity) bool { return e.State().Role != pb.Role_ROLE_RESIDENT })
}

// crowded reports whether a fight of these heroes would be one too many of residents alone.
func (t *town) crowded(heroes ...*entity) bool {
	room := maxBotHunts
	if len(heroes) > 1 {
		room = maxBotDuels
	}
	for _, b := range t.bouts {
		if len(b.heroes) == len(heroes) && residents(b.heroes) {
			room--
		}
	}
	return room <= 0 && residents(heroes)
}

// begin takes heroes, each a team of their own, and monsters into a match.
func (t *town) begin(heroes, monsters []*entity) error {
	b := &bout{heroes: heroes, monsters: monsters, Bout: &pb.Bout{Place: placeOf(heroes[0].Pose().Point), StartedMs: t.Room().Now().UnixMilli()}}
	setup := t.game.newSetup()
	if residents(heroes) {
		if setup.TimeLimit = min(setup.TimeLimit, botTimeLimit); !t.warmedUp {
			setup.TimeLimit, t.warmedUp = min(setup.TimeLimit, warmUpLimit), true
		}
	}
	for team, e := range heroes {
		b.Contenders = append(b.Contenders, contender(e, uint32(team)))
		setup.Players = append(setup.Players, fight.Player{At: cellOf(e.Pose().Point), Team: uint8(team), Look: uint8(e.State().Look)})
	}
	for _, e := range monsters {
		b.Contenders = append(b.Contenders, contender(e, fight.MonsterTeam))
		setup.Monsters = append(setup.Monsters, fight.Monster{At: cellOf(e.Pose().Point), Kind: fight.Kind(e.State().Kind - 1)})
	}
	err := t.Battle(t.game.fights, world.Encounter[*pb.Being]{
		Entities: slices.Concat(heroes, monsters),
		Setup: func(arena world.Arena) []byte {
			setup.Ground, setup.Origin = arena.Ground, arena.Origin
			return setup.Encode()
		},
		Started: func(match *battle.Match) {
			b.match, b.Match = match, match.ID()
			for place, e := range heroes {
				tell(e, &pb.FightBegan{Bout: b.Bout, Place: int32(place)})
			}
		},
		Done: func(outcome battle.Outcome, _ error) { t.conclude(b, outcome) }, // without a match it is aborted
	})
	if err != nil {
		return err
	}
	t.bouts = append(t.bouts, b)
	for _, e := range heroes {
		t.disengage(e)
		e.Edit().Newcomer = false
	}
	return nil
}

func (g *Game) newSetup() fight.Setup {
	return fight.Setup{Crates: crates, TimeLimit: int32(g.config.FightTime * fight.TickRate / time.Second)}
}

func contender(e *entity, team uint32) *pb.Contender {
	s := e.State()
	return &pb.Contender{Entity: e.ID(), Kind: s.Kind, Name: s.Name, Look: s.Look, Role: s.Role, Team: team}
}

// boutOf returns the fight that holds an entity, or nil. One that a hero has
// left early may still be running, so the newest counts.
func (t *town) boutOf(e *entity) *bout {
	if e == nil || !e.Busy() {
		return nil
	}
	for _, b := range slices.Backward(t.bouts) {
		if slices.Contains(b.heroes, e) || slices.Contains(b.monsters, e) {
			return b
		}
	}
	return nil
}

// disengage ends a hero's challenge and their watching.
func (t *town) disengage(e *entity) {
	t.settle(t.challenges[e], pb.Answer_ANSWER_WITHDRAWN)
	t.stopWatching(e)
}

// remind tells a reloaded page what its player is in the middle of.
func (t *town) remind(e *entity) {
	if b := t.boutOf(e); b != nil && b.match != nil {
		tell(e, &pb.FightBegan{Bout: b.Bout, Place: int32(slices.Index(b.heroes, e))})
	} else if b := t.watching[e]; b != nil {
		tell(e, &pb.FightBegan{Bout: b.Bout, Place: spectator})
	}
	if c := t.challenges[e]; c != nil && c.to == e {
		t.present(c)
	}
}
