package main

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/sdk/ts/test/server/pb"
	"github.com/evenstep/evenstep/wire"
)

// sealKeys has the one key, all sevens, that the tests pin.
func sealKeys() []*ecdh.PrivateKey {
	key, err := ecdh.X25519().NewPrivateKey(bytes.Repeat([]byte{7}, 32))
	if err != nil {
		panic(err)
	}
	return []*ecdh.PrivateKey{key}
}

func handleBodies(srv *evenstep.Server) {
	pushBack[pb.Secret](srv)
	pushBack[pb.SecretMove](srv)
	pushBack[pb.SecretScore](srv)
	pushBack[pb.SecretNews](srv)
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *pb.VaultReq) (*pb.VaultRsp, error) {
		if req.Text == "fail" {
			return nil, errAsked
		}
		return &pb.VaultRsp{Text: req.Text}, nil
	})
	evenstep.DefineRoom(srv, "vault", evenstep.RoomConfig[struct{}]{
		New:  func(*evenstep.Room) (*struct{}, error) { return new(struct{}), nil },
		Join: func(_ *struct{}, m *evenstep.Member) error { return m.Publish(&pb.SecretHand{Card: "ace of spades"}) },
	})

	evenstep.HandleBulk(srv, receiveFile)
	evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, req *pb.FetchReq) (*pb.FetchRsp, error) {
		if other := srv.Session(req.UserId); other != nil {
			s = other
		}
		err := s.Transfer(ctx, &pb.File{Name: req.Name}, bytes.NewReader(content(req.Size)), wire.TransferOptions{Size: int64(req.Size)})
		if refusal, ok := errors.AsType[*wire.Error](err); ok {
			return &pb.FetchRsp{Error: refusal.Key}, nil
		}
		return &pb.FetchRsp{}, err
	})
}

func pushBack[Msg any, PMsg wire.Pointer[Msg]](srv *evenstep.Server) {
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg PMsg) error { return s.Send(msg) })
}

// content has the twin of its formula in the tests.
func content(size uint32) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(i%251 + i>>12)
	}
	return data
}

func receiveFile(_ context.Context, s *evenstep.Session, file *pb.File, in wire.Incoming) error {
	if file.Name == "fail" {
		return errAsked
	}
	prefix := content(file.Prefix)
	if err := in.Resume(bytes.NewReader(prefix)); err != nil {
		return err
	}
	rest, err := io.ReadAll(in)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return errors.Join(err, s.Send(&pb.Stored{Name: file.Name, Error: refusal.Key}))
	}
	sum := sha256.Sum256(append(prefix, rest...))
	return s.Send(&pb.Stored{Name: file.Name, Sha256: sum[:]})
}
