package chat_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func noticing(linger time.Duration) config {
	return config{Linger: linger, Notify: func(channel, user string, in bool) wire.Message { return change(user+"@"+channel, in) }}
}

func (n *node) awaitOnline(of []string, users ...string) {
	n.t.Helper()
	clustertest.Await(n.t, "the right users are online", func() bool {
		got, err := n.presence.Online(n.t.Context(), of)
		return err == nil && slices.Equal(got, users)
	})
}

func TestAMoveBetweenGatewaysIsNoLeave(t *testing.T) {
	t.Parallel()
	ctx, url, c := t.Context(), brokertest.One(t).URL(), noticing(time.Hour)
	a, b := start(t, url, c), start(t, url, c)
	clustertest.Meet(t, a.Node, b.Node)
	bob := b.login("bob", "inn")
	ann := a.login("ann", "inn")
	ann.hears("+ann@inn")
	a.awaitMembers("inn", "ann", "bob")
	want(t, a.presence.Follow(ctx, ann.session, []string{"bob", "cat", "bob"}), nil)
	ann.hears("+bob")

	bob.session.Kick(nil)
	cat := b.login("cat") // later in the same journal
	ann.hears("+cat")
	bob = a.login("bob", "inn")
	cat.join("inn")
	ann.hears("+cat@inn")
	b.awaitMembers("inn", "ann", "bob", "cat")
	b.awaitOnline([]string{"dan", "bob", "ann"}, "bob", "ann")
	if users, count, err := a.chat.Members(ctx, "inn", 2); err != nil || len(users) != 2 || count != 3 {
		t.Errorf("two of the members: %q of %d, %v", users, count, err)
	}

	want(t, a.chat.Leave(ctx, bob.session, "inn"), nil)
	ann.hears("-bob@inn")
	want(t, a.presence.Follow(ctx, ann.session, []string{"eve"}), nil)
	want(t, a.presence.Follow(ctx, ann.session, []string{"dan"}), nil)
	b.login("eve")
	b.login("dan")
	ann.hears("+dan")
}

func TestADeadNodeLeavesNoGhosts(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), noticing(50*time.Millisecond)
	as := cluster.Config{NATS: cluster.NATS{URL: brokertest.One(t).URL()}, LeaseTTL: 4 * time.Second}
	a, b, idle := startAs(t, as, c, nil), startAs(t, as, c, nil), startAs(t, as, c, nil)
	clustertest.Meet(t, a.Node, b.Node, idle.Node)
	ann, fan := a.login("ann", "inn"), a.login("fan")
	ann.hears("+ann@inn")
	want(t, a.presence.Follow(ctx, fan.session, []string{"bob", "cat"}), nil)
	b.login("bob", "inn")
	cat := b.login("cat")
	fan.hears("+bob", "+cat")
	ann.hears("+bob@inn")
	cat.session.Kick(nil)
	fan.hears("-cat")
	idle.awaitMembers("inn", "ann", "bob")

	b.Kill()
	fan.hears("-bob")
	ann.hears("-bob@inn")
	for _, n := range []*node{a, idle} {
		n.awaitMembers("inn", "ann")
		n.awaitOnline([]string{"ann", "bob", "cat"}, "ann")
	}
}

func TestAHandlerOnAnotherNodeActsOnTheGateway(t *testing.T) {
	t.Parallel()
	nats := cluster.NATS{URL: brokertest.One(t).URL()}
	var game *node
	handle := func(srv *evenstep.Server, n *node) {
		evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, req *testpb.DoReq) (_ *testpb.DoRsp, err error) {
			switch req.Text {
			case "join":
				err = n.chat.Join(ctx, s, "inn")
			case "leave":
				err = n.chat.Leave(ctx, s, "inn")
			case "ignore":
				err = n.chat.Ignore(ctx, s, []string{"ann"})
			case "follow":
				err = n.presence.Follow(ctx, s, []string{"ann"})
			default:
				err = n.chat.Say(ctx, s, "inn", &note{Text: req.Text})
			}
			return &testpb.DoRsp{Text: n.Name()}, err
		})
	}
	game = startAs(t, cluster.Config{NATS: nats, LeaseTTL: time.Minute, Role: cluster.Game, Modules: []uint8{9}}, config{}, handle)
	gateway := startAs(t, cluster.Config{NATS: nats, LeaseTTL: time.Minute, Role: cluster.Gateway}, config{}, handle)
	clustertest.Meet(t, game.Node, gateway.Node)
	ann := gateway.login("ann")
	do := func(text string) error {
		rsp, err := client.Call(t.Context(), ann.client, &testpb.DoReq{Text: text})
		if err == nil && rsp.Text != game.Name() {
			t.Errorf("%s ran on %s", text, rsp.Text)
		}
		return err
	}
	for _, text := range []string{"join", "hello"} {
		want(t, do(text), nil)
	}
	ann.hears("hello")
	game.awaitMembers("inn", "ann")
	for _, text := range []string{"ignore", "unheard", "leave", "follow"} {
		want(t, do(text), nil)
	}
	want(t, do("bye"), wire.ErrNotInChannel)
	ann.hears("+ann")
}
