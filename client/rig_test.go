package client_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
)

// What takes both ends to show, such as resuming, is tested with the server.

const rtt = 20 * time.Millisecond

// A rig is a server on virtual time, and one link to it. A token is a user id,
// EchoReq is answered at once and DoReq never.
type rig struct {
	t    *testing.T
	srv  *evenstep.Server
	link *netsim.Link
}

func simulate(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		srv := evenstep.NewServer(evenstep.Config{
			Logger: slog.New(slog.DiscardHandler),
			Auth: evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
				return evenstep.Identity{UserID: "ann", Attrs: map[string]string{"token": login.Token}}, nil
			}),
		})
		evenstep.Handle(srv, echo)
		evenstep.Handle(srv, func(ctx context.Context, _ *evenstep.Session, _ *testpb.DoReq) (*testpb.DoRsp, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		evenstep.DefineRoom(srv, "table", evenstep.RoomConfig[struct{}]{Join: func(_ *struct{}, m *evenstep.Member) error {
			return errors.Join(m.Send(&testpb.Note{Text: "welcome"}), m.Publish(&testpb.TableView{Round: 1}))
		}})
		test(t, serve(t, srv))
	})
}

func serve(t *testing.T, srv *evenstep.Server) *rig {
	network := netsim.New(1)
	ln, served := network.Listen(), make(chan error)
	go func() { served <- srv.Serve(t.Context(), ln) }()
	t.Cleanup(func() { must(t, <-served) })
	return &rig{t, srv, network.Link(netsim.Profile{RTT: rtt})}
}

func (r *rig) client(config client.Config) *client.Client {
	if config.URL == "" {
		config.URL = "game.test:7470"
	}
	if config.Dial == nil {
		config.Dial = r.link.Dial
	}
	if config.Compression == nil {
		config.Compression = []string{"none"} // so that a large test message is large on the wire
	}
	c := client.New(config)
	r.t.Cleanup(c.Close)
	return c
}

func (r *rig) connect(config client.Config) *client.Client {
	r.t.Helper()
	c := r.client(config)
	must(r.t, c.Connect(r.t.Context()))
	pass(rtt)
	return c
}

func (r *rig) push(note *testpb.Note) error { return r.srv.Session("ann").Send(note) }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got error, want ...error) {
	t.Helper()
	for _, err := range want {
		if !errors.Is(got, err) {
			t.Fatalf("got the error %v, want %v", got, err)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
