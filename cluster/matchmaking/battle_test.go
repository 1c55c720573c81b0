package matchmaking_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// This is the game of docs/matchmaking.md, played by clients.
func TestClientsQueueForABattleAndALatecomerFillsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{ShortAfter: 200 * time.Millisecond})
	cancelling := make(chan struct{})
	r.game = func(n *node, config *matchmaking.Config) {
		duels := battle.Host(n.srv, sumgame.Game, battle.Config{})
		config.Start = func(ctx context.Context, m matchmaking.Match) error {
			// Seating must not need the session whose handler is waiting in Cancel.
			cancelling <- struct{}{}
			<-cancelling
			match, err := duels.Start(ctx, battle.Options{Roster: m.Roster(), Data: sumgame.Data(0, 0)})
			if err != nil {
				return err
			}
			v := m.Vacancy()
			v.Done, v.Seat = match.Done(), func(ctx context.Context, team int, players []matchmaking.Player) error {
				_, err := match.JoinAt(ctx, players[0].UserID, m.TeamPlaces(team)...)
				return err
			}
			_, err = n.main.Offer(v)
			return err
		}
		evenstep.Handle(n.srv, func(ctx context.Context, s *evenstep.Session, req *testpb.DoReq) (*testpb.DoRsp, error) {
			if req.Text == "enter" {
				id, err := n.main.Enter(ctx, s, solo)
				return &testpb.DoRsp{Text: id}, err
			}
			cancelling <- struct{}{}
			if cancelled, err := matchmaking.Cancel(ctx, n.Node.Node, s); cancelled || err != nil {
				return nil, errors.Join(err, wire.ErrTicketCancelled)
			}
			return nil, nil
		})
	}
	r.add(cluster.Game)
	var results []matchmaking.Result
	for i, user := range []string{"ann", "bob"} {
		gateway, seated := r.add(cluster.Gateway), make(chan error, 1)
		c := gateway.Connect(user, func(c *client.Client) {
			play.Listen(c, sumgame.Game, play.Options{}, func(_ *play.Match[sumgame.State, sumgame.Input], err error) { seated <- err })
		})
		rsp, err := client.Call(t.Context(), c, &testpb.DoReq{Text: "enter"})
		if err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			<-cancelling
			if _, err := client.Call(t.Context(), c, &testpb.DoReq{Text: "cancel"}); err != nil {
				t.Fatalf("a cancel that came too late: %v", err)
			}
		}
		results = append(results, player{gateway.Server.Session(user), gateway}.ends(rsp.Text, nil))
		select {
		case err = <-seated:
		case <-time.After(clustertest.Patience):
			err = wire.ErrTimeout
		}
		if err != nil {
			t.Fatalf("%s getting into the battle: %v", user, err)
		}
	}
	if results[0].Match != results[1].Match || results[0].Team != 0 || results[1].Team != 1 || len(r.matches()) != 1 {
		t.Errorf("got %+v", results)
	}
}
