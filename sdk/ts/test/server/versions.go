package main

import (
	"context"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/sdk/ts/test/server/pb"
	"github.com/evenstep/evenstep/wire"
)

func handleVersions(srv *evenstep.Server) {
	evenstep.Handle(srv, func(_ context.Context, s *evenstep.Session, req *pb.StayReq) (*pb.StayRsp, error) {
		if req.Nights == 0 {
			return nil, pb.ErrInnFull
		}
		return &pb.StayRsp{ClientVersion: s.Version()}, s.Send(&pb.Rumour{Text: "dragons"})
	})
	evenstep.HandleBulk(srv, func(context.Context, *evenstep.Session, *pb.Receipt, wire.Incoming) error { return nil })
}
