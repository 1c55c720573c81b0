package demo

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
)

const (
	// fillAfter is the wait for a rival, after which an ogre takes their place.
	fillAfter = 4 * time.Second
	// quickTimeout is reached only while the cluster can start no match.
	quickTimeout = 20 * time.Second
	// tellTimeout bounds the telling and paying of a result.
	tellTimeout = 10 * time.Second
)

func (g *Game) hostQuickMatches(node *cluster.Node) {
	queue := matchmaking.Define(node, "quick", matchmaking.Config{
		ShortAfter: fillAfter, Timeout: quickTimeout, Start: g.startQuickMatch, OnEnd: endWait,
	})
	evenstep.Handle(g.srv, func(ctx context.Context, s *evenstep.Session, req *pb.QuickEnterReq) (*pb.QuickEnterRsp, error) {
		name, look, err := appearance(s.UserID(), req.Name)
		if err != nil {
			return nil, err
		}
		hero, err := proto.Marshal(&pb.Contender{Kind: pb.Kind_KIND_HERO, Name: name, Look: look, Role: req.Role})
		if err != nil {
			return nil, err
		}
		_, err = queue.Enter(ctx, s, matchmaking.Ticket{Data: hero})
		return &pb.QuickEnterRsp{FillMs: uint32(fillAfter.Milliseconds()), TimeoutMs: uint32(quickTimeout.Milliseconds())}, err
	})
	evenstep.Handle(g.srv, func(ctx context.Context, s *evenstep.Session, _ *pb.QuickCancelReq) (*pb.QuickCancelRsp, error) {
		_, err := matchmaking.Cancel(ctx, node, s)
		return nil, err
	})
}

func endWait(s *evenstep.Session, r matchmaking.Result) {
	wait := pb.Wait_WAIT_FAILED
	switch {
	case r.Reason == nil:
		wait = pb.Wait_WAIT_MATCHED
	case errors.Is(r.Reason, wire.ErrTicketCancelled):
		wait = pb.Wait_WAIT_CANCELLED
	case errors.Is(r.Reason, wire.ErrNoMatch):
		wait = pb.Wait_WAIT_TIMED_OUT
	}
	_ = s.Send(&pb.QuickOver{Wait: wait}) // the session may have ended
}

// startQuickMatch stages a fight on the ground round the start. It belongs to no
// town, so its heroes may come from any.
func (g *Game) startQuickMatch(ctx context.Context, m matchmaking.Match) error {
	centre, setup := g.config.Land.ground[0], g.newSetup()
	setup.Ground, setup.Origin = fight.Window(&g.config.Land.cells, centre)
	corners := [2]grid.Cell{{X: centre.X - 3, Y: centre.Y}, {X: centre.X + 3, Y: centre.Y}}
	bout := &pb.Bout{Place: placeOf(middle(centre)), StartedMs: g.srv.Now().UnixMilli()}
	var users []string
	for _, team := range m.Teams {
		for _, player := range team {
			hero, place := new(pb.Contender), len(users)
			if err := proto.Unmarshal(player.Data, hero); err != nil {
				return err
			}
			hero.Team = uint32(place)
			users, bout.Contenders = append(users, player.UserID), append(bout.Contenders, hero)
			setup.Players = append(setup.Players, fight.Player{At: corners[place], Team: uint8(place), Look: uint8(hero.Look)})
		}
	}
	if len(users) == 1 {
		bout.Contenders = append(bout.Contenders, &pb.Contender{Kind: pb.Kind_KIND_OGRE, Team: fight.MonsterTeam})
		setup.Monsters = []fight.Monster{{At: corners[1], Kind: fight.Ogre}}
	}

	announced := make(chan struct{}) // a match can end before Start returns
	defer close(announced)
	match, err := g.fights.Start(ctx, battle.Options{Roster: users, Data: setup.Encode(), OnEnd: func(_ *battle.Match, outcome battle.Outcome) {
		<-announced
		g.endQuickMatch(users, judge(bout, outcome))
	}})
	if err != nil {
		return err
	}
	bout.Match = match.ID()
	for place, user := range users {
		_ = g.srv.SendTo(ctx, user, &pb.FightBegan{Bout: bout, Place: int32(place)}) // they may have gone
	}
	return nil
}

func (g *Game) endQuickMatch(users []string, v verdict) {
	ctx, cancel := context.WithTimeout(context.Background(), tellTimeout)
	defer cancel()
	for place, user := range users {
		news := v.forPlayer(place)
		if news.Gold > 0 && v.bout.Contenders[place].Role == pb.Role_ROLE_PERSON {
			g.pay(ctx, user, v.bout.Match, news.Gold)
		}
		_ = g.srv.SendTo(ctx, user, news) // they may have gone
	}
}
