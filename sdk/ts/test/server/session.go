package main

import (
	"context"
	"slices"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/sdk/ts/test/server/pb"
	"github.com/evenstep/evenstep/wire"
)

var (
	errAsked = wire.NewError(1, wire.Logic, 7, "fixture.asked")

	emoteType = wire.Type{ID: 0x03000103, Name: "Emote", Codec: wire.JSON()}
	voiceType = wire.Type{ID: 0x03000203, Name: "Voice", Codec: wire.Raw()}
)

type emote struct {
	Name string `json:"name"`
}

func (*emote) WireType() *wire.Type { return &emoteType }

type voice struct{ wire.Bytes }

func (*voice) WireType() *wire.Type { return &voiceType }

func handleSession(srv *evenstep.Server) {
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *pb.EchoReq) (*pb.EchoRsp, error) {
		if req.Text == "fail" {
			return nil, errAsked.With("text", req.Text)
		}
		return &pb.EchoRsp{Text: req.Text}, nil
	})
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *pb.DoubleReq) (*pb.DoubleRsp, error) {
		return &pb.DoubleRsp{SomeNumber: 2 * req.SomeNumber}, nil
	})
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *pb.FloodReq) (*pb.FloodRsp, error) {
		target := srv.Session(req.UserId)
		if target == nil {
			return nil, wire.ErrNoSession
		}
		filler := &pb.Numbered{Padding: make([]byte, 50_000)}
		for {
			if err := target.Send(filler); err != nil {
				return nil, err
			}
		}
	})
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *pb.Numbered) error {
		return s.Send(msg)
	})
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *emote) error {
		return s.Send(&emote{Name: msg.Name + "!"})
	})
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *voice) error {
		slices.Reverse(msg.Data)
		return s.Send(msg)
	})
}
