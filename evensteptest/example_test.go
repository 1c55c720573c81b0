package evensteptest_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// A game would generate its messages from a schema.
type (
	DoubleReq struct{ N int }
	DoubleRsp struct{ N int }
	Welcome   struct{ Text string }
)

var (
	doubleReqType = wire.Type{ID: 0x09000101, Name: "DoubleReq", Codec: wire.JSON()}
	doubleRspType = wire.Type{ID: 0x09000102, Name: "DoubleRsp", Codec: wire.JSON()}
	welcomeType   = wire.Type{ID: 0x09000203, Name: "Welcome", Codec: wire.JSON()}
)

func (*DoubleReq) WireType() *wire.Type    { return &doubleReqType }
func (*DoubleReq) NewResponse() *DoubleRsp { return new(DoubleRsp) }
func (*DoubleRsp) WireType() *wire.Type    { return &doubleRspType }
func (*Welcome) WireType() *wire.Type      { return &welcomeType }

func newGame() *evenstep.Server {
	srv := evenstep.NewServer(evenstep.Config{
		Logger:  slog.New(slog.DiscardHandler),
		OnLogin: func(_ context.Context, s *evenstep.Session) { _ = s.Send(&Welcome{"hello"}) },
	})
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *DoubleReq) (*DoubleRsp, error) {
		return &DoubleRsp{2 * req.N}, nil
	})
	return srv
}

// exampleT stands in for the *testing.T that an example does not get.
type exampleT struct{ cleanups []func() }

func (*exampleT) Helper()                           {}
func (*exampleT) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (*exampleT) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (t *exampleT) Cleanup(fn func())               { t.cleanups = append(t.cleanups, fn) }

func (t *exampleT) end() {
	for _, fn := range slices.Backward(t.cleanups) {
		fn()
	}
}

func ExampleServe() {
	t := new(exampleT)
	defer t.end()

	server := evensteptest.Serve(t, newGame())
	welcomes := make(chan string, 1)
	player := server.Connect(evensteptest.ClientOptions{
		Link: netsim.Profile{RTT: 10 * time.Millisecond},
		Subscribe: func(c *client.Client) {
			client.On(c, func(w *Welcome, _ *client.Seat) { welcomes <- w.Text })
		},
	})
	fmt.Println(<-welcomes)

	player.Link.Cut()
	rsp, err := client.Call(context.Background(), player, &DoubleReq{21})
	fmt.Println(rsp, err)
	// Output:
	// hello
	// &{42} <nil>
}

func ExampleBots() {
	t := new(exampleT)
	defer t.end()
	server := evensteptest.Serve(t, newGame())

	report, err := evensteptest.Bots{
		Count: 20,
		Config: func(int) client.Config {
			// For real sockets: client.Config{URL: "127.0.0.1:7470"}.
			config, _ := server.NewLink(netsim.Profile{RTT: 10 * time.Millisecond})
			return config
		},
		Play: func(_ context.Context, bot *evensteptest.Bot) error {
			bot.Measure(func(ctx context.Context) error {
				_, err := client.Call(ctx, bot, &DoubleReq{bot.Index})
				return err
			})
			return nil
		},
	}.Run(context.Background())
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(report.Connected, "connected,", report.Errors, "errors,", report.Received, "received")
	// Output: 20 connected, 0 errors, 40 received
}
