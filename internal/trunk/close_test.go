package trunk

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// TestMain fails if any test leaves a goroutine of ours or of gRPC's.
func TestMain(m *testing.M) {
	code := m.Run()
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(patience); code == 0; time.Sleep(5 * time.Millisecond) {
		_, others, _ := strings.Cut(string(stacks[:runtime.Stack(stacks, true)]), "\n\n")
		if !strings.Contains(others, "evenstep/internal/") && !strings.Contains(others, "google.golang.org/grpc") {
			break
		}
		if time.Now().After(deadline) {
			fmt.Println("leaked:", others)
			code = 1
		}
	}
	os.Exit(code)
}

func TestCloseDeliversWhatIsQueued(t *testing.T) {
	t.Parallel()
	const records = 2000
	for _, closing := range []string{"dialler", "acceptor", "both"} {
		t.Run(closing, func(t *testing.T) {
			t.Parallel()
			var l ledger
			var taken atomic.Int32
			count := func(n *node) {
				n.record = func(byte, []byte) error {
					taken.Add(1)
					return nil
				}
			}
			a, b := l.start(t, count), l.start(t, count)
			near, far := a.open(t, b)
			if closing == "acceptor" {
				a, b, near, far = b, a, far, near
			}
			body := make([]byte, 1000)
			if closing == "both" {
				for range records / 2 {
					near.Send(1, nil, body)
					far.Send(1, nil, body)
				}
				var wg sync.WaitGroup
				wg.Go(a.stop)
				wg.Go(b.stop)
				wg.Wait()
			} else {
				for range records {
					near.Send(1, nil, body)
				}
				a.stop()
			}
			if taken.Load() != records || a.closed.Load() != 1 {
				t.Errorf("%d records arrived, and Closed ran %d times", taken.Load(), a.closed.Load())
			}
			if closing != "both" {
				a.expectBreak(t, near, reasonClosed)
				b.expectBreak(t, far, reasonPeerClosed)
			}
			if _, err := a.Trunk(t.Context(), b.Self); err != wire.ErrUnavailable {
				t.Errorf("a closed mesh gave %v", err)
			}
		})
	}
}

func goClose(ctx context.Context, m *Mesh) <-chan struct{} {
	closed := make(chan struct{})
	go func() {
		m.Close(ctx)
		close(closed)
	}()
	return closed
}

func TestCloseWaitsForNothingBeyondItsContext(t *testing.T) {
	t.Parallel()
	var l ledger
	began, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	a := l.start(t, func(n *node) {
		n.limits.opening = time.Hour
		n.call = func(context.Context, string, []byte) ([]byte, error) {
			close(began)
			<-release
			return nil, nil
		}
	})
	b, mute := l.start(t), l.start(t)
	cable, hole := l.splice(t, b), l.splice(t, mute)
	near, far := a.open(t, b)
	goCall(t.Context(), far, "stubborn")
	receive(t, began)
	cable.swallow.Store(true)
	hole.swallow.Store(true)
	go func() { _, _ = a.Trunk(t.Context(), mute.Self) }()
	plainDial(t, a)
	until(t, "handshakes hang both ways", func() bool { return a.handshakes.Load() == 1 && hole.connections.Load() == 1 })

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	receive(t, goClose(ctx, a.Mesh))
	a.expectBreak(t, near, reasonUnflushed)
}

func TestCloseWaitsForCallsToReturn(t *testing.T) {
	t.Parallel()
	var l ledger
	began, release := make(chan context.Context), make(chan struct{})
	b := l.start(t, func(n *node) {
		n.call = func(ctx context.Context, _ string, _ []byte) ([]byte, error) {
			began <- ctx
			<-release
			return nil, nil
		}
	})
	near, _ := l.start(t).open(t, b)
	goCall(t.Context(), near, "slow")
	there := receive(t, began)
	closed := goClose(t.Context(), b.Mesh)
	receive(t, there.Done())
	select {
	case <-closed:
		t.Error("Close returned while a call ran")
	case <-time.After(50 * time.Millisecond):
	}
	close(release)
	receive(t, closed)
}

func TestCloseWithoutStartReleasesTheAddress(t *testing.T) {
	t.Parallel()
	m, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(m.Addr()); err == nil {
		t.Error("an address in use was bound")
	}
	m.Close(t.Context())
	if m.listener.Close() == nil {
		t.Error("the listener was still open")
	}
}
