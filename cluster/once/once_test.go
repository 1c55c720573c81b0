package once_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/once"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestRetryGetsTheFirstAnswerAnywhere(t *testing.T) {
	t.Parallel()
	server, sh := brokertest.One(t), &shop{t: t}
	a, b := sh.open(server.URL()), sh.open(server.URL())
	c := a.Connect("ann")
	gets(t, c, "k:sword", "1")
	gets(t, c, "k:sword", "1")
	c.Close()
	c = b.Connect("ann")
	gets(t, c, "k:sword", "1")
	fails(t, c, "k:shield", wire.ErrKeyReused)

	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/rpc/DoReq", strings.NewReader(`{"text": "k:sword"}`))
	r.Header = http.Header{"Authorization": {"Bearer ann"}, "Content-Type": {"application/json"}}
	if b.Server.ServeHTTP(w, r); w.Code != http.StatusOK || !strings.Contains(w.Body.String(), `"1"`) {
		t.Errorf("over HTTP: %d %s", w.Code, w.Body)
	}

	server.Stop()
	if _, err := client.Call(t.Context(), c, &testpb.DoReq{Text: "other"}); !errors.Is(err, wire.ErrUnavailable) {
		t.Errorf("without NATS: %v", err)
	}
	sh.ran(false)
	server.Restart()
	gets(t, c, "k:sword", "1")
	gets(t, c, "other", "2")
}

func TestKeysAreScopedAndChecked(t *testing.T) {
	t.Parallel()
	sh := &shop{t: t}
	n := sh.open("")
	ann := n.Connect("ann")
	gets(t, ann, "ak", "1")
	gets(t, n.Connect("anna"), "k", "2")
	gets(t, n.Connect("bob"), "ak", "3")
	for range 2 { // an empty response is an answer too
		if _, err := client.Call(t.Context(), ann, &testpb.EchoReq{Text: "ak"}); err != nil {
			t.Fatal(err)
		}
	}
	gets(t, ann, strings.Repeat("*. >", 32), "5")
	fails(t, ann, ":sword", wire.ErrInvalidField)
	fails(t, ann, strings.Repeat("k", 129), wire.ErrInvalidField)
	// Games store it: the SHA-256 of 01 02 00 09, 03 00 00 00, "ann" and "ak".
	const want = "a956ceb04ab23aff260d97da6c6636e5155d0b0df4c94d06850a838910b8e26e"
	if got := sh.ran(false, false, false, false, false)[0].Key; got != want {
		t.Errorf("the handler's key is %s, want %s", got, want)
	}
}

func TestRefusalIsKeptAndFailureIsNot(t *testing.T) {
	t.Parallel()
	sh := &shop{t: t, work: func(_ context.Context, run int) error {
		if run == 1 {
			panic("a bug")
		}
		return []error{errors.New("no database"), wire.ErrTimeout, wire.ErrRateLimited, fmt.Errorf("buying: %w", errPoor.With("price", 5))}[run-2]
	}}
	c := sh.open("").Connect("ann")
	for _, want := range []error{wire.ErrInternal, wire.ErrInternal, wire.ErrTimeout, wire.ErrRateLimited} {
		fails(t, c, "k", want)
	}
	fails(t, c, "k:other", wire.ErrKeyReused)
	for range 2 {
		if _, err := buy(t, c, "k"); fmt.Sprint(err) != errPoor.With("price", 5).Error() {
			t.Errorf("refused with %v", err)
		}
	}
	sh.ran(false, true, true, true, true)
}

func TestRetryNeverRunsBesideTheFirst(t *testing.T) {
	t.Parallel()
	url, st := brokertest.One(t).URL(), newStall(t)
	sh := &shop{t: t, work: st.work, config: once.Config{Wait: 50 * time.Millisecond}}
	a, b := sh.open(url), sh.open(url)
	sh.config.Wait = clustertest.Patience
	patient, s := sh.open(url), a.session("ann")
	answers := []<-chan outcome{a.begin(t.Context(), s, "k")}
	st.await(t)
	for range 3 {
		answers = append(answers, patient.begin(t.Context(), s, "k"))
	}
	for _, n := range []*till{a, b} {
		if got := <-n.begin(t.Context(), s, "k"); !errors.Is(got.err, wire.ErrOutcomeUnknown) {
			t.Errorf("an impatient retry got %v", got)
		}
	}
	st.resume()
	for _, answer := range answers {
		if got := <-answer; got != (outcome{text: "1"}) {
			t.Errorf("got %v", got)
		}
	}
	sh.ran(false)
}

func TestAnswerIsKeptThoughTheSessionEnds(t *testing.T) {
	t.Parallel()
	st := newStall(t)
	sh := &shop{t: t, work: st.work}
	n := sh.open("")
	c := n.Connect("ann")
	go func() { _, _ = client.Call(t.Context(), c, &testpb.DoReq{Text: "k"}) }()
	ctx := st.await(t)
	n.Server.Session("ann").Kick(nil)
	<-ctx.Done()
	st.resume()
	gets(t, n.Connect("ann"), "k", "1")
	sh.ran(false)
}

func TestAttemptOnALostNodeIsRunAgainAndCannotAnswer(t *testing.T) {
	t.Parallel()
	server, st := brokertest.One(t), newStall(t)
	link := brokertest.Proxy(t, server.Addr())
	sh := &shop{t: t, work: st.work}
	lost, b := sh.open(link.URL()), sh.open(server.URL())
	c := b.Connect("ann")
	s := b.Server.Session("ann")
	first := lost.begin(t.Context(), s, "k")
	ctx := st.await(t)
	link.Cut()
	gets(t, c, "k", "2")
	if ctx.Err() == nil {
		t.Error("the first attempt's context outlived its lease")
	}
	link.Heal()
	clustertest.Await(t, "the node is back", func() bool { return (<-lost.begin(t.Context(), s, "k")).text == "2" })
	st.resume()
	if got := <-first; !errors.Is(got.err, wire.ErrOutcomeUnknown) {
		t.Errorf("the overtaken attempt answered %v", got)
	}
	gets(t, c, "k", "2")
	if attempts := sh.ran(false, true); attempts[0].Key != attempts[1].Key {
		t.Errorf("the keys differ: %v", attempts)
	}
}

func TestNodeThatDiesBeforeStoringItsAnswer(t *testing.T) {
	t.Parallel()
	url, st := brokertest.One(t).URL(), newStall(t)
	sh := &shop{t: t, work: st.work}
	a, b := sh.open(url), sh.open(url)
	c := a.Connect("ann")
	go func() { _, _ = client.Call(t.Context(), c, &testpb.DoReq{Text: "k"}) }()
	st.await(t)
	a.Sever()
	st.resume()
	a.Kill()
	c.Close()
	gets(t, b.Connect("ann"), "k", "2")
	sh.ran(false, true)
}

func TestAnswerIsStoredWhenNATSComesBack(t *testing.T) {
	t.Parallel()
	server, st := brokertest.One(t), newStall(t)
	sh := &shop{t: t, work: st.work}
	n := sh.open(server.URL())
	c := n.Connect("ann")
	first := n.begin(t.Context(), n.Server.Session("ann"), "k")
	st.await(t)
	server.Stop()
	st.resume()
	if got := <-first; got != (outcome{text: "1"}) {
		t.Errorf("got %v", got)
	}
	server.Restart()
	gets(t, c, "k", "1")
	sh.ran(false)
}

func TestAnswerTooLargeToStoreIsStillGiven(t *testing.T) {
	t.Parallel()
	sh := &shop{t: t, work: func(context.Context, int) error { return errPoor.With("why", strings.Repeat("x", 512<<10)) }}
	n := sh.open("")
	s := n.session("ann")
	for range 2 {
		if got := <-n.begin(t.Context(), s, "k"); !errors.Is(got.err, errPoor) {
			t.Errorf("got %.99v", got.err)
		}
	}
	sh.ran(false, true)
}

func TestKeyIsNewAfterItsRetention(t *testing.T) {
	t.Parallel()
	sh := &shop{t: t, config: once.Config{Retention: time.Second}}
	n := sh.open("")
	s, began := n.session("ann"), time.Now()
	clustertest.Await(t, "the answer is forgotten", func() bool { return (<-n.begin(t.Context(), s, "k")).text == "2" })
	if kept := time.Since(began); kept < time.Second {
		t.Errorf("it was kept for %v", kept)
	}
	sh.ran(false, false)
}

func TestDryRunStoresNothing(t *testing.T) {
	t.Parallel()
	sh := &shop{t: t}
	n := sh.open("")
	c, done := n.Connect("ann"), make(chan outcome)
	_, _ = evenstep.DualRun(
		func(context.Context, *evenstep.Session, *testpb.DoReq) (*testpb.DoRsp, error) { return nil, nil },
		func(ctx context.Context, s *evenstep.Session, req *testpb.DoReq) (*testpb.DoRsp, error) {
			done <- <-n.begin(ctx, s, req.Text)
			return nil, nil
		}, evenstep.DualRunOptions{Sample: 1})(t.Context(), n.Server.Session("ann"), &testpb.DoReq{Text: "k"})
	if got := <-done; got != (outcome{text: "1"}) {
		t.Errorf("the dry run got %v", got)
	}
	gets(t, c, "k", "2")
	sh.ran(false, false)
}

func TestSealedAnswersNeedConsent(t *testing.T) {
	t.Parallel()
	clustertest.Start(t, clustertest.Options{Game: func(_ *evenstep.Server, node *cluster.Node) {
		for _, register := range []func(once.Config){
			func(c once.Config) {
				once.Handle(node, c, (*testpb.AskReq).GetText, func(context.Context, *evenstep.Session, *testpb.AskReq, once.Attempt) (*testpb.AskRsp, error) {
					return nil, nil
				})
			},
			func(c once.Config) {
				once.Handle(node, c, (*testpb.TellReq).GetText, func(context.Context, *evenstep.Session, *testpb.TellReq, once.Attempt) (*testpb.TellRsp, error) {
					return nil, nil
				})
			},
		} {
			func() {
				defer func() {
					if got := fmt.Sprint(recover()); !strings.Contains(got, "StoreSealed") {
						t.Errorf("got %q, want a panic", got)
					}
				}()
				register(once.Config{})
			}()
			register(once.Config{StoreSealed: true})
		}
	}})
}

// BenchmarkFirstAttempt is what a new key adds to a handler, on an embedded NATS.
func BenchmarkFirstAttempt(b *testing.B) {
	n := (&shop{t: b}).open("")
	s := n.session("ann")
	var keys atomic.Int64
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := n.handle(b.Context(), s, &testpb.DoReq{Text: fmt.Sprint(keys.Add(1))}); err != nil {
				b.Error(err)
				return
			}
		}
	})
}
