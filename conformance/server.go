package main

import (
	"context"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/wire"
)

// The key of an EchoReq says what the server does with it.
const (
	answer = iota // with n + 1 and the same text
	refuse
	hold // until the scenario lets go
	answerFromTheFuture
)

// Its module sets the highest bit of the code.
var errRefused = wire.NewError(200, wire.Logic, 7, "conformance.refused")

// A server is the game that every scenario plays. It records what it sees.
type server struct {
	*evenstep.Server
	*journal
	release chan struct{}
	fights  *battle.Kind
}

type body interface {
	GetKey() uint32
	GetN() uint32
	GetText() string
}

func newServer(seen *journal, config evenstep.Config) *server {
	s := &server{Server: evenstep.NewServer(config), journal: seen, release: make(chan struct{}, 1)}
	evenstep.Handle(s.Server, s.echo)
	evenstep.HandleNotify(s.Server, recorder[*pb.Note](seen, "note"))
	evenstep.HandleNotify(s.Server, recorder[*pb.Pose](seen, "pose"))
	evenstep.HandleNotify(s.Server, recorder[*pb.Flag](seen, "flag"))
	evenstep.HandleBulk(s.Server, func(_ context.Context, _ *evenstep.Session, parcel *pb.Parcel, in wire.Incoming) error {
		data, err := io.ReadAll(in)
		seen.record("upload", parcel.Text, string(data))
		return err
	})
	evenstep.HandleNotify(s.Server, recorder[*pb.News](seen, "news"))
	s.defineTable()
	s.defineMeadow()
	s.fights = battle.Host(s.Server, fight.Game, battle.Config{Trust: battle.Live, LoadTimeout: patience, Tolerance: lateCommands})
	return s
}

func recorder[M body](seen *journal, kind string) func(context.Context, *evenstep.Session, M) error {
	return func(_ context.Context, _ *evenstep.Session, m M) error {
		seen.record(kind, "", m.GetKey(), m.GetN(), m.GetText())
		if m.GetText() == "refuse" {
			return errRefused.With("n", m.GetN())
		}
		return nil
	}
}

func (s *server) echo(ctx context.Context, _ *evenstep.Session, req *pb.EchoReq) (*pb.EchoRsp, error) {
	s.record("call", req.Key, req.N, req.Text)
	rsp := &pb.EchoRsp{Key: req.Key, N: req.N + 1, Text: req.Text}
	switch req.Key {
	case refuse:
		return nil, errRefused.With("n", req.N).With("text", req.Text)
	case hold:
		select {
		case <-s.release:
		case <-ctx.Done():
		}
	case answerFromTheFuture:
		rsp.ProtoReflect().SetUnknown(futureFields())
	}
	return rsp, nil
}

// futureFields has a field of each wire type that no client knows.
func futureFields() []byte {
	b := protowire.AppendVarint(protowire.AppendTag(nil, 10, protowire.VarintType), 1<<63)
	b = protowire.AppendFixed64(protowire.AppendTag(b, 11, protowire.Fixed64Type), 1)
	b = protowire.AppendFixed32(protowire.AppendTag(b, 12, protowire.Fixed32Type), 1)
	return protowire.AppendString(protowire.AppendTag(b, 5000, protowire.BytesType), "new")
}

// A table shows its two members a board. A call sets the board; a note goes to
// the other member, or with the text "kick" ends their seat.
type table struct{}

func (s *server) defineTable() {
	tables := evenstep.DefineRoom(s.Server, "table", evenstep.RoomConfig[table]{
		Capacity: 2,
		Join: func(_ *table, m *evenstep.Member) error {
			s.record("joined", m.UserID(), m.Room().ID())
			return m.Publish(&pb.Board{Key: 1, N: 1, Text: m.UserID()})
		},
		Leave: func(_ *table, m *evenstep.Member, reason error) { s.record("left", m.UserID(), reason) },
	})
	evenstep.OnCall(tables, func(_ *table, m *evenstep.Member, req *pb.EchoReq) (*pb.EchoRsp, error) {
		for each := range m.Room().Members() {
			if err := each.Publish(&pb.Board{Key: req.Key, N: req.N, Text: each.UserID()}); err != nil {
				return nil, err
			}
		}
		return &pb.EchoRsp{Text: m.Room().ID()}, nil
	})
	evenstep.On(tables, func(_ *table, m *evenstep.Member, note *pb.Note) error {
		if note.Text != "kick" {
			return m.Room().BroadcastExcept(m, note)
		}
		for each := range m.Room().Members() {
			if each != m {
				each.Kick(errRefused.With("by", m.UserID()))
			}
		}
		return nil
	})
}
