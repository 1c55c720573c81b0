package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

const (
	oldestVersion = 2
	updateURL     = "https://game.test/get?from=1"
)

var guests = evenstep.Guests([]byte("the same key before and after a restart"))

// A stage is the network, the server and the players of one run of a scenario.
type stage struct {
	driver, rival *driver
	scheme        string
	spoil         spoiler

	ctx        context.Context
	transcript transcript
	network    *netsim.Network
	server     *server
	refusals   chan error // for the next logins
	players    int
	cleanups   []func()
}

func (s *stage) perform(play func(*stage)) (f *failure) {
	// The deadline kills a driver that has stopped reading its orders.
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	s.ctx, s.network, s.refusals = ctx, netsim.New(1), make(chan error, 2)
	defer func() {
		cancel()
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
	}()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *failure:
			f = r
		default:
			panic(r)
		}
	}()
	s.serve()
	play(s)
	return nil
}

// serve starts a server. It takes the place of an earlier one, as in a restart.
func (s *stage) serve() {
	seen, began := newJournal("the server", &s.transcript), time.Now()
	s.server = newServer(seen, evenstep.Config{
		Auth: evenstep.AuthFunc(func(ctx context.Context, login evenstep.Login) (evenstep.Identity, error) {
			seen.record("login", login.Token, login.Version)
			seen.record("login-time", time.Since(began).Seconds())
			select {
			case refusal := <-s.refusals:
				return evenstep.Identity{}, refusal
			default:
			}
			if login.Token == "ann" || login.Token == "bob" {
				return evenstep.Identity{UserID: login.Token}, nil
			}
			return guests.Authenticate(ctx, login)
		}),
		OnResync: func(_ context.Context, session *evenstep.Session) { seen.record("resync", session.UserID()) },
		OnEnd:    func(session *evenstep.Session, reason error) { seen.record("end", session.UserID(), reason) },
		Versions: evenstep.Versions{Current: pb.SchemaVersion, Oldest: oldestVersion, UpdateURL: updateURL},
		// A busy machine must pass neither for a dead link nor for a flood.
		HeartbeatTimeout: patience, LoginTimeout: patience,
		Limits: evenstep.Limits{Rate: wire.Rate{PerSecond: 10_000}, RealtimeRate: wire.Rate{PerSecond: 10_000}},
		Logger: slog.New(slog.NewTextHandler(&s.transcript, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	srv, streams := s.server, s.network.Listen()
	must(srv.ServeLane(s.network.ListenPacket()))
	go func() { _ = srv.Serve(s.ctx, streams) }() // one that fails shows as a login that never comes
}

// enter starts the driver under test, and logs it in as a user or a new guest.
func (s *stage) enter(user string, profile netsim.Profile) *player {
	p := s.start(s.driver, profile)
	p.login(user)
	return p
}

func (s *stage) session(p *player) (session *evenstep.Session) {
	await("the session of "+p.user, func() bool {
		session = s.server.Session(p.user)
		return session != nil
	})
	return session
}
