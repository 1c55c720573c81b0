package once_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/once"
	"github.com/evenstep/evenstep/wire"
)

// These would usually come from the game's schema.
type (
	BuyReq struct{ OrderID string }
	BuyRsp struct{ Coins int }
)

var (
	buyReqType = wire.Type{ID: 0x05000101, Name: "BuyReq", Codec: wire.JSON(), Idempotent: true}
	buyRspType = wire.Type{ID: 0x05000102, Name: "BuyRsp", Codec: wire.JSON()}
)

func (*BuyReq) WireType() *wire.Type { return &buyReqType }
func (*BuyRsp) WireType() *wire.Type { return &buyRspType }
func (*BuyReq) NewResponse() *BuyRsp { return new(BuyRsp) }
func (r *BuyReq) GetOrderID() string { return r.OrderID }

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "once")
	check(err)
	defer os.RemoveAll(dir)
	srv := evenstep.NewServer(evenstep.Config{})
	node, err := cluster.Join(ctx, srv, cluster.Config{NATS: cluster.NATS{Dir: dir}})
	check(err)
	defer func() { check(srv.Shutdown(ctx)) }()

	coins := 100
	once.Handle(node, once.Config{}, (*BuyReq).GetOrderID, func(context.Context, *evenstep.Session, *BuyReq, once.Attempt) (*BuyRsp, error) {
		coins -= 10
		return &BuyRsp{Coins: coins}, nil
	})

	ln, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { _ = srv.Serve(ctx, ln) }()
	c := client.New(client.Config{URL: ln.Addr().String()})
	defer c.Close()
	check(c.Connect(ctx))
	for _, order := range []string{"a", "b", "a"} {
		rsp, err := client.Call(ctx, c, &BuyReq{OrderID: order})
		check(err)
		fmt.Println(order, rsp.Coins)
	}
	// Output:
	// a 90
	// b 80
	// a 90
}
