package main

import (
	"strings"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/sdk/ts/test/server/pb"
)

// A table seats two players, each of whom sees only their own hand.
type table struct {
	room  *evenstep.Room
	hands map[*evenstep.Member]*pb.Hand
}

func defineTable(srv *evenstep.Server) {
	kind := evenstep.DefineRoom(srv, "table", evenstep.RoomConfig[table]{
		New:      newTable,
		Join:     (*table).join,
		Leave:    (*table).leave,
		Capacity: 2,
	})
	evenstep.On(kind, (*table).say)
	evenstep.OnCall(kind, (*table).deal)
}

func newTable(room *evenstep.Room) (*table, error) {
	var label pb.Say
	if err := room.Args(&label); err != nil {
		return nil, err
	}
	room.SetLabel(label.Text)
	return &table{room: room, hands: map[*evenstep.Member]*pb.Hand{}}, nil
}

func (t *table) join(m *evenstep.Member) error {
	var name pb.Say
	if err := m.Args(&name); err != nil {
		return err
	}
	t.hands[m] = &pb.Hand{Name: name.Text}
	return m.Publish(t.hands[m])
}

// leave tells the other player why.
func (t *table) leave(m *evenstep.Member, reason error) {
	delete(t.hands, m)
	key, _, _ := strings.Cut(reason.Error(), " ")
	if err := t.room.Broadcast(&pb.Say{Text: key}); err != nil {
		panic(err)
	}
}

func (t *table) say(_ *evenstep.Member, msg *pb.Say) error {
	return t.room.Broadcast(msg)
}

func (t *table) deal(m *evenstep.Member, req *pb.DealReq) (*pb.DealRsp, error) {
	t.hands[m].Cards = req.Cards
	return &pb.DealRsp{}, m.Publish(t.hands[m])
}
