package demo

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/mail"
	"github.com/evenstep/evenstep/cluster/once"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
)

func TestAKeyWhoseAnswerIsForgottenMakesNoRose(t *testing.T) {
	t.Parallel()
	srv, ln := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)}), freePort(t)
	node, err := cluster.Join(t.Context(), srv, cluster.Config{NATS: cluster.NATS{Dir: t.TempDir()}})
	wantError(t, err, nil)
	office := mail.DefineOffice(node, mail.Config{Letters: 1, Remember: time.Second})
	f := florist{WalletFolder(t.TempDir()), office, mail.Define(office, func(*pb.Gift, string) {})}
	evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, req *pb.GiftSendReq) (*pb.GiftSendRsp, error) {
		return f.send(ctx, s, req, once.Attempt{Key: req.Key}) // no answer is kept
	})
	served := make(chan error)
	go func() { served <- srv.Serve(t.Context(), ln) }()
	t.Cleanup(func() { <-served })
	c := client.New(client.Config{URL: ln.Addr().String()})
	defer c.Close()
	wantError(t, c.Connect(t.Context()), nil)
	_, err = f.wallets.Apply(c.UserID(), Change{Key: "a bunch", Roses: 5})
	wantError(t, err, nil)
	give := func(key, to string, want error, left int64) {
		t.Helper()
		_, err := client.Call(t.Context(), c, &pb.GiftSendReq{Key: key, To: to})
		wantError(t, err, want)
		if wallet, err := f.wallets.Get(c.UserID()); err != nil || wallet.Roses != left {
			t.Errorf("after %s to %s: %v, %v; want %d roses", key, to, wallet, err, left)
		}
	}

	give("first", "bob", nil, 4)
	give("first", "bob", nil, 4)
	give("first", "cat", nil, 3)
	give("second", "bob", wire.ErrMailboxFull, 3)
	_, err = f.wallets.Apply("bob", Change{Key: takenKey("first"), Roses: 1})
	wantError(t, err, nil)
	wantError(t, office.Ack(t.Context(), "bob", "first"), nil)
	give("second", "bob", wire.ErrKeyReused, 3)
	if letters, err := office.List(t.Context(), "bob"); err != nil || len(letters) > 0 {
		t.Errorf("a rose that went back was mailed too: %v, %v", letters, err)
	}

	give("third", "bob", nil, 2)
	time.Sleep(1100 * time.Millisecond) // the full mailbox forgets the first
	give("first", "bob", nil, 2)
}
