// Package brokertest gives tests real NATS servers on loopback, and ways to lose
// them.
package brokertest

import (
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/broker"
)

const patience = time.Minute

// A Server is a NATS server that stops when its test ends. Stop and Restart are
// for the test's own goroutine.
type Server struct {
	t       testing.TB
	cfg     broker.ServerConfig
	running *broker.Server
}

// One starts a server that is in no cluster.
func One(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, "one")
	s.Restart()
	return s
}

func newServer(t testing.TB, name string) *Server {
	s := &Server{t: t, cfg: broker.ServerConfig{Name: name, Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}}
	t.Cleanup(s.Stop)
	return s
}

// Addr returns its host:port, for Proxy.
func (s *Server) Addr() string { return s.cfg.Listen }

// URL returns its address, for broker.Config.
func (s *Server) URL() string { return "nats://" + s.Addr() }

// Name returns what its cluster calls it.
func (s *Server) Name() string { return s.cfg.Name }

// Stop shuts it down, if it runs.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Close()
		s.running = nil
	}
}

// Restart stops it if it runs, and starts it on the same ports and store.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	// Somebody's outgoing connection may have the port for a while.
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		err := s.start()
		if err == nil {
			return
		}
		if time.Since(began) > patience {
			s.t.Fatal(err)
		}
	}
}

func (s *Server) start() (err error) {
	if s.running, err = broker.Serve(s.cfg); err == nil {
		s.cfg.Listen = s.running.Addr()
	}
	return err
}

// A Cluster is servers that replicate each other.
type Cluster []*Server

// Three starts a cluster, and returns once it can place three replicas.
func Three(t testing.TB) Cluster {
	t.Helper()
	for try := 1; ; try++ {
		c, err := three(t)
		if err == nil {
			return c
		}
		for _, s := range c {
			s.Stop()
		}
		// A port that was free a moment ago may have been taken.
		if try == 3 {
			t.Fatal(err)
		}
	}
}

func three(t testing.TB) (c Cluster, err error) {
	routes := FreeAddrs(t, 3)
	for i, route := range routes {
		s := newServer(t, fmt.Sprint("nats-", i))
		s.cfg.Route, s.cfg.Peers = route, routes
		c = append(c, s)
		if err := s.start(); err != nil {
			return c, err
		}
	}
	for began := time.Now(); time.Since(began) < patience; time.Sleep(20 * time.Millisecond) {
		if slices.ContainsFunc(c, func(s *Server) bool { return s.running.Leads() && s.running.Peers() == len(c) }) {
			return c, nil
		}
	}
	return c, fmt.Errorf("NATS elected no leader in %v", patience)
}

// URL lists all the servers, for broker.Config.
func (c Cluster) URL() string {
	var urls []string
	for _, s := range c {
		urls = append(urls, s.URL())
	}
	return strings.Join(urls, ",")
}

// FreeAddrs returns n addresses on loopback that were free a moment ago.
func FreeAddrs(t testing.TB, n int) (addrs []string) {
	t.Helper()
	for range n {
		l := listen(t)
		defer l.Close()
		addrs = append(addrs, l.Addr().String())
	}
	return addrs
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// Open returns a quiet Broker for url, which closes when the test ends.
func Open(t testing.TB, url string) *broker.Broker {
	t.Helper()
	b, err := broker.Open(t.Context(), broker.Config{URL: url, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}
