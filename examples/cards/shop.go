package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/cards/pb"
	"github.com/evenstep/evenstep/wire"
)

var prices = map[string]int64{"sticker": 10, "gold_back": 250}

// openShop takes no payments without a secret.
func openShop(srv *evenstep.Server, books *ledger, paymentSecret string) {
	evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, _ *pb.ShopWalletReq) (*pb.ShopWalletRsp, error) {
		wallet, err := books.wallet(ctx, s.UserID())
		return &pb.ShopWalletRsp{Wallet: wallet}, err
	})
	evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, req *pb.ShopBuyReq) (*pb.ShopBuyRsp, error) {
		price, sold := prices[req.Item]
		if !sold {
			return nil, pb.ErrShopNoSuchItem
		}
		wallet, err := books.buy(ctx, s.UserID(), req, price*int64(req.Count)) // the schema bounds Count
		return &pb.ShopBuyRsp{Wallet: wallet}, err
	})
	// For a web shop.
	evenstep.AllowHTTP[pb.ShopWalletReq](srv)
	evenstep.AllowHTTP[pb.ShopBuyReq](srv)

	if paymentSecret == "" {
		return
	}
	evenstep.HandleService(srv, signedWith(paymentSecret), func(ctx context.Context, _ evenstep.Caller, req *pb.ShopPaidReq) (*pb.ShopPaidRsp, error) {
		wallet, credited, err := books.credit(ctx, req)
		if err == nil && credited {
			// A player who misses this finds the coins in the wallet.
			_ = srv.SendTo(ctx, req.UserId, &pb.ShopCredited{Coins: req.Coins, Wallet: wallet})
		}
		return &pb.ShopPaidRsp{Credited: credited}, err
	})
}

// signedWith needs no timestamp, since a replayed payment credits nothing.
func signedWith(secret string) evenstep.ServiceConfig {
	return evenstep.ServiceConfig{Verify: func(_ context.Context, call evenstep.ServiceCall) (evenstep.Caller, error) {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(call.Body)
		if got, err := hex.DecodeString(call.Request.Header.Get("X-Signature")); err != nil || !hmac.Equal(got, mac.Sum(nil)) {
			return evenstep.Caller{}, wire.ErrAuthFailed
		}
		return evenstep.Caller{Name: "payments"}, nil
	}}
}
