package evenstep_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// rtt is the round trip of a link that a test does not make worse.
const rtt = 20 * time.Millisecond

var errNoGold = wire.NewError(9, wire.Logic, 1, "test.no_gold")

// tokenIsUser lets a client be whoever its token says.
var tokenIsUser = evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
	return evenstep.Identity{UserID: login.Token, Attrs: map[string]string{"name": strings.ToUpper(login.Token)}}, nil
})

// A rig is a server that answers EchoReq. It begins to serve at the first
// connection, so a test registers whatever else it needs before that.
type rig struct {
	t      *testing.T
	srv    *evenstep.Server
	net    *netsim.Network
	log    *transcript
	events *journal // for the test's hooks and handlers

	stop   context.CancelFunc // nil until serving
	served func() error       // waits for Serve
}

// simulate runs test on virtual time. The bubble also fails a test that leaves
// a goroutine behind.
func simulate(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { pass(time.Minute) }) // closing connections linger
		test(t)
	})
}

func newRig(t *testing.T, config evenstep.Config) *rig {
	r := &rig{t: t, net: netsim.New(1), log: new(transcript), events: &journal{t: t}}
	if config.Auth == nil {
		config.Auth = tokenIsUser
	}
	if config.Compression == nil {
		config.Compression = []string{"none"} // so that a large test message is large on the wire
	}
	config.Logger = slog.New(slog.NewTextHandler(r.log, nil))
	r.srv = evenstep.NewServer(config)
	evenstep.Handle(r.srv, func(_ context.Context, _ *evenstep.Session, req *testpb.EchoReq) (*testpb.EchoRsp, error) {
		return &testpb.EchoRsp{Text: req.Text}, nil
	})
	t.Cleanup(func() {
		if r.stop != nil {
			r.stop()
			_ = r.served() // the tests of shutdown look at it
		}
		if t.Failed() {
			t.Logf("server log:\n%s", r.log)
		}
	})
	return r
}

func (r *rig) run(serve func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- serve(ctx) }()
	r.stop, r.served = stop, sync.OnceValue(func() error { return <-result })
}

// link returns a new client's path to the server.
func (r *rig) link() *netsim.Link {
	if r.stop == nil {
		ln := r.net.Listen()
		r.run(func(ctx context.Context) error { return r.srv.Serve(ctx, ln) })
	}
	return r.net.Link(netsim.Profile{RTT: rtt})
}

// onDo makes do the handler of DoReq.
func (r *rig) onDo(do func(ctx context.Context, s *evenstep.Session, text string) (string, error)) {
	evenstep.Handle(r.srv, func(ctx context.Context, s *evenstep.Session, req *testpb.DoReq) (*testpb.DoRsp, error) {
		text, err := do(ctx, s, req.Text)
		return &testpb.DoRsp{Text: text}, err
	})
}

// recordNotes writes the text of each Note that a client sends to the events.
func (r *rig) recordNotes() {
	evenstep.HandleNotify(r.srv, func(_ context.Context, _ *evenstep.Session, note *testpb.Note) error {
		r.events.add("%s", note.Text)
		return nil
	})
}

func (r *rig) push(user, text string) {
	r.t.Helper()
	must(r.t, r.srv.Session(user).Send(&testpb.Note{Text: text}))
}

func (r *rig) admin(path string) *httptest.ResponseRecorder { return get(r.srv.Admin(), path) }

func get(h http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

// metric adds up the series of that name, or the one with those labels.
func (r *rig) metric(series string) float64 {
	return scrape.Of(r.srv.Admin()).Sum(series)
}

func (r *rig) wantMetric(series string, want float64) {
	r.t.Helper()
	if got := r.metric(series); got != want {
		r.t.Errorf("%s is %v, want %v", series, got, want)
	}
}

func (r *rig) wantLog(text string) {
	r.t.Helper()
	if !strings.Contains(r.log.String(), text) {
		r.t.Errorf("the log lacks %q", text)
	}
}

func (r *rig) wantNothingLeft() {
	r.t.Helper()
	for _, gauge := range []string{"connections", "sessions", "sessions_away", "rooms", "seats"} {
		r.wantMetric(gauge, 0)
	}
	if held := r.srv.Held(); held != 0 {
		r.t.Errorf("the server still holds %d entries", held)
	}
}

// pass lets virtual time go by, and everything that is due by then happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// settle is long enough for a few round trips, a tick and a reconnect.
func settle() { pass(300 * time.Millisecond) }

// A journal is what happened, in order.
type journal struct {
	t       *testing.T
	mu      sync.Mutex
	entries []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, fmt.Sprintf(format, args...))
}

func (j *journal) take() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := j.entries
	j.entries = nil
	return entries
}

// want settles, and compares the entries since the last look.
func (j *journal) want(want ...string) {
	j.t.Helper()
	settle()
	if got := j.take(); !slices.Equal(got, want) {
		j.t.Fatalf("got %d entries, want %d:\n got %.900s\nwant %.900s", len(got), len(want), strings.Join(got, " | "), strings.Join(want, " | "))
	}
}

// A transcript is a buffer that several goroutines use.
type transcript struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (w *transcript) Write(b []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buf.Write(b)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.buf.String()
}

// key names a reason in a journal.
func key(err error) string {
	if reason, ok := errors.AsType[*wire.Error](err); ok {
		return strings.TrimPrefix(reason.Key, "evenstep.")
	}
	return fmt.Sprint(err)
}

// counting returns "0" to "n-1".
func counting(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	return texts
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantBetween[T time.Duration | int | float64](t *testing.T, what string, got, low, high T) {
	t.Helper()
	if got < low || got > high {
		t.Fatalf("%s: got %v, want %v to %v", what, got, low, high)
	}
}

// A player is a Go client that keeps a record of what it is told.
type player struct {
	*client.Client
	t      *testing.T
	link   *netsim.Link // nil on real sockets
	inbox  *journal     // notes, resyncs, refusals and seats
	states *journal
}

func newPlayer(t *testing.T, config client.Config) *player {
	p := &player{t: t, inbox: &journal{t: t}, states: &journal{t: t}}
	config.OnResync = func() { p.inbox.add("resync") }
	config.OnRefused = func(id wire.ID, err *wire.Error) { p.inbox.add("refused %v %s", id, key(err)) }
	config.OnLeft = func(_ *client.Seat, reason error) { p.inbox.add("left %s", key(reason)) }
	config.OnState = func(state client.State, reason error) {
		p.states.add("%s", strings.TrimSuffix(fmt.Sprint(state, " ", key(reason)), " <nil>"))
	}
	p.Client = client.New(config)
	client.On(p.Client, func(note *testpb.Note, _ *client.Seat) { p.inbox.add("%s", note.Text) })
	t.Cleanup(p.Close)
	return p
}

// player returns a player on a link of its own, not yet connected.
func (r *rig) player(config client.Config) *player {
	link := r.link()
	if config.URL == "" {
		config.URL = "tcp://game.test:7470"
	}
	config.Dial = link.Dial
	p := newPlayer(r.t, config)
	p.link = link
	return p
}

func (r *rig) login(user string) *player {
	r.t.Helper()
	return r.player(client.Config{Token: user}).connect()
}

// connect logs in on virtual time, and forgets the states on the way there.
func (p *player) connect() *player {
	p.t.Helper()
	must(p.t, p.tryConnect(time.Minute))
	pass(rtt)
	p.states.take()
	return p
}

func (p *player) tryConnect(patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return p.Connect(ctx)
}

// goOffline cuts the connection and keeps the client from making another
// until goOnline.
func (p *player) goOffline() {
	p.link.Silence(netsim.Both)
	p.link.Cut()
}

func (p *player) goOnline() {
	p.link.Restore()
	p.Wake()
	pass(time.Second)
}

func (p *player) echo(text string) {
	p.t.Helper()
	rsp, err := client.Call(p.t.Context(), p.Client, &testpb.EchoReq{Text: text})
	must(p.t, err)
	if rsp.Text != text {
		p.t.Fatalf("the echo of %.40q is %.40q", text, rsp.Text)
	}
}

func (p *player) do(text string) (string, error) { return do(p.Client, text) }

func do(to client.Target, text string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	rsp, err := client.Call(ctx, to, &testpb.DoReq{Text: text})
	return rsp.GetText(), err
}

// later starts fn and returns once it is blocked.
func later(fn func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- fn() }()
	synctest.Wait()
	return result
}

func (p *player) doLater(text string) <-chan error {
	return later(func() error { _, err := p.do(text); return err })
}

func (p *player) join(kind string) *client.Seat {
	p.t.Helper()
	seat, err := p.Join(p.t.Context(), client.JoinOptions{Kind: kind})
	must(p.t, err)
	return seat
}

func (p *player) tryJoin(options client.JoinOptions) error {
	_, err := p.Join(context.Background(), options)
	return err
}

func say(t *testing.T, to interface{ Send(wire.Message) error }, texts ...string) {
	t.Helper()
	for _, text := range texts {
		must(t, to.Send(&testpb.Note{Text: text}))
	}
}

// A chat is a room that repeats each Note to all its members.
type chat struct{ room *evenstep.Room }

// defineChat defines the kind "chat". The hooks of seats and Close, unless
// config sets them, write to the rig's events.
func (r *rig) defineChat(config evenstep.RoomConfig[chat]) evenstep.RoomKind[chat] {
	if config.New == nil {
		config.New = func(room *evenstep.Room) (*chat, error) { return &chat{room}, nil }
	}
	if config.Join == nil {
		config.Join = func(_ *chat, m *evenstep.Member) error { r.events.add("join %s", m.UserID()); return nil }
	}
	if config.Leave == nil {
		config.Leave = func(_ *chat, m *evenstep.Member, reason error) { r.events.add("leave %s %s", m.UserID(), key(reason)) }
	}
	if config.Away == nil {
		config.Away = func(_ *chat, m *evenstep.Member) { r.events.add("away %s", m.UserID()) }
	}
	if config.Back == nil {
		config.Back = func(_ *chat, m *evenstep.Member, fresh bool) { r.events.add("back %s fresh=%t", m.UserID(), fresh) }
	}
	if config.Close == nil {
		config.Close = func(*chat, context.Context) error { r.events.add("close"); return nil }
	}
	kind := evenstep.DefineRoom(r.srv, "chat", config)
	evenstep.On(kind, func(c *chat, _ *evenstep.Member, note *testpb.Note) error { return c.room.Broadcast(note) })
	return kind
}

// onRoomDo makes do the handler of DoReq in chat rooms.
func onRoomDo(kind evenstep.RoomKind[chat], do func(m *evenstep.Member, text string) error) {
	evenstep.OnCall(kind, func(_ *chat, m *evenstep.Member, req *testpb.DoReq) (*testpb.DoRsp, error) {
		return &testpb.DoRsp{Text: req.Text}, do(m, req.Text)
	})
}

func mustDo(t *testing.T, to client.Target, text string) {
	t.Helper()
	_, err := do(to, text)
	must(t, err)
}

func wantDoError(t *testing.T, to client.Target, text string, want error) {
	t.Helper()
	_, err := do(to, text)
	wantError(t, err, want)
}
