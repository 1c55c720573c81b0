package transport_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

var errCheating = wire.NewError(9, wire.Logic, 1, "game.cheating")

func TestLoginAndCalls(t *testing.T) {
	each(t, schemes, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.connect(scheme)
		for _, size := range []int{0, 1, 1166, 16_001, 250_000} {
			p.echo(noise(size))
		}
		if _, err := client.Call(p.context(), p.Client, &testpb.BuyReq{}); !errors.Is(err, wire.ErrUnknownMessage) {
			t.Errorf("an unknown request gave %v", err)
		}
		if addr := s.Session(p.UserID()).Addr(); !addr.IsLoopback() {
			t.Errorf("the session's address is %v", addr)
		}
	})
}

func TestMetricsNameTheTransport(t *testing.T) {
	s := startServer(t, serverOptions{})
	for _, scheme := range overUDP {
		s.connect(scheme)
	}
	page := httptest.NewRecorder()
	s.Admin().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for name, count := range map[string]int{"kcp": 2, "quic": 1, "webtransport": 1} {
		if want := fmt.Sprintf("{transport=%q} %d\n", name, count); !strings.Contains(page.Body.String(), want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestOneRoomSeatsEveryTransport(t *testing.T) {
	s := startServer(t, serverOptions{})
	var players []*player
	var seats []*client.Seat
	for _, scheme := range schemes {
		p := s.connect(scheme)
		players, seats = append(players, p), append(seats, p.join())
	}
	for i, seat := range seats {
		must(0, seat.Send(&testpb.Note{Number: uint64(i)}))
		for _, p := range players {
			p.expectNote(uint64(i))
		}
	}
}

func TestAKickArrivesWithItsReasonAfterWhatWasQueued(t *testing.T) {
	each(t, schemes, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.connect(scheme)
		session := s.Session(p.UserID())
		must(0, session.Send(&testpb.Note{Number: 1, Text: noise(50_000)}))
		session.Kick(errCheating)
		p.expectNote(1)
		if next(t, p.Done()); !errors.Is(p.Err(), errCheating) {
			t.Errorf("the client closed with %v", p.Err())
		}
	})
}

func TestALogoutEndsTheSession(t *testing.T) {
	each(t, schemes, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.connect(scheme)
		session := s.Session(p.UserID())
		p.Close()
		next(t, session.Context().Done())
	})
}

func TestAShutdownIsExplained(t *testing.T) {
	each(t, schemes, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.connect(scheme)
		if err := s.stop(); err != nil {
			t.Error(err)
		}
		if reason := next(t, p.reasons); !errors.Is(reason, wire.ErrShutdown) {
			t.Errorf("the connection ended with %v", reason)
		}
	})
}

// sendThroughCuts cuts while notes are on their way in both directions.
func (p *player) sendThroughCuts(cuts, refusals int) {
	const burst = 50
	user, text := p.UserID(), noise(2000)
	for first := uint64(0); first < uint64(cuts*burst); first += burst {
		for i := range uint64(burst) {
			must(0, p.Send(&testpb.Note{Number: first + i, Text: text}))
		}
		p.expectNote(first)
		p.cut(refusals)
		_ = next(p.t, p.reasons)
		for i := range uint64(burst - 1) {
			p.expectNote(first + 1 + i)
		}
		p.echo("back")
	}
	if p.UserID() != user || p.resyncs.Load() != 0 || len(p.notes) != 0 {
		p.t.Errorf("%s became %s, with %d resyncs and %d notes too many", user, p.UserID(), p.resyncs.Load(), len(p.notes))
	}
}

func TestCutsLoseNothing(t *testing.T) {
	each(t, schemes, func(t *testing.T, scheme string) {
		startServer(t, serverOptions{}).connect(scheme).sendThroughCuts(3, 0)
	})
}

func TestASessionResumesOnAnyOtherTransport(t *testing.T) {
	each(t, schemes, func(t *testing.T, from string) {
		for _, onto := range schemes {
			if onto == from {
				continue
			}
			t.Run(onto, func(t *testing.T) {
				p := startServer(t, serverOptions{}).connect(from, onto)
				p.awaitLane()
				p.sendThroughCuts(1, 1) // the refusal moves it on to its fallback
				p.awaitLane()
				p.exchangeEveryClass(true)
			})
		}
	})
}

func (p *player) awaitLane() {
	p.t.Helper()
	eventually(p.t, "the lane came up", func() bool { return p.Quality().Lane })
}

// exchangeEveryClass has the server send back a run of each class.
func (p *player) exchangeEveryClass(large bool) {
	const count = 20
	aims, readies, notices := make(chan uint64, 1<<16), make(chan uint64, count), make(chan uint64, count)
	defer client.On(p.Client, func(m *aim, _ *client.Seat) { aims <- m.Number })()
	defer client.On(p.Client, func(m *ready, _ *client.Seat) { readies <- m.Number })()
	defer client.On(p.Client, func(m *notice, _ *client.Seat) { notices <- m.Number })()
	var text string
	if large {
		text = noise(3000) // three datagrams
	}
	for n := uint64(1); n <= count; n++ {
		must(0, p.Send(&testpb.Note{Number: n}))
		must(0, p.Send(&notice{testpb.Note{Number: n, Text: text}}))
		must(0, p.Send(&ready{testpb.Note{Number: n, Text: text}}))
	}
	for n := uint64(1); n <= count; n++ {
		p.expectNote(n)
		if got := next(p.t, notices); got != n {
			p.t.Fatalf("got notice %d, want %d", got, n)
		}
	}
	for last := uint64(0); last < count; {
		last = p.newer("soft", last, next(p.t, readies))
	}
	var sent, last uint64
	eventually(p.t, "realtime messages came back", func() bool {
		sent++
		must(0, p.Send(&aim{testpb.Note{Number: sent, Text: text}}))
		for len(aims) > 0 {
			last = p.newer("realtime", last, <-aims)
		}
		return last >= 5
	})
	p.exchangeFile()
}

// exchangeFile uploads a file, which the server streams back as it reads it.
func (p *player) exchangeFile() {
	sent, back := noise(100_000), make(chan string, 1)
	defer client.OnBulk(p.Client, func(_ *file, in wire.Incoming) error {
		got, err := io.ReadAll(in)
		back <- string(got)
		return err
	})()
	must(0, p.Transfer(p.context(), &file{}, strings.NewReader(sent), wire.TransferOptions{}))
	if got := next(p.t, back); got != sent {
		p.t.Fatalf("a file of %d bytes came back as %d others", len(sent), len(got))
	}
}

func (p *player) newer(class string, last, got uint64) uint64 {
	if got <= last {
		p.t.Fatalf("%s %d came after %d", class, got, last)
	}
	return got
}

func TestEveryClassWithTheLane(t *testing.T) {
	each(t, schemes, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{})
		p := s.connect(scheme)
		p.awaitLane()
		p.exchangeEveryClass(true)
		ownDatagrams := scheme == "quic" || scheme == "https"
		s.lane.with(func() {
			if (s.lane.packets == 0) != ownDatagrams {
				t.Errorf("the lane's UDP port saw %d packets", s.lane.packets)
			}
		})
	})
}

func TestEveryClassWithoutTheLane(t *testing.T) {
	each(t, schemes, func(t *testing.T, scheme string) {
		p := startServer(t, serverOptions{}).newPlayer(scheme)
		p.config.NoLane = true
		p.connect().exchangeEveryClass(true)
	})
}

func TestIPv6(t *testing.T) {
	probe, err := net.ListenPacket("udp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback:", err)
	}
	probe.Close()
	each(t, schemes, func(t *testing.T, scheme string) {
		s := startServer(t, serverOptions{host: "::1"})
		p := s.connect(scheme)
		p.awaitLane()
		p.exchangeEveryClass(true)
		if addr := s.Session(p.UserID()).Addr(); !addr.Is6() {
			t.Errorf("the session's address is %v", addr)
		}
	})
}
