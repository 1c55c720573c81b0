package mail_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/mail"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// A post is a node whose letters are Notes, with their id as their text. DoReq
// acknowledges one.
type post struct {
	*clustertest.Node
	*mail.Office
	notes *mail.Kind[testpb.Note]
	t     testing.TB
}

func start(t testing.TB, o clustertest.Options, config mail.Config, more ...func(*mail.Office)) *post {
	t.Helper()
	p := &post{t: t}
	o.Game = func(srv *evenstep.Server, node *cluster.Node) {
		p.Office = mail.DefineOffice(node, config)
		p.notes = mail.Define(p.Office, func(n *testpb.Note, id string) { n.Text = id })
		evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, req *testpb.DoReq) (*testpb.DoRsp, error) {
			return nil, p.Ack(ctx, s.UserID(), req.Text)
		})
		evenstep.Handle(srv, func(context.Context, *evenstep.Session, *testpb.EchoReq) (*testpb.EchoRsp, error) { return nil, nil })
		for _, define := range more {
			define(p.Office)
		}
	}
	p.Node = clustertest.Start(t, o)
	p.waiting("nobody") // the store is open
	return p
}

func on(url string) clustertest.Options {
	return clustertest.Options{Cluster: cluster.Config{NATS: cluster.NATS{URL: url}}}
}

// persist retries system errors, as a game would, since a busy machine causes some.
func persist(t testing.TB, try func() error) (err error) {
	t.Helper()
	clustertest.Await(t, "NATS answers", func() bool {
		err = try()
		return !errors.Is(err, wire.ErrUnavailable) && !errors.Is(err, wire.ErrOutcomeUnknown)
	})
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *post) try(user string, note *testpb.Note, options mail.Options) error {
	return persist(p.t, func() error {
		_, err := p.notes.Send(p.t.Context(), user, note, options)
		return err
	})
}

func (p *post) send(user string, ids ...string) {
	p.t.Helper()
	for _, id := range ids {
		must(p.t, p.try(user, &testpb.Note{}, mail.Options{ID: id}))
	}
}

func (p *post) ack(user string, ids ...string) {
	p.t.Helper()
	must(p.t, persist(p.t, func() error { return p.Ack(p.t.Context(), user, ids...) }))
}

func (p *post) letters(user string) (letters []mail.Letter) {
	p.t.Helper()
	must(p.t, persist(p.t, func() (err error) {
		letters, err = p.List(p.t.Context(), user)
		return err
	}))
	return letters
}

func (p *post) waiting(user string) (ids []string) {
	p.t.Helper()
	for _, l := range p.letters(user) {
		ids = append(ids, l.ID)
	}
	return ids
}

func (p *post) holds(user string, want ...string) {
	p.t.Helper()
	if got := p.waiting(user); !slices.Equal(got, want) {
		p.t.Fatalf("the mailbox of %q has %q, want %q", user, got, want)
	}
}

func (p *post) counted(series string) bool {
	w := httptest.NewRecorder()
	p.Server.Admin().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return strings.Contains(w.Body.String(), "\nevenstep_"+series)
}

// An inbox is the ids that a client was pushed.
type inbox struct {
	mu  sync.Mutex
	ids []string
}

func (in *inbox) add(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ids = append(in.ids, id)
}

func (in *inbox) subscribe(c *client.Client) {
	client.On(c, func(n *testpb.Note, _ *client.Seat) { in.add(n.Text) })
}

func (in *inbox) all() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.ids)
}

// begins waits until the first pushes are these.
func (in *inbox) begins(t testing.TB, want ...string) {
	t.Helper()
	clustertest.Await(t, "the letters arrive", func() bool { return len(in.all()) >= len(want) })
	if got := in.all(); !slices.Equal(got[:len(want)], want) {
		t.Fatalf("pushed %q, want %q first", got, want)
	}
}
