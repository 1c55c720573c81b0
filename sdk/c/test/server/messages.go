package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/wire"
)

var errPoor = wire.NewError(9, wire.Logic, 1, "test.poor")

func sendBack[Msg any, PMsg wire.Pointer[Msg]](srv *evenstep.Server) {
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg PMsg) error { return s.Send(msg) })
}

type hall struct{ motto []byte }

func handleMessages(srv *evenstep.Server) {
	evenstep.Handle(srv, echo)
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *secretReq) (*secretRsp, error) {
		return &secretRsp{req.Bytes}, nil
	})
	sendBack[control](srv)
	sendBack[realtime](srv)
	sendBack[soft](srv)
	sendBack[notice](srv)
	// An upload comes back as a download, and then a notice says how that went.
	evenstep.HandleBulk(srv, func(_ context.Context, s *evenstep.Session, msg *file, in wire.Incoming) error {
		data, err := io.ReadAll(in)
		if err == nil {
			go func() {
				err := s.Transfer(s.Context(), msg, bytes.NewReader(data), wire.TransferOptions{Size: int64(len(data))})
				_ = s.Send(&notice{wire.Bytes{Data: fmt.Append(nil, err)}})
			}()
		}
		return err
	})
	halls := evenstep.DefineRoom(srv, "hall", evenstep.RoomConfig[hall]{
		New: func(r *evenstep.Room) (*hall, error) {
			var motto control
			_ = r.Args(&motto) // optional
			r.SetLabel("a hall")
			return &hall{motto.Data}, nil
		},
		Join: func(h *hall, m *evenstep.Member) error {
			var name control
			_ = m.Args(&name) // optional
			view := new(board)
			view.Value = string(h.motto) + string(name.Data)
			return m.Publish(view)
		},
	})
	evenstep.On(halls, func(_ *hall, m *evenstep.Member, msg *control) error { return m.Room().Broadcast(msg) })
}

func echo(ctx context.Context, s *evenstep.Session, req *echoReq) (*echoRsp, error) {
	switch string(req.Data) {
	case "refuse":
		return nil, errPoor.With("need", 5).With("have", 3)
	case "hang":
		<-ctx.Done()
	case "kick":
		s.Kick(wire.ErrKicked)
	case "version":
		req.Data = fmt.Append(nil, s.Version())
	case "flood":
		for i := range 500 {
			_ = s.Send(&control{wire.Bytes{Data: fmt.Appendf(nil, "%-1000d", i)}}) // a test overflows the queue
		}
	}
	return &echoRsp{req.Bytes}, nil
}
