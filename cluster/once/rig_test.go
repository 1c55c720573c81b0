package once_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/once"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

var errPoor = wire.NewError(5, wire.Logic, 1, "shop.poor")

// A shop is the game on every node. A request's text is its key, then a colon and
// anything. The response is the number of the handler's run.
type shop struct {
	t      testing.TB
	config once.Config
	// work, if set, runs in the handler.
	work func(ctx context.Context, run int) error

	mu       sync.Mutex
	attempts []once.Attempt
}

// A till is one of a shop's nodes.
type till struct {
	*clustertest.Node
	// handle reaches its handler past the order that a user's session imposes.
	handle func(context.Context, *evenstep.Session, *testpb.DoReq) (*testpb.DoRsp, error)
}

func keyOf(req *testpb.DoReq) string {
	key, _, _ := strings.Cut(req.Text, ":")
	return key
}

func (sh *shop) run(ctx context.Context, a once.Attempt) (string, error) {
	sh.mu.Lock()
	sh.attempts = append(sh.attempts, a)
	run := len(sh.attempts)
	sh.mu.Unlock()
	if sh.work == nil {
		return fmt.Sprint(run), nil
	}
	return fmt.Sprint(run), sh.work(ctx, run)
}

// open embeds NATS if url is empty.
func (sh *shop) open(url string, modules ...uint8) *till {
	sh.t.Helper()
	buy := func(ctx context.Context, _ *evenstep.Session, _ *testpb.DoReq, a once.Attempt) (*testpb.DoRsp, error) {
		text, err := sh.run(ctx, a)
		return &testpb.DoRsp{Text: text}, err
	}
	n := new(till)
	n.Node = clustertest.Start(sh.t, clustertest.Options{
		Cluster: cluster.Config{Modules: modules, NATS: cluster.NATS{URL: url}},
		Game: func(srv *evenstep.Server, node *cluster.Node) {
			once.Handle(node, sh.config, keyOf, buy)
			evenstep.AllowHTTP[testpb.DoReq](srv)
			n.handle = once.Wrap(node, sh.config, keyOf, buy)
			once.Handle(node, sh.config, (*testpb.EchoReq).GetText, func(ctx context.Context, _ *evenstep.Session, _ *testpb.EchoReq, a once.Attempt) (*testpb.EchoRsp, error) {
				_, err := sh.run(ctx, a)
				return nil, err
			})
		},
	})
	return n
}

// ran checks how often the handler ran, and what each run was told.
func (sh *shop) ran(mayHaveRun ...bool) []once.Attempt {
	sh.t.Helper()
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if len(sh.attempts) != len(mayHaveRun) {
		sh.t.Fatalf("the handler ran %d times, want %d", len(sh.attempts), len(mayHaveRun))
	}
	for i, a := range sh.attempts {
		if a.MayHaveRun != mayHaveRun[i] {
			sh.t.Errorf("run %d was told %+v", i+1, a)
		}
	}
	return sh.attempts
}

// buy retries as a client does.
func buy(t testing.TB, c *client.Client, text string) (answer string, err error) {
	t.Helper()
	clustertest.Await(t, "a request is answered", func() bool {
		var rsp *testpb.DoRsp
		rsp, err = client.Call(t.Context(), c, &testpb.DoReq{Text: text})
		answer = rsp.GetText()
		return !errors.Is(err, wire.ErrUnavailable) && !errors.Is(err, wire.ErrOutcomeUnknown)
	})
	return answer, err
}

func gets(t testing.TB, c *client.Client, text, want string) {
	t.Helper()
	if got, err := buy(t, c, text); got != want || err != nil {
		t.Fatalf("%q got %q, %v; want %q", text, got, err, want)
	}
}

func fails(t testing.TB, c *client.Client, text string, want error) {
	t.Helper()
	if _, err := buy(t, c, text); !errors.Is(err, want) {
		t.Fatalf("%.9q got %v, want %v", text, err, want)
	}
}

// session logs a user in.
func (n *till) session(user string) *evenstep.Session {
	n.Connect(user)
	return n.Server.Session(user)
}

// begin runs a request beside the test.
func (n *till) begin(ctx context.Context, s *evenstep.Session, text string) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		rsp, err := n.handle(ctx, s, &testpb.DoReq{Text: text})
		done <- outcome{rsp.GetText(), err}
	}()
	return done
}

type outcome struct {
	text string
	err  error
}

// A stall holds up a handler's first run.
type stall struct {
	entered chan context.Context
	resumed context.Context
	resume  func()
}

func newStall(t testing.TB) *stall {
	s := &stall{entered: make(chan context.Context, 1)}
	s.resumed, s.resume = context.WithCancel(t.Context())
	return s
}

func (s *stall) work(ctx context.Context, run int) error {
	if run == 1 {
		s.entered <- ctx
		<-s.resumed.Done()
	}
	return nil
}

// await returns the handler's context.
func (s *stall) await(t testing.TB) context.Context {
	t.Helper()
	clustertest.Await(t, "the handler runs", func() bool { return len(s.entered) > 0 })
	return <-s.entered
}
