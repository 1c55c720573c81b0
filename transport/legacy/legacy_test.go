package legacy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

var errNo = wire.NewError(9, wire.Logic, 1, "game.no")

type table struct{}

// A rig is a server with a legacy port, on virtual time.
type rig struct {
	*testing.T
	srv     *evenstep.Server
	network *netsim.Network
	stop    func()

	mu  sync.Mutex
	log strings.Builder
}

func (r *rig) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(b)
}

func (r *rig) wantLogged(text string) {
	r.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !strings.Contains(r.log.String(), text) {
		r.Errorf("%q is not in the log:\n%s", text, &r.log)
	}
}

func (r *rig) wantSessions(n int) []*evenstep.Session {
	r.Helper()
	synctest.Wait()
	sessions := r.srv.Sessions()
	if len(sessions) != n {
		r.Fatalf("%d sessions, want %d", len(sessions), n)
	}
	return sessions
}

func run(t *testing.T, server evenstep.Config, config Config, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, network: netsim.New(1)}
		config.Logger, server.Logger = slog.New(slog.NewTextHandler(r, nil)), slog.New(slog.DiscardHandler)
		r.srv = evenstep.NewServer(server)
		evenstep.Handle(r.srv, func(_ context.Context, _ *evenstep.Session, req *testpb.DoReq) (*testpb.DoRsp, error) {
			if req.Text == "no" {
				return nil, errNo
			}
			time.Sleep(time.Millisecond)
			return &testpb.DoRsp{Text: strings.ToUpper(req.Text)}, nil
		})
		kind := evenstep.DefineRoom(r.srv, "table", evenstep.RoomConfig[table]{Capacity: 2})
		evenstep.On(kind, func(_ *table, m *evenstep.Member, shout *testpb.Shout) error {
			return m.Room().Broadcast(shout)
		})
		evenstep.On(kind, func(_ *table, m *evenstep.Member, card *testpb.Postcard) error {
			return m.Publish(&testpb.TableView{Hand: []string{"seven-of-spades", "ace"}, Round: 3, Banner: card.Text})
		})
		evenstep.HandleNotify(r.srv, func(_ context.Context, s *evenstep.Session, m *aim) error { return s.Send(m) })
		evenstep.HandleNotify(r.srv, func(_ context.Context, s *evenstep.Session, m *ready) error { return s.Send(m) })
		evenstep.HandleNotify(r.srv, func(_ context.Context, s *evenstep.Session, m *notice) error { return s.Send(m) })
		config.Error = "Error"
		config.Routes = append(config.Routes,
			Route{Name: "Do", In: new(testpb.DoReq), Out: new(testpb.DoRsp)},
			Route{Name: "Note", Out: new(testpb.Note)},
			Route{Name: "Shout", In: new(testpb.Shout), Out: new(testpb.Shout), Room: "table"},
			Route{Name: "Table", In: new(testpb.Postcard), Out: new(testpb.TableView), Room: "table"},
		)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		ln := r.network.Listen()
		go func() { ended <- Serve(ctx, r.srv, ln, config) }()
		r.stop = cancel
		defer func() {
			cancel()
			if err := <-ended; err != nil {
				t.Error(err)
			}
			time.Sleep(time.Minute) // for the sockets that linger
		}()
		test(r)
	})
}

type player struct {
	*rig
	conn net.Conn
}

func (r *rig) dial() player {
	return player{r, must(r.network.Link(netsim.Profile{}).Dial(r.Context(), "tcp", ""))}
}

func (p player) send(messages ...string) {
	for _, m := range messages {
		must(io.WriteString(p.conn, pack(m)))
	}
}

func (p player) expect(messages ...string) {
	p.Helper()
	_ = p.conn.SetReadDeadline(time.Now().Add(time.Hour))
	for _, want := range messages {
		if got, err := readMessage(p.conn, 1<<20); err != nil || string(got[lengthSize:]) != want {
			p.Fatalf("got %.80q, %v; want %.80q", got, err, want)
		}
	}
}

func (p player) expectEnd(messages ...string) {
	p.Helper()
	p.expect(messages...)
	if rest, err := io.ReadAll(p.conn); err != nil || len(rest) > 0 {
		p.Fatalf("got %.80q, %v; want the end", rest, err)
	}
}

func TestHandlersAnswerByNameInBothCodecs(t *testing.T) {
	run(t, evenstep.Config{}, Config{}, func(r *rig) {
		p, large := r.dial(), strings.Repeat("x", 200_000)
		p.send("Do tank", "Do "+large, "Do spare ")
		p.expect("Do TANK", "Do "+strings.ToUpper(large), "Do SPARE")
		if got, want := r.wantSessions(1)[0].Addr(), p.conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr(); got != want.Unmap() {
			r.Errorf("the session's address is %v, want %v", got, want)
		}
	})
	run(t, evenstep.Config{}, Config{Codec: Bytes}, func(r *rig) {
		p := r.dial()
		for _, b := range []byte(pack(pack("Do", "a tank"))) {
			must(p.conn.Write([]byte{b}))
			synctest.Wait()
		}
		p.expect(pack("Do", "A TANK"))
	})
}

func TestAnEchoComesBackByteForByteBeforeAnyLogin(t *testing.T) {
	for codec, echoes := range map[Codec][]string{
		Text:  {"Echo", "Echo ", "Echo  1.50 \xff\x00"},
		Bytes: {pack("Echo"), pack("Echo", -1, 0.1, "a b") + "\xff"},
	} {
		run(t, evenstep.Config{}, Config{Codec: codec, Echo: "Echo", Login: "Login"}, func(r *rig) {
			p := r.dial()
			p.send(echoes...)
			p.expect(echoes...)
			r.wantSessions(0)
		})
	}
}

func TestARefusalIsLoggedAndTheClientGoesOn(t *testing.T) {
	run(t, evenstep.Config{Limits: evenstep.Limits{MessageBytes: 1 << 10}}, Config{}, func(r *rig) {
		p := r.dial()
		p.send("", "Fly 1", "Do", "Do a b", "Shout 1", "Do "+strings.Repeat("x", 2000), "Do no", "Do yes")
		p.expect("Error ? evenstep.bad_frame", "Error Fly evenstep.unknown_message", "Error Do evenstep.bad_body", "Error Do evenstep.bad_body",
			"Error Shout evenstep.no_seat", "Error Do evenstep.too_large", "Error Do game.no", "Do YES")
		r.wantLogged("name=Fly")
		r.wantLogged("field text: the message ends")
	})
}

func TestATextArgumentWithASpaceIsNotSent(t *testing.T) {
	run(t, evenstep.Config{}, Config{}, func(r *rig) {
		p := r.dial()
		s := r.wantSessions(1)[0]
		must(0, s.Send(&testpb.Note{Number: 1, Text: "two words"}))
		must(0, s.Send(&testpb.Note{Number: 2, Text: "one", Padding: []byte("p")}))
		p.expect("Error Note evenstep.internal", "Note 2 one p")
		r.wantLogged("field text: it holds a space")
	})
}

func TestALegacyClientSharesARoomWithAGoClient(t *testing.T) {
	run(t, evenstep.Config{}, Config{Join: "table"}, func(r *rig) {
		p := r.dial()
		p.send("Table a", "Table b")
		p.expect("Table 2 seven-of-spades ace 3 a", "Table 2 seven-of-spades ace 3 b")

		modern := netsim.New(2)
		ln := modern.Listen()
		go func() { _ = r.srv.Serve(context.Background(), ln) }()
		c := client.New(client.Config{URL: "server:1", Dial: modern.Link(netsim.Profile{}).Dial})
		defer c.Close()
		heard := make(chan uint64, 2)
		client.On(c, func(shout *testpb.Shout, _ *client.Seat) { heard <- shout.Number })
		must(0, c.Connect(r.Context()))
		seat := must(c.Join(r.Context(), client.JoinOptions{Kind: "table"}))
		p.send("Shout 7")
		if n := <-heard; n != 7 {
			r.Errorf("the Go client heard %d", n)
		}
		must(0, seat.Send(&testpb.Shout{Number: 8}))
		p.expect("Shout 7", "Shout 8")
	})
}

func TestAClientThatGetsNoSeatIsToldAndDropped(t *testing.T) {
	run(t, evenstep.Config{}, Config{Join: "missing"}, func(r *rig) {
		r.dial().expectEnd("Error Close evenstep.no_room")
		r.wantSessions(0)
	})
}

func TestHeartbeatsKeepAClientAndSilenceDropsIt(t *testing.T) {
	run(t, evenstep.Config{}, Config{Heartbeat: "HeatBeat", Timeout: time.Minute}, func(r *rig) {
		p := r.dial()
		for range 10 {
			time.Sleep(59 * time.Second)
			p.send("HeatBeat")
		}
		r.wantSessions(1)
		start := time.Now()
		p.expectEnd("Error Close evenstep.timeout")
		if silent := time.Since(start); silent != time.Minute {
			r.Errorf("dropped after %v", silent)
		}
		r.wantSessions(0)
	})
}

func TestTheSessionEndsWithItsSocket(t *testing.T) {
	for name, end := range map[string]func(p player, s *evenstep.Session){
		"closed": func(p player, _ *evenstep.Session) { p.conn.Close() },
		"half closed": func(p player, _ *evenstep.Session) {
			p.send("Do last")
			must(0, p.conn.(interface{ CloseWrite() error }).CloseWrite())
			p.expectEnd("Do LAST")
		},
		"too large": func(p player, _ *evenstep.Session) {
			must(io.WriteString(p.conn, "GET / HTTP/1.1\r\n"))
			p.expectEnd("Error Close evenstep.too_large")
		},
		"kicked": func(p player, s *evenstep.Session) {
			s.Kick(errNo)
			p.expectEnd("Error Close game.no")
		},
		"shut down": func(p player, _ *evenstep.Session) {
			p.stop()
			p.expectEnd("Error Close evenstep.shutdown")
		},
		"not reading": func(_ player, s *evenstep.Session) {
			for s.Send(&testpb.Note{Text: strings.Repeat("x", 10_000)}) == nil {
				synctest.Wait()
			}
			time.Sleep(5 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, evenstep.Config{}, Config{}, func(r *rig) {
				p := r.dial()
				end(p, r.wantSessions(1)[0])
				r.wantSessions(0)
			})
		})
	}
}

func TestALoginMessageCarriesTheToken(t *testing.T) {
	auth := evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
		if login.Token != "ann secret" {
			return evenstep.Identity{}, wire.ErrAuthFailed
		}
		return evenstep.Identity{UserID: "ann"}, nil
	})
	run(t, evenstep.Config{Auth: auth}, Config{Codec: Bytes, Login: "Login"}, func(r *rig) {
		wrong, right := r.dial(), r.dial()
		wrong.send(pack("Do", "a"), pack("Login", "ann", "guess"), pack("Do", "b"))
		wrong.expectEnd(pack("Error", "Do", "evenstep.no_session"), pack("Login", -1), pack("Error", "Close", "evenstep.auth_failed"))
		right.send(pack("Login", "ann", "secret"), pack("Do", "c"))
		right.expect(pack("Login", 0), pack("Do", "C"))
	})
}

func TestTheCapPerAddressCountsLegacyClients(t *testing.T) {
	run(t, evenstep.Config{Limits: evenstep.Limits{ConnectionsPerAddress: 1}}, Config{}, func(r *rig) {
		link := r.network.Link(netsim.Profile{})
		must(link.Dial(r.Context(), "tcp", ""))
		r.dial()
		r.wantSessions(2)
		player{r, must(link.Dial(r.Context(), "tcp", ""))}.expectEnd("Error Close evenstep.server_full")
	})
}

func TestAFastClientIsSlowedRatherThanOverrunningTheQueue(t *testing.T) {
	run(t, evenstep.Config{Limits: evenstep.Limits{Rate: wire.Rate{PerSecond: 1e6}}}, Config{}, func(r *rig) {
		const count = 500
		p, text := r.dial(), strings.Repeat("7", 10_000)
		go func() {
			for i := range count {
				p.send(fmt.Sprint("Do ", i, text))
			}
		}()
		for i := range count {
			p.expect(fmt.Sprint("Do ", i, text))
		}
	})
}

// A Shout in each of the other classes.
type (
	aim    struct{ testpb.Shout }
	ready  struct{ testpb.Shout }
	notice struct{ testpb.Shout }
)

var (
	aimType    = wire.Type{ID: 0x09110003, Name: "Aim", Class: wire.Realtime}
	readyType  = wire.Type{ID: 0x09120003, Name: "Ready", Class: wire.Soft, Rate: wire.Rate{PerSecond: 1}}
	noticeType = wire.Type{ID: 0x09130003, Name: "Notice", Class: wire.Notice}
)

func (*aim) WireType() *wire.Type    { return &aimType }
func (*ready) WireType() *wire.Type  { return &readyType }
func (*notice) WireType() *wire.Type { return &noticeType }

func TestTheOtherClassesArriveOnce(t *testing.T) {
	routes := []Route{{Name: "Aim", In: new(aim), Out: new(aim)}, {Name: "Ready", In: new(ready), Out: new(ready)}, {Name: "Notice", In: new(notice), Out: new(notice)}}
	run(t, evenstep.Config{}, Config{Routes: routes}, func(r *rig) {
		p := r.dial()
		for _, m := range []string{"Aim 1", "Notice 2", "Ready 3", "Ready 4"} { // the last is over its rate
			p.send(m)
			p.expect(m)
		}
		time.Sleep(time.Minute)
		p.send("Aim 5")
		p.expect("Aim 5")
	})
}

type sealed struct{ testpb.Note }

func (*sealed) WireType() *wire.Type { return &wire.Type{ID: 0x09100003, Name: "Sealed", Sealed: true} }

func TestAMistakeInTheConfigIsExplained(t *testing.T) {
	do, note := new(testpb.DoReq), new(testpb.Note)
	for want, config := range map[string]Config{
		"Text or Bytes":            {Codec: 2},
		"MaxBytes":                 {MaxBytes: -1},
		`"a b" is no name`:         {Echo: "a b"},
		"must differ":              {Echo: "HeartBeat"},
		"needs an In or an Out":    {Routes: []Route{{Name: "Do"}}},
		"in that direction":        {Routes: []Route{{Name: "Do", Out: do}}},
		"already means":            {Routes: []Route{{Name: "HeartBeat", In: do}}},
		`already goes out as "A"`:  {Routes: []Route{{Name: "A", Out: note}, {Name: "B", Out: note}}},
		"Sealed is sealed, which ": {Routes: []Route{{Name: "A", In: new(sealed)}}},
	} {
		ln := netsim.New(1).Listen()
		if err := Serve(t.Context(), nil, ln, config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := ln.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("the listener gives %v", err)
		}
	}
}
