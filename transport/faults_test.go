package transport_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestALargeJoinCrossesAPathThatDropsLargePackets(t *testing.T) {
	each(t, overUDP, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		path := s.pathOf(scheme)
		path.with(func() { path.mtu = 1280 - 48 }) // less the IPv6 and UDP headers
		p := s.connect(scheme)
		p.join()
		p.echo(welcome)
		p.awaitLane()
		p.exchangeEveryClass(true)
		path.with(func() {
			if path.largest > 1200 {
				t.Errorf("a datagram had %d bytes", path.largest)
			}
		})
	})
}

func TestEveryClassUnderLoss(t *testing.T) {
	each(t, overUDP, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.connect(scheme)
		for _, path := range []*path{s.pathOf(scheme), s.lane} {
			path.with(func() { path.loss = 0.2 })
		}
		p.echo(noise(30_000))
		p.exchangeEveryClass(false)
	})
}

func TestAReasonThatIsLostIsSentAgain(t *testing.T) {
	each(t, overUDP, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.newPlayer(scheme)
		p.config.NoLane = true
		p.connect().echo("settled")
		path := s.pathOf(scheme)
		path.with(func() { path.swallow = 3 })
		s.Session(p.UserID()).Kick(errCheating)
		if reason := next(t, p.reasons); !errors.Is(reason, errCheating) {
			t.Errorf("the connection ended with %v", reason)
		}
	})
}

func TestASessionGoesOnWhenItsSourcePortChanges(t *testing.T) {
	each(t, overUDP, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.connect(scheme)
		p.echo("before")
		path := s.pathOf(scheme)
		path.with(func() { path.rebound = map[int]net.Addr{} })
		p.echo(noise(5000))
		if p.resyncs.Load() != 0 || s.echoesSeen.Load() != 2 {
			t.Errorf("%d resyncs and %d calls", p.resyncs.Load(), s.echoesSeen.Load())
		}
	})
}

// reasonFor logs in, and returns the reason for which the server closes.
func reasonFor(conn net.Conn) error {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	greeting := link.AppendSystem(nil, &syspb.HelloReq{Version: link.Version})
	if _, err := conn.Write(link.AppendSystem(greeting, &syspb.LoginReq{Instance: make([]byte, 16)})); err != nil {
		return err
	}
	var d frame.Decoder
	for buf := make([]byte, 1<<10); ; {
		n, err := conn.Read(buf)
		d.Feed(buf[:n])
		for f := new(frame.Frame); d.Next(f); {
			if bye := new(syspb.Close); f.ID == bye.WireType().ID && bye.UnmarshalVT(f.Body) == nil {
				return link.ErrorFromWire(bye.Reason)
			}
		}
		if err != nil {
			return err
		}
	}
}

func TestAFullServerSaysSoUnderLoss(t *testing.T) {
	each(t, overUDP, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{limits: evenstep.Limits{Sessions: 1}})
		s.connect("tcp")
		path := s.pathOf(scheme)
		path.with(func() { path.loss = 0.2 })
		// A long enough run of losses outlasts any goodbye. Then a client tries
		// again, as these may.
		const clients, tries = 8, 3
		var all sync.WaitGroup
		for range clients {
			all.Go(func() {
				var err error
				for range tries {
					ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
					var conn net.Conn
					if conn, err = s.dialRaw(ctx, scheme); err == nil {
						err = reasonFor(conn)
					}
					if cancel(); errors.Is(err, wire.ErrServerFull) {
						return
					}
				}
				t.Errorf("the last try ended with %v", err)
			})
		}
		all.Wait()
	})
}

// The tests that take a port again do not run in parallel, lest another take it.

func TestAServerThatRestartsOnItsPortGivesANewSessionAtOnce(t *testing.T) {
	for _, scheme := range overUDP {
		t.Run(scheme, func(t *testing.T) {
			old := startServer(t, serverOptions{})
			p := old.connect(scheme)
			for _, path := range []*path{old.kcp, old.quic} {
				path.with(func() { path.loss = 1 }) // a crash sends no goodbye
				path.Close()
			}
			s := startServer(t, serverOptions{replaces: old})
			if _, err := client.Call(p.context(), p.Client, &testpb.EchoReq{Text: noise(100)}); !errors.Is(err, wire.ErrOutcomeUnknown) {
				// The lane's packets may have brought the news before the call.
				s.echoesSeen.Add(-1)
			}
			eventually(t, "the client logged in again", func() bool { return p.State() == client.Connected && s.Session(p.UserID()) != nil })
			p.echo("new")
			if seen := s.echoesSeen.Load(); seen != 1 {
				t.Errorf("the new server ran %d calls", seen)
			}
		})
	}
}

func TestAClientThatRestartsOnItsPortGetsNothingOld(t *testing.T) {
	for _, scheme := range overUDP {
		t.Run(scheme, func(t *testing.T) {
			s := startServer(t, serverOptions{})
			old := s.connect(scheme)
			old.cut(1 << 30)
			// The server keeps sending this to the port.
			must(0, s.Session(old.UserID()).Send(&testpb.Note{Number: 1, Text: noise(20_000)}))

			p := s.newPlayer(scheme)
			p.local = old.socket.LocalAddr().String()
			p.connect().echo(noise(50_000))
			must(0, p.Send(&testpb.Note{Number: 2}))
			p.expectNote(2)
			if p.UserID() == old.UserID() || len(p.reasons) > 0 {
				t.Errorf("the new client is %s, after %d lost connections", p.UserID(), len(p.reasons))
			}
		})
	}
}
