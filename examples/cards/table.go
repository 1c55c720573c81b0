package main

import (
	"errors"
	"slices"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/cards/pb"
	"github.com/evenstep/evenstep/examples/cards/tricks"
)

type table struct {
	players []*evenstep.Member
	game    *tricks.Game // nil until both have come
}

func defineTables(srv *evenstep.Server) {
	tables := evenstep.DefineRoom(srv, "table", evenstep.RoomConfig[table]{
		Capacity: 2,
		Join:     (*table).join,
		Leave:    func(_ *table, m *evenstep.Member, _ error) { m.Room().Close() },
	})
	evenstep.OnCall(tables, (*table).play)
}

func (t *table) join(m *evenstep.Member) error {
	if t.players = append(t.players, m); len(t.players) < 2 {
		return m.Publish(&pb.TableView{Phase: pb.Phase_PHASE_WAITING})
	}
	t.game = tricks.Deal()
	return t.show()
}

func (t *table) play(m *evenstep.Member, req *pb.TablePlayReq) (*pb.TablePlayRsp, error) {
	if t.game == nil {
		return nil, pb.ErrTableNotYourTurn
	}
	led := t.game.Led
	switch err := t.game.Play(slices.Index(t.players, m), req.Card); {
	case errors.Is(err, tricks.ErrNotInHand):
		return nil, pb.ErrTableNotInHand.With("card", req.Card)
	case err != nil:
		return nil, pb.ErrTableNotYourTurn
	case led != 0:
		// The schema keeps this from a client of version 1.
		if err := m.Room().Broadcast(&pb.TableTrick{Led: led, Answer: req.Card}); err != nil {
			return nil, err
		}
	}
	return &pb.TablePlayRsp{}, t.show()
}

func (t *table) show() (err error) {
	g := t.game
	for i, m := range t.players {
		view := &pb.TableView{Phase: pb.Phase_PHASE_THEIR_TURN, Hand: g.Hands[i], Led: g.Led, YourTricks: g.Won[i], TheirTricks: g.Won[1-i]}
		view.Opponent = new(t.players[1-i].UserID())
		if g.Over() {
			view.Phase = pb.Phase_PHASE_OVER
		} else if g.Turn == i {
			view.Phase = pb.Phase_PHASE_YOUR_TURN
		}
		err = errors.Join(err, m.Publish(view))
	}
	return err
}
