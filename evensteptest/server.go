// Package evensteptest tests games: [Serve] runs a server in memory and hands
// out clients on links that a test can cut, and [Bots] plays many clients at
// once, in memory or over real sockets.
//
// Everything works on real time and inside a testing/synctest bubble. The
// package imports the server, the client and netsim, but not package testing,
// so a program may use it to generate load.
package evensteptest

import (
	"context"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/netsim"
)

// connectTimeout bounds a client's first login, retries included.
const connectTimeout = 10 * time.Second

// T is the part of testing.TB that this package uses.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// A Server is a game's server on a network in memory.
type Server struct {
	t       T
	network *netsim.Network
	stopped context.Context // ends when Serve returns
}

// Serve serves srv, with a datagram lane, until the test ends, then drains it. A server that does not
// start or does not drain fails the test. Under synctest, make srv and call
// Serve inside the bubble.
func Serve(t T, srv *evenstep.Server) *Server {
	t.Helper()
	ctx, drain := context.WithCancel(context.Background())
	stopped, stop := context.WithCancel(context.Background())
	s := &Server{t: t, network: netsim.New(1), stopped: stopped}
	if err := srv.ServeLane(s.network.ListenPacket()); err != nil {
		t.Fatalf("evensteptest: %v", err)
	}
	ln := s.network.Listen()
	var err error
	go func() {
		err = srv.Serve(ctx, ln)
		stop()
	}()
	t.Cleanup(func() {
		drain()
		<-stopped.Done()
		if err != nil {
			t.Errorf("evensteptest: serving: %v", err)
		}
	})
	return s
}

// NewLink adds a path to the server, with an IP address of its own, and returns
// a configuration that dials through it. Use it for [Bots.Config], or to test a
// login that must fail.
func (s *Server) NewLink(profile netsim.Profile) (client.Config, *netsim.Link) {
	link := s.network.Link(profile)
	return client.Config{URL: "tcp://game.test:7470", Dial: link.Dial}, link
}

// ClientOptions set up one client. The zero value is a new guest on a perfect link.
type ClientOptions struct {
	// Config has the token and the callbacks. Its Dial is replaced. Its URL may
	// be empty; give one such as "ws://game.test" to choose the transport.
	Config client.Config
	// Link says how bad the client's network is.
	Link netsim.Profile
	// Subscribe runs before the login, so that [client.On] misses nothing.
	Subscribe func(*client.Client)
}

// A Client is a player in a test.
type Client struct {
	*client.Client
	// Link is this player's alone: cut it, silence it or make it worse.
	Link *netsim.Link
}

// Connect returns a client that is logged in, and closes it when the test ends.
// It stops the test if the login fails, so call it on the test's goroutine.
func (s *Server) Connect(options ClientOptions) *Client {
	s.t.Helper()
	route, link := s.NewLink(options.Link)
	config := options.Config
	config.Dial = route.Dial
	if config.URL == "" {
		config.URL = route.URL
	}
	c := client.New(config)
	s.t.Cleanup(c.Close)
	if options.Subscribe != nil {
		options.Subscribe(c)
	}
	ctx, cancel := context.WithTimeout(s.stopped, connectTimeout)
	defer cancel()
	if err := c.Connect(ctx); err != nil {
		if s.stopped.Err() != nil {
			s.t.Fatalf("evensteptest: connecting: the server has stopped")
		}
		s.t.Fatalf("evensteptest: connecting: %v", err)
	}
	return &Client{Client: c, Link: link}
}
