package main

import (
	"context"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/sdk/ts/test/server/pb"
)

func handleClasses(srv *evenstep.Server) {
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *pb.Pose) error {
		return s.Send(msg)
	})
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *pb.Ready) error {
		return s.Send(msg)
	})
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *pb.Badge) error {
		return s.Send(msg)
	})
}
