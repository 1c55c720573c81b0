package demo

import (
	"context"
	"log/slog"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/once"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

const rosePrice = 2 // gold

func (g *Game) hostShop(node *cluster.Node) {
	evenstep.Handle(g.srv, g.lookAtShop)
	once.Handle(node, once.Config{}, (*pb.ShopBuyReq).GetKey, g.buy)
}

func (g *Game) lookAtShop(_ context.Context, s *evenstep.Session, _ *pb.ShopLookReq) (*pb.ShopLookRsp, error) {
	wallet, err := g.config.Wallets.Get(s.UserID())
	return &pb.ShopLookRsp{Wallet: wallet, RosePrice: rosePrice}, err
}

// buy runs once for a key, unless its node dies before the answer is stored. The
// key in the wallet covers that.
func (g *Game) buy(_ context.Context, s *evenstep.Session, _ *pb.ShopBuyReq, attempt once.Attempt) (*pb.ShopBuyRsp, error) {
	wallet, err := g.config.Wallets.Apply(s.UserID(), Change{Key: attempt.Key, Gold: -rosePrice, Roses: 1})
	return &pb.ShopBuyRsp{Wallet: wallet}, err
}

// pay puts a match's prize into its winner's wallet.
func (g *Game) pay(ctx context.Context, user, match string, gold uint32) {
	wallet, err := g.config.Wallets.Apply(user, Change{Key: "won " + match, Gold: int64(gold)})
	if err != nil {
		slog.Error("a prize was not paid", "user", user, "match", match, "error", err)
		return
	}
	_ = g.srv.SendTo(ctx, user, wallet) // or else they see it when they next look
}
