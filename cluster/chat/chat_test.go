package chat_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster/chat"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/wire"
)

func TestAllHearOneOrderAndJoinersMissNothing(t *testing.T) {
	t.Parallel()
	const channel = "guild.> * \r\n公会"
	url, c := brokertest.One(t).URL(), config{Rate: unlimited, History: 10}
	a, b, late, idle := start(t, url, c), start(t, url, c), start(t, url, c), start(t, url, c)
	ann, bob, bea := a.login("ann", channel), b.login("bob", channel), b.login("bea", channel)
	joiners, other := []*player{late.login("first"), late.login("second"), a.login("third")}, idle.login("other", "guild")

	var talking sync.WaitGroup
	for _, p := range []*player{ann, bob} {
		talking.Go(func() {
			for i, n := range numbers(0, 60) {
				want(t, p.say(channel, p.session.UserID()+n), nil)
				if p == ann && i > 0 && i%15 == 0 {
					talking.Go(func() { joiners[i/15-1].join(channel) })
				}
			}
		})
	}
	talking.Wait()
	idle.announce(channel, "end")
	idle.announce("guild", "elsewhere")

	all := ann.until("end")
	if len(all) != 121 || len(slices.Compact(slices.Sorted(slices.Values(all)))) != 121 {
		t.Fatalf("ann heard %q", all)
	}
	bob.hears(all...)
	bea.hears(all...)
	for _, p := range joiners {
		if got := p.until("end"); len(got) < 10 || len(got) > 115 || !slices.Equal(got, all[len(all)-len(got):]) {
			t.Errorf("%s heard %q, which is not the end of %q", p.session.UserID(), got, all)
		}
	}
	other.hears("elsewhere")
	for n, lines := range map[*node]float64{b: 121, idle: 1} {
		clustertest.Await(t, "each line has crossed once", func() bool { return n.metric(`chat_lines_total{chat="test",what="received"}`) == lines })
	}
	other.join(channel)
	other.hears(all[111:]...)
}

func TestWhatAPlayerMayNotSayReachesNobody(t *testing.T) {
	t.Parallel()
	errRude := wire.NewError(4, wire.Logic, 1, "chat.rude")
	ctx, n := t.Context(), start(t, "", config{
		Rate: wire.Rate{PerSecond: 0.001, Burst: 3}, LineBytes: 20, Channels: 2, History: -1,
		Filter: func(_ context.Context, s *evenstep.Session, _ string, line *note) error {
			if line.Text == "rude" {
				return errRude
			}
			line.Text = s.UserID() + ": " + line.Text
			return nil
		},
	})
	n.announce("a", "before")
	ann, bob := n.login("ann", "a", "b", "a"), n.login("bob", "a")
	want(t, n.chat.Join(ctx, ann.session, "c"), wire.ErrTooLarge)
	for _, name := range []string{"", "\xff", strings.Repeat("x", 257)} {
		want(t, n.chat.Join(ctx, bob.session, name), wire.ErrInvalidField)
	}
	want(t, ann.say("c", "hi"), wire.ErrNotInChannel)
	want(t, ann.say("a", strings.Repeat("x", 19)), wire.ErrTooLarge)
	want(t, ann.say("a", strings.Repeat("x", 18)), wire.ErrTooLarge) // once it is filtered
	want(t, ann.say("a", "rude"), errRude)
	want(t, ann.say("a", "hi"), nil)
	want(t, ann.say("b", "again"), wire.ErrRateLimited)
	bob.hears("ann: hi")

	want(t, n.chat.Leave(ctx, bob.session, "a"), nil)
	want(t, bob.say("a", "hi"), wire.ErrNotInChannel)
	n.announce("a", "unheard")
	ann.hears("ann: hi", "unheard")
	bob.join("b")
	n.announce("b", "heard")
	bob.hears("heard")

	for _, p := range []*player{ann, bob} {
		p.session.Kick(nil)
		want(t, n.chat.Join(ctx, p.session, "c"), wire.ErrNoSession)
	}
	n.awaitMembers("b")
	clustertest.Await(t, "the node forgets its channels", func() bool { return n.metric(`chat_channels{chat="test"}`) == 0 })
	if got := n.metric(`chat_refused_total{chat="test",reason="size"}`); got != 2 {
		t.Errorf("%v lines were counted as too large", got)
	}
}

func TestMutesHoldAcrossNodesAndLogins(t *testing.T) {
	t.Parallel()
	const troll = "troll.*"
	ctx, url, c := t.Context(), brokertest.One(t).URL(), config{Rate: unlimited}
	a, b := start(t, url, c), start(t, url, c)
	p := a.login(troll, "x", "y")
	want(t, b.chat.Mute(ctx, troll, "x", time.Hour), nil)
	want(t, p.say("x", "muted"), wire.ErrMuted)
	want(t, p.say("y", "one"), nil)

	p.session.Kick(nil)
	p = b.login(troll, "x", "y")
	want(t, p.say("x", "muted"), wire.ErrMuted)
	want(t, a.chat.MuteEverywhere(ctx, troll, time.Hour), nil)
	want(t, a.chat.Mute(ctx, troll, "x", 0), nil)
	want(t, p.say("y", "muted"), wire.ErrMuted)
	want(t, a.chat.MuteEverywhere(ctx, troll, 200*time.Millisecond), nil)
	clustertest.Await(t, "the mute runs out", func() bool { return p.say("x", "two") == nil })

	ann := a.login("ann")
	want(t, a.chat.Ignore(ctx, ann.session, []string{"zed", troll}), nil)
	ann.join("y")
	want(t, p.say("y", "three"), nil)
	a.announce("y", "four")
	ann.hears("four")
	want(t, a.chat.Ignore(ctx, ann.session, nil), nil)
	want(t, p.say("y", "five"), nil)
	ann.hears("five")
	a.login("bob", "x").hears("two")
}

func TestAnOutageLosesOnlyWhatTheStoreNoLongerHas(t *testing.T) {
	t.Parallel()
	nats, c := brokertest.One(t), config{Rate: unlimited, History: 2}
	link := brokertest.Proxy(t, nats.Addr())
	a, b := start(t, nats.URL(), c), start(t, link.URL(), c)
	ann, bob := b.login("ann", "calm"), b.login("bob", "busy")
	a.announce("calm", "before")
	a.announce("busy", "before")
	ann.hears("before")
	bob.hears("before")

	link.Cut()
	clustertest.Await(t, "the node notices", func() bool { return !clustered.Of(b.Node.Node).Broker.Connected() })
	want(t, ann.say("calm", "refused"), wire.ErrUnavailable)
	want(t, b.chat.Join(t.Context(), ann.session, "new"), wire.ErrUnavailable)
	a.announce("calm", numbers(0, 30)...)
	a.announce("busy", numbers(0, 70)...)
	link.Heal()
	clustertest.Await(t, "the node is back", clustered.Of(b.Node.Node).Broker.Connected)
	a.announce("calm", "30") // this shows one gap, and the node must find the other by itself
	ann.hears(numbers(0, 31)...)
	bob.hears(numbers(4, 70)...)
	clustertest.Await(t, "the loss is counted", func() bool { return b.metric(`chat_gaps_total{chat="test",result="too_old"}`) == 1 })

	nats.Restart()
	eventually(t, func() error { return b.chat.MuteEverywhere(t.Context(), "nobody", 0) })
	eventually(t, func() error { return ann.say("calm", "after") })
	ann.hears("after")
	a.login("cat", "calm").hears("30", "after")
}

func TestStoredHistoryIsBoundedAndANewerFormatIsSkipped(t *testing.T) {
	t.Parallel()
	ctx, n := t.Context(), start(t, "", config{HistoryBytes: 1 << 20, LineBytes: 32 << 10})
	n.announce("old", "evicted")
	for _, channel := range numbers(0, 30) {
		want(t, n.chat.Announce(ctx, channel, &note{Padding: make([]byte, 30<<10)}), nil)
	}
	b := clustered.Of(n.Node.Node).Broker
	_, err := b.JetStream().Publish(ctx, b.Subject("chat", "test", "stored", "old"), []byte(`{"format":2,"type":150995715}`))
	want(t, err, nil)
	n.announce("old", "kept")
	n.login("ann", "old").hears("kept")
	if got := n.metric(`chat_dropped_total{chat="test",reason="unreadable"}`); got != 1 {
		t.Errorf("%v lines were counted as unreadable", got)
	}
}

func TestDefineRefusesWhatCannotWork(t *testing.T) {
	defer func() {
		text, _ := recover().(string)
		if !strings.Contains(text, "its name must") || !strings.Contains(text, "History must") {
			t.Errorf("the panic was %q", text)
		}
	}()
	chat.Define(nil, "a.b", config{History: 201})
}

// Each operation is one line, from Say until the last of 100 members has it.
func BenchmarkSay(b *testing.B) {
	n := start(b, "", config{Rate: unlimited})
	var heard sync.WaitGroup
	for _, user := range numbers(0, 100) {
		n.Connect(user, func(c *client.Client) { client.On(c, func(*note, *client.Seat) { heard.Done() }) })
		want(b, n.chat.Join(b.Context(), n.Server.Session(user), "world"), nil)
	}
	for b.Loop() {
		heard.Add(100)
		if err := n.chat.Say(b.Context(), n.Server.Session("0"), "world", &note{Text: "anyone for the north dungeon?"}); err != nil {
			b.Fatal(err)
		}
		heard.Wait()
	}
}
