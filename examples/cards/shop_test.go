package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/cards/pb"
	"github.com/evenstep/evenstep/wire"
)

const secret = "the provider's secret"

// A house is the current server on a real port.
type house struct {
	t    *testing.T
	srv  *evenstep.Server
	addr string
	stop func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDB(t *testing.T) string { return filepath.Join(t.TempDir(), "cards.db") }

func open(t *testing.T, db string, oldest uint32) *house {
	books, err := openLedger(t.Context(), db)
	must(t, err)
	ln, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	h := &house{t: t, srv: newServer(books, oldest, secret), addr: ln.Addr().String()}
	ctx, drain := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- h.srv.Serve(ctx, ln) }()
	h.stop = sync.OnceFunc(func() {
		drain()
		must(t, errors.Join(<-served, books.db.Close()))
	})
	t.Cleanup(h.stop)
	return h
}

func (h *house) login(config client.Config) *client.Client {
	config.URL = h.addr
	c := client.New(config)
	h.t.Cleanup(c.Close)
	must(h.t, c.Connect(h.t.Context()))
	return c
}

// post returns the status and the body without its spaces.
func (h *house) post(name, body, header, value string) string {
	req, _ := http.NewRequestWithContext(h.t.Context(), http.MethodPost, "http://"+h.addr+"/rpc/"+name, strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(header, value)
	req.Close = true
	rsp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer rsp.Body.Close()
	text, _ := io.ReadAll(rsp.Body)
	return fmt.Sprint(rsp.StatusCode, " ", strings.Join(strings.Fields(string(text)), ""))
}

func (h *house) pay(key, id, user string, coins int) string {
	body := fmt.Sprintf(`{"payment_id": %q, "user_id": %q, "coins": %d, "currency": "EUR"}`, id, user, coins)
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return h.post("ShopPaidReq", body, "X-Signature", hex.EncodeToString(mac.Sum(nil)))
}

func wantWallet(t *testing.T, c *client.Client, want string) {
	t.Helper()
	rsp, err := client.Call(t.Context(), c, &pb.ShopWalletReq{})
	must(t, err)
	if got := fmt.Sprint(rsp.Wallet.Coins, " ", rsp.Wallet.Items); got != want {
		t.Errorf("the wallet has %s, want %s", got, want)
	}
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestAPurchaseHappensWhollyAndOnceAndOutlivesTheServer(t *testing.T) {
	db, credential := newDB(t), make(chan string, 1)
	h := open(t, db, 1)
	ann := h.login(client.Config{OnCredential: func(token string) { credential <- token }})
	token := <-credential
	for _, c := range []struct {
		order *pb.ShopBuyReq
		want  error
	}{
		{&pb.ShopBuyReq{OrderId: "a", Item: "sticker", Count: 3}, nil},
		{&pb.ShopBuyReq{OrderId: "a", Item: "sticker", Count: 3}, nil},
		{&pb.ShopBuyReq{OrderId: "a", Item: "sticker", Count: 4}, pb.ErrShopIDReused},
		{&pb.ShopBuyReq{OrderId: "b", Item: "gold_back", Count: 1}, pb.ErrShopTooFewCoins}, // its order is rolled back
		{&pb.ShopBuyReq{OrderId: "c", Item: "pony", Count: 1}, pb.ErrShopNoSuchItem},
		{&pb.ShopBuyReq{OrderId: "d", Item: "sticker", Count: 100}, wire.ErrInvalidField},
	} {
		if _, err := client.Call(t.Context(), ann, c.order); !errors.Is(err, c.want) {
			t.Errorf("%v: got %v, want %v", c.order, err, c.want)
		}
	}
	wantText(t, h.post("ShopBuyReq", `{"orderId": "e", "item": "sticker", "count": 1}`, "Authorization", "Bearer "+token), `200 {"wallet":{"coins":"60"`)
	wantText(t, h.post("ShopBuyReq", `{"orderId": "f", "item": "sticker"}`, "Authorization", "Bearer "+token), "400 ", "invalid_field", `"field":"count"`)
	wantWallet(t, ann, "60 map[sticker:4]")
	ann.Close()
	h.stop()
	wantWallet(t, open(t, db, 1).login(client.Config{Token: token}), "60 map[sticker:4]")
}

func TestAPaymentIsCreditedOnceAndPushed(t *testing.T) {
	h := open(t, newDB(t), 1)
	ann, pushes := h.login(client.Config{}), make(chan *pb.ShopCredited, 16)
	client.On(ann, func(msg *pb.ShopCredited, _ *client.Seat) { pushes <- msg })

	wantText(t, h.pay("a guess", "p1", ann.UserID(), 500), "401 ", "auth_failed")
	wantText(t, h.pay(secret, "p1", ann.UserID(), 1_000_000), "400 ", "invalid_field")
	if _, err := client.Call(t.Context(), ann, &pb.ShopPaidReq{PaymentId: "p1", UserId: ann.UserID(), Coins: 500}); !errors.Is(err, wire.ErrUnknownMessage) {
		t.Errorf("a player's own callback: %v", err)
	}
	var retries sync.WaitGroup
	var credited atomic.Int32
	for range 8 {
		retries.Go(func() {
			if got := h.pay(secret, "p1", ann.UserID(), 500); got == `200 {"credited":true}` {
				credited.Add(1)
			} else if got != "200 {}" {
				t.Error(got)
			}
		})
	}
	if retries.Wait(); credited.Load() != 1 {
		t.Errorf("%d of 8 copies were credited", credited.Load())
	}
	wantText(t, h.pay(secret, "p1", "someone else", 500), "409 ", "shop.id_reused")
	wantText(t, h.pay(secret, "p2", "who is offline", 5), `200 {"credited":true}`)
	wantText(t, h.pay(secret, "p3", ann.UserID(), 7), `200 {"credited":true}`)
	for _, want := range []int64{600, 607} {
		if push := <-pushes; push.Wallet.Coins != want {
			t.Errorf("pushed %v, want %d coins", push, want)
		}
	}
	wantWallet(t, ann, "607 map[]")
}
