package chat_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/chat"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

type (
	note   = testpb.Note
	config = chat.Config[note]
)

var unlimited = wire.Rate{PerSecond: 1e9}

type node struct {
	*clustertest.Node
	t        testing.TB
	chat     *chat.Chat[note]
	presence *chat.Presence
}

func change(user string, in bool) wire.Message {
	if in {
		return &testpb.Terse{Text: "+" + user}
	}
	return &testpb.Terse{Text: "-" + user}
}

func start(t testing.TB, url string, c config) *node {
	return startAs(t, cluster.Config{NATS: cluster.NATS{URL: url}, LeaseTTL: time.Minute}, c, nil)
}

func startAs(t testing.TB, as cluster.Config, c config, more func(*evenstep.Server, *node)) *node {
	n := &node{t: t}
	n.Node = clustertest.Start(t, clustertest.Options{Cluster: as, Game: func(srv *evenstep.Server, cn *cluster.Node) {
		n.chat = chat.Define(cn, "test", c)
		n.presence = chat.DefinePresence(cn, chat.PresenceConfig{Notify: change, Linger: c.Linger})
		if more != nil {
			more(srv, n)
		}
	}})
	eventually(t, func() error { return n.chat.MuteEverywhere(t.Context(), "nobody", 0) })
	return n
}

// eventually repeats a call that a busy machine may have made time out.
func eventually(t testing.TB, call func() error) {
	t.Helper()
	var err error
	clustertest.Await(t, "NATS answers", func() bool { err = call(); return !errors.Is(err, wire.ErrUnavailable) })
	want(t, err, nil)
}

func want(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func (n *node) announce(channel string, texts ...string) {
	n.t.Helper()
	for _, text := range texts {
		eventually(n.t, func() error { return n.chat.Announce(n.t.Context(), channel, &note{Text: text}) })
	}
}

func (n *node) metric(name string) float64 {
	return scrape.Of(n.Server.Admin()).Sum(name)
}

func (n *node) awaitMembers(channel string, users ...string) {
	n.t.Helper()
	clustertest.Await(n.t, fmt.Sprint("the members are ", users), func() bool {
		got, count, err := n.chat.Members(n.t.Context(), channel, 10)
		return err == nil && count == len(users) && slices.Equal(got, users)
	})
}

// A player is a real client, which keeps the text of all that it is sent.
type player struct {
	*node
	client  *client.Client
	session *evenstep.Session
	mu      sync.Mutex
	texts   []string
}

func (n *node) login(user string, channels ...string) *player {
	n.t.Helper()
	p := &player{node: n}
	keep := func(text string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.texts = append(p.texts, text)
	}
	p.client = n.Connect(user, func(c *client.Client) {
		client.On(c, func(msg *note, _ *client.Seat) { keep(msg.Text) })
		client.On(c, func(msg *testpb.Terse, _ *client.Seat) { keep(msg.Text) })
	})
	p.session = n.Server.Session(user)
	for _, channel := range channels {
		p.join(channel)
	}
	return p
}

func (p *player) join(channel string) {
	p.t.Helper()
	eventually(p.t, func() error { return p.chat.Join(p.t.Context(), p.session, channel) })
}

func (p *player) say(channel, text string) error {
	return p.chat.Say(p.t.Context(), p.session, channel, &note{Text: text})
}

// until returns all that has come, once that includes text.
func (p *player) until(text string) (all []string) {
	p.t.Helper()
	clustertest.Await(p.t, p.session.UserID()+" hears "+text, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		all = slices.Clone(p.texts)
		return slices.Contains(all, text)
	})
	return all
}

// hears checks what has come since it was last called.
func (p *player) hears(texts ...string) {
	p.t.Helper()
	got := p.until(texts[len(texts)-1])
	if !slices.Equal(got, texts) {
		p.t.Errorf("%s heard %q, want %q", p.session.UserID(), got, texts)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.texts = p.texts[len(got):]
}

func numbers(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, strconv.Itoa(i))
	}
	return texts
}
