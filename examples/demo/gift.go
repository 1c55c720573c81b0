package demo

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/mail"
	"github.com/evenstep/evenstep/cluster/once"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
)

// wiltAfter is how long a gift waits to be taken.
const wiltAfter = 7 * 24 * time.Hour

// A florist carries roses from wallet to wallet, by mail. Each of its steps has a
// key, so a request that was cut short anywhere can run again from the top.
type florist struct {
	wallets Wallets
	office  *mail.Office
	gifts   *mail.Kind[pb.Gift]
}

func (g *Game) hostGifts(node *cluster.Node) {
	office := mail.DefineOffice(node, mail.Config{})
	f := florist{g.config.Wallets, office, mail.Define(office, func(gift *pb.Gift, id string) { gift.Id = id })}
	once.Handle(node, once.Config{}, (*pb.GiftSendReq).GetKey, f.send)
	evenstep.Handle(g.srv, f.take)
}

func (f florist) send(ctx context.Context, s *evenstep.Session, req *pb.GiftSendReq, attempt once.Attempt) (*pb.GiftSendRsp, error) {
	name, _, err := appearance(s.UserID(), req.Name)
	if err != nil {
		return nil, err
	}
	// A key can come again when its answer is lost or forgotten. By then it may name
	// another recipient, or the mailbox that refused it may have room.
	given := attempt.Key + " to " + req.To
	returned := "returned " + given
	if refused, err := f.wallets.Has(s.UserID(), returned); err != nil || refused {
		return nil, cmp.Or[error](err, wire.ErrKeyReused)
	}
	wallet, err := f.wallets.Apply(s.UserID(), Change{Key: given, Roses: -1})
	if err != nil {
		return nil, err
	}
	id, err := f.gifts.Send(ctx, req.To, &pb.Gift{From: name}, mail.Options{ID: attempt.Key, TTL: wiltAfter})
	if errors.Is(err, wire.ErrMailboxFull) || errors.Is(err, wire.ErrInvalidField) {
		// A mailbox forgets a letter some time after it was taken, and a wallet never.
		if taken, err := f.wallets.Has(req.To, takenKey(attempt.Key)); err != nil || taken {
			return &pb.GiftSendRsp{Wallet: wallet, Id: attempt.Key}, err
		}
		if _, err := f.wallets.Apply(s.UserID(), Change{Key: returned, Roses: 1}); err != nil {
			return nil, err
		}
	}
	return &pb.GiftSendRsp{Wallet: wallet, Id: id}, err
}

func takenKey(id string) string { return "gift " + id }

// take acknowledges last, so a gift comes again until its rose is in the wallet.
func (f florist) take(ctx context.Context, s *evenstep.Session, req *pb.GiftTakeReq) (*pb.GiftTakeRsp, error) {
	user := s.UserID()
	_, waiting, err := f.gifts.Get(ctx, user, req.Id)
	if err != nil {
		return nil, err
	}
	if !waiting { // taken before, or wilted
		wallet, err := f.wallets.Get(user)
		return &pb.GiftTakeRsp{Wallet: wallet}, err
	}
	wallet, err := f.wallets.Apply(user, Change{Key: takenKey(req.Id), Roses: 1})
	if err != nil {
		return nil, err
	}
	return &pb.GiftTakeRsp{Wallet: wallet}, f.office.Ack(ctx, user, req.Id)
}
