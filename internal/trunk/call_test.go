package trunk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

func TestCallsAndAnswersComeBehindEarlierRecords(t *testing.T) {
	t.Parallel()
	const callers, each = 16, 100
	var l ledger
	var there, back [callers]atomic.Int32
	var far atomic.Value
	count := func(counts *[callers]atomic.Int32) func(byte, []byte) error {
		return func(caller byte, _ []byte) error {
			counts[caller].Add(1)
			return nil
		}
	}
	a, b := l.start(t, func(n *node) { n.record = count(&back) }), l.start(t, func(n *node) {
		n.record = count(&there)
		n.call = func(_ context.Context, method string, body []byte) ([]byte, error) {
			far.Load().(fleet.Trunk).Send(body[0], nil, nil)
			return fmt.Append(nil, method, there[body[0]].Load()), nil
		}
	})
	near, end := a.open(t, b)
	far.Store(end)
	var wg sync.WaitGroup
	for caller := range byte(callers) {
		wg.Go(func() {
			for n := int32(1); n <= each; n++ {
				method := fmt.Sprint(caller, "/", n, "/") // more names than a trunk remembers
				near.Send(caller, nil, nil)
				got, err := near.Call(t.Context(), method, []byte{caller})
				if string(got) != fmt.Sprint(method, n) || err != nil || back[caller].Load() != n {
					t.Errorf("call %s gave %q, %v after %d records", method, got, err, back[caller].Load())
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestAFailedCallLeavesTheTrunkWhole(t *testing.T) {
	t.Parallel()
	poor := wire.NewError(5, wire.Logic, 1, "shop.poor").With("short", 3)
	huge := make([]byte, fleet.MaxRecord+1)
	var l ledger
	a, b := l.start(t), l.start(t, func(n *node) {
		n.call = func(_ context.Context, method string, body []byte) ([]byte, error) {
			switch method {
			case "wire":
				return nil, fmt.Errorf("buying: %w", poor)
			case "plain":
				return nil, errors.New("secret")
			case "nil":
				return nil, (*wire.Error)(nil)
			case "panic":
				panic("oops")
			case "exit":
				runtime.Goexit()
			case "huge":
				return huge, nil
			}
			return body, nil
		}
	})
	near, _ := a.open(t, b)
	for method, want := range map[string]*wire.Error{
		"wire": poor, "plain": wire.ErrInternal, "nil": wire.ErrInternal, "panic": wire.ErrInternal, "exit": wire.ErrInternal,
		"huge": wire.ErrTooLarge, strings.Repeat("m", maxMethod+1): wire.ErrTooLarge,
	} {
		if _, err := near.Call(t.Context(), method, nil); !reflect.DeepEqual(err, want) {
			t.Errorf("%s gave %v, want %v", method, err, want)
		}
	}
	if _, err := near.Call(t.Context(), "echo", huge); err != wire.ErrTooLarge {
		t.Errorf("a huge body gave %v", err)
	}
	if got, err := near.Call(t.Context(), strings.Repeat("m", maxMethod), huge[1:]); !bytes.Equal(got, huge[1:]) {
		t.Errorf("the largest call gave %d bytes, %v", len(got), err)
	}
	a.expect(t, `trunk_calls_refused_total{reason="too_large"}`, 2)
	b.expect(t, `trunk_calls_refused_total{reason="too_large"}`, 1)
	b.expect(t, `panics_total{in="trunk"}`, 1)
}

// waiting makes the calls of the method "wait" last until their context ends.
func waiting(began chan<- context.Context) func(*node) {
	return func(n *node) {
		n.call = func(ctx context.Context, method string, body []byte) ([]byte, error) {
			if method == "wait" {
				began <- ctx
				<-ctx.Done()
			}
			return body, nil
		}
	}
}

func goCall(ctx context.Context, trunk fleet.Trunk, method string) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := trunk.Call(ctx, method, nil)
		result <- err
	}()
	return result
}

func TestACallEndsOnBothSidesWithItsCallerOrItsTrunk(t *testing.T) {
	t.Parallel()
	var l ledger
	began := make(chan context.Context)
	near, _ := l.start(t).open(t, l.start(t, waiting(began)))
	ctx, cancel := context.WithCancel(t.Context())
	first, firstThere := goCall(ctx, near, "wait"), receive(t, began)
	second, secondThere := goCall(t.Context(), near, "wait"), receive(t, began)

	cancel()
	receive(t, firstThere.Done())
	if err := receive(t, first); err != context.Canceled || secondThere.Err() != nil {
		t.Errorf("cancelling gave %v, and the other call has %v", err, secondThere.Err())
	}
	near.Break(errors.New("enough"))
	receive(t, secondThere.Done())
	if err := receive(t, second); err != wire.ErrOutcomeUnknown {
		t.Errorf("breaking gave %v", err)
	}
}

func TestAnAnswerThatRacesWithCancellingReachesNoOtherCall(t *testing.T) {
	t.Parallel()
	var l ledger
	var cancels [8]atomic.Value
	near, _ := l.start(t).open(t, l.start(t, func(n *node) {
		n.call = func(_ context.Context, _ string, body []byte) ([]byte, error) {
			if body[1]%2 == 0 {
				go cancels[body[0]].Load().(context.CancelFunc)()
			}
			return body, nil
		}
	}))
	var wg sync.WaitGroup
	for caller := range byte(len(cancels)) {
		wg.Go(func() {
			for n := range byte(100) {
				ctx, cancel := context.WithCancel(t.Context())
				cancels[caller].Store(cancel)
				body := []byte{caller, n}
				if got, err := near.Call(ctx, "echo", body); !bytes.Equal(got, body) && (err == nil || err != ctx.Err()) {
					t.Errorf("call %v gave %v, %v", body, got, err)
				}
				cancel()
			}
		})
	}
	wg.Wait()
}

func TestCallsBeyondTheLimitAreRefusedUntilOneEnds(t *testing.T) {
	t.Parallel()
	var l ledger
	began := make(chan context.Context)
	b := l.start(t, waiting(began), func(n *node) { n.limits.calls = 3 })
	near, _ := l.start(t).open(t, b)
	ctx, cancel := context.WithCancel(t.Context())
	for range 3 {
		goCall(ctx, near, "wait")
		receive(t, began)
	}
	if _, err := near.Call(t.Context(), "echo", nil); !errors.Is(err, wire.ErrUnavailable) {
		t.Errorf("one call too many gave %v", err)
	}
	b.expect(t, `trunk_calls_refused_total{reason="busy"}`, 1)
	cancel()
	until(t, "a call succeeds", func() bool { return <-goCall(t.Context(), near, "echo") == nil })
}
