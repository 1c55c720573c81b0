package mail_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/mail"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/contractpb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestLettersFollowTheirUserInOrderUntilAcknowledged(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a, b := start(t, on(url), mail.Config{}), start(t, on(url), mail.Config{})
	const ann = "ann.*> 安"
	a.send(ann, "1", "2")
	var first, second inbox
	c := b.Connect(ann, first.subscribe)
	first.begins(t, "1", "2")
	a.send(ann, "3")
	first.begins(t, "1", "2", "3")

	_, err := client.Call(t.Context(), a.Connect("ann"), &testpb.DoReq{Text: "1"})
	must(t, err)
	for range 2 {
		_, err := client.Call(t.Context(), c, &testpb.DoReq{Text: "2"})
		must(t, err)
	}
	a.send(ann, "1", "2") // retries, before and after the acknowledgement
	a.holds(ann, "1", "3")

	b.Kill()
	c.Close()
	a.Connect(ann, second.subscribe)
	second.begins(t, "1", "3")
}

func TestLettersRepeatAndNeedNoWakeUp(t *testing.T) {
	t.Parallel()
	p := start(t, clustertest.Options{}, mail.Config{RepeatEvery: 100 * time.Millisecond})
	var in inbox
	p.Connect("ann", in.subscribe)
	p.send("ann", "1")
	in.begins(t, "1", "1", "1")

	p.ack("ann", "1")
	must(t, p.StoreQuietly(t.Context(), "ann", &testpb.Note{}, "2"))
	clustertest.Await(t, "only the second letter repeats", func() bool {
		return strings.HasSuffix(strings.Join(in.all(), ""), "222")
	})
}

func TestResyncPushesAgain(t *testing.T) {
	t.Parallel()
	p := start(t, clustertest.Options{Server: evenstep.Config{Limits: evenstep.Limits{MessageBytes: 32 << 10, QueuedBytes: 96 << 10}}}, mail.Config{})
	var in inbox
	p.Connect("ann", in.subscribe)
	p.send("ann", "1")
	in.begins(t, "1")
	for s := p.Server.Session("ann"); s.Send(&testpb.News{Padding: make([]byte, 200)}) == nil; {
	}
	in.begins(t, "1", "1")
}

func TestSendersOnManyNodesLoseNothingAndKeepTheLimit(t *testing.T) {
	t.Parallel()
	url, config := brokertest.One(t).URL(), mail.Config{Letters: 30}
	nodes := []*post{start(t, on(url), config), start(t, on(url), config)}
	stored := make([][]string, 4)
	var senders sync.WaitGroup
	for i := range stored {
		senders.Go(func() {
			for j := range 10 {
				id := fmt.Sprint(i, "-", j)
				if err := nodes[i%2].try("ann", &testpb.Note{}, mail.Options{ID: id}); err == nil {
					stored[i] = append(stored[i], id)
				} else if !errors.Is(err, wire.ErrMailboxFull) {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	got := nodes[0].waiting("ann")
	for i, want := range stored {
		own := slices.DeleteFunc(slices.Clone(got), func(id string) bool { return !strings.HasPrefix(id, fmt.Sprint(i)) })
		if len(got) != 30 || !slices.Equal(own, want) {
			t.Errorf("sender %d stored %q, and the mailbox has %q", i, want, got)
		}
	}
}

func TestRefusalsLoseNothing(t *testing.T) {
	t.Parallel()
	p := start(t, clustertest.Options{}, mail.Config{Letters: 2, LetterBytes: 100})
	p.send("ann", "1", "2", "2")
	for _, c := range []struct {
		user    string
		note    *testpb.Note
		options mail.Options
		want    error
	}{
		{"ann", nil, mail.Options{}, wire.ErrMailboxFull},
		{"ann", &testpb.Note{Number: 1}, mail.Options{ID: "1"}, wire.ErrKeyReused},
		{"bob", &testpb.Note{Padding: make([]byte, 100)}, mail.Options{}, wire.ErrTooLarge},
		{"bob", nil, mail.Options{ID: strings.Repeat("x", 129)}, wire.ErrInvalidField},
		{"bob", nil, mail.Options{ID: "\xff"}, wire.ErrInvalidField},
		{"bob", nil, mail.Options{TTL: -1}, wire.ErrInvalidField},
		{"", nil, mail.Options{}, wire.ErrInvalidField},
		{strings.Repeat("x", 5000), nil, mail.Options{}, wire.ErrInvalidField},
	} {
		if err := p.try(c.user, c.note, c.options); !errors.Is(err, c.want) {
			t.Errorf("%.9q, %+v: got %v, want %v", c.user, c.options, err, c.want)
		}
	}
	p.holds("ann", "1", "2")
	p.holds("bob")
	if !p.counted(`mail_sends_total{result="evenstep.mailbox_full",type="Note"} 1`) {
		t.Error("the full mailbox was not counted")
	}
}

func TestGetReturnsOnlyTheUsersOwnLetterOfThatKind(t *testing.T) {
	t.Parallel()
	var cards *mail.Kind[testpb.Postcard]
	p := start(t, clustertest.Options{}, mail.Config{}, func(o *mail.Office) { cards = mail.Define(o, func(*testpb.Postcard, string) {}) })
	id, err := p.notes.Send(t.Context(), "ann", &testpb.Note{Number: 7}, mail.Options{TTL: time.Hour})
	must(t, err)
	if note, found, err := p.notes.Get(t.Context(), "ann", id); !found || note.Number != 7 || note.Text != id {
		t.Errorf("got %v, %v, %v", note, found, err)
	}
	if _, found, err := p.notes.Get(t.Context(), "bob", id); found || err != nil {
		t.Errorf("another user: %v, %v", found, err)
	}
	if _, found, err := cards.Get(t.Context(), "ann", id); found || err != nil {
		t.Errorf("another kind: %v, %v", found, err)
	}
	if l := p.letters("ann")[0]; l.Expires.Sub(l.Sent) != time.Hour || l.Message.(*testpb.Note).Number != 7 {
		t.Errorf("listed %+v", l)
	}
	must(t, p.try("ann", nil, mail.Options{TTL: time.Millisecond}))
	clustertest.Await(t, "the second letter expires", func() bool { return slices.Equal(p.waiting("ann"), []string{id}) })
}

func TestLargeMailboxIsPacedThroughASmallQueue(t *testing.T) {
	t.Parallel()
	limits := evenstep.Limits{MessageBytes: 8 << 10, QueuedBytes: 72 << 10}
	p := start(t, clustertest.Options{Server: evenstep.Config{Limits: limits, Compression: []string{"none"}}}, mail.Config{RepeatEvery: 100 * time.Millisecond})
	for i := range 12 {
		must(t, p.try("ann", &testpb.Note{Padding: make([]byte, 7<<10)}, mail.Options{ID: fmt.Sprint(i)}))
	}
	var in inbox
	began := time.Now()
	p.Connect("ann", in.subscribe)
	in.begins(t, p.waiting("ann")...)
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("84 KiB were pushed in %v", took)
	}
}

func TestLetterThatIsTooNewStaysStored(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	var news *mail.Kind[contractpb.News]
	old := start(t, on(url), mail.Config{})
	next := start(t, on(url), mail.Config{}, func(o *mail.Office) { news = mail.Define(o, func(n *contractpb.News, id string) { n.Text = id }) })
	_, err := news.Send(t.Context(), "ann", &contractpb.News{}, mail.Options{ID: "news"})
	must(t, err)
	old.send("ann", "note")
	if msg := old.letters("ann")[0].Message; msg != nil {
		t.Errorf("the old node listed %#v", msg)
	}
	visit := func(p *post, version uint32, want ...string) {
		t.Helper()
		var in inbox
		c := client.New(client.Config{URL: p.Addr, Token: "ann", Version: version})
		defer c.Close()
		in.subscribe(c)
		client.On(c, func(n *contractpb.News, _ *client.Seat) { in.add(n.Text) })
		must(t, c.Connect(t.Context()))
		in.begins(t, want...)
	}
	visit(old, 3, "note")
	visit(next, 2, "note")
	visit(next, 3, "news", "note")
	if !old.counted(`mail_withheld_total{reason="unknown_type"}`) || !next.counted(`mail_withheld_total{reason="client_version"}`) {
		t.Error("a withheld letter was not counted")
	}
}

func TestDryRunChangesNothing(t *testing.T) {
	t.Parallel()
	p := start(t, clustertest.Options{}, mail.Config{})
	p.send("ann", "1")
	p.Connect("ann")
	clustertest.DryRun(t, p.Server.Session("ann"), func(ctx context.Context, _ *evenstep.Session) error {
		_, err := p.notes.Send(ctx, "ann", nil, mail.Options{})
		return errors.Join(err, p.Ack(ctx, "ann", "1"))
	})
	p.holds("ann", "1")
}

func TestMistakesInDefinitionsPanic(t *testing.T) {
	t.Parallel()
	panics := func(want string, fn func()) {
		t.Helper()
		defer func() {
			if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
				t.Errorf("got %q, want a panic about %q", got, want)
			}
		}()
		fn()
	}
	clustertest.Start(t, clustertest.Options{Game: func(_ *evenstep.Server, node *cluster.Node) {
		panics("Config.Letters", func() { mail.DefineOffice(node, mail.Config{Letters: -1}) })
		o := mail.DefineOffice(node, mail.Config{})
		panics("already", func() { mail.DefineOffice(node, mail.Config{}) })
		panics("StoreSealed", func() { mail.Define(o, func(*testpb.Whisper, string) {}) })
		panics("control or notice", func() { mail.Define(o, func(*testpb.Move, string) {}) })
		panics("a notify", func() { mail.Define(o, func(*testpb.DoReq, string) {}) })
		mail.Define(o, func(*testpb.Note, string) {})
		panics("already", func() { mail.Define(o, func(*testpb.Note, string) {}) })
	}})
}

// BenchmarkSendAndAck is the life of one letter, on an embedded NATS.
func BenchmarkSendAndAck(b *testing.B) {
	p := start(b, clustertest.Options{}, mail.Config{})
	var users atomic.Int64
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for note := (&testpb.Note{Padding: make([]byte, 200)}); pb.Next(); {
			user := fmt.Sprint(users.Add(1) % 10_000)
			id, err := p.notes.Send(b.Context(), user, note, mail.Options{})
			if err = errors.Join(err, p.Ack(b.Context(), user, id)); err != nil {
				b.Error(err)
				return
			}
		}
	})
}
