package ledger

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

func TestANamePassesFromHolderToHolder(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a, b := join(t, url, long), join(t, url, long)
	first := acquire(t, a, "ann", func(s fleet.LeaseState) { t.Error("told of a release:", s) })
	if first.Inherited() || first.State() != fleet.Held || owner(t, b, "ann") != a.Self() {
		t.Fatal("a new name is not plainly held")
	}
	for _, l := range []*Ledger{a, b} {
		if _, err := l.Acquire(t.Context(), "ann", nil); takenBy(err) != a.Self() {
			t.Fatalf("node %d got %v", l.Self(), err)
		}
	}
	last := first
	for i, bequeath := range []bool{true, false, false, true} {
		if err := last.Release(t.Context(), bequeath); err != nil || last.State() != fleet.Lost || owner(t, a, "ann") != 0 {
			t.Fatal("not released:", err)
		}
		next := acquire(t, []*Ledger{b, a}[i%2], "ann", nil)
		if next.Inherited() != bequeath || next.Fence() <= last.Fence() {
			t.Fatalf("after bequeath=%v: inherited=%v, fence %d after %d", bequeath, next.Inherited(), next.Fence(), last.Fence())
		}
		last = next
	}
	if err := first.Release(t.Context(), false); err != nil || owner(t, b, "ann") != a.Self() {
		t.Fatal("releasing an old lease again touched the new one:", err)
	}
}

func TestClosingFreesEveryNameAtOnce(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a, b := join(t, url, long), join(t, url, long)
	var told history
	old := acquire(t, a, "plaza", told.add)
	if err := a.Close(t.Context()); err != nil || old.State() != fleet.Lost || a.Sound() {
		t.Fatal("not closed:", err)
	}
	told.await(t, fleet.Lost)
	if s, err := b.Acquire(t.Context(), "plaza", nil); err != nil || !s.Inherited() || lists(b, a) {
		t.Fatal("the name was not inherited:", err)
	}
	if _, err := a.Acquire(t.Context(), "other", nil); !errors.Is(err, wire.ErrUnavailable) {
		t.Fatal("a closed ledger answered", err)
	}
}

func TestAnyBytesAreANameOfTheirOwn(t *testing.T) {
	t.Parallel()
	l := join(t, brokertest.One(t).URL(), long)
	names := []string{"", " ", ".", "a.b", "a", "A", "*", ">", "a.>", "=", "=YQ", "\xff\x00", "a\r\nPUB x 0\r\n", "last", "../x", strings.Repeat("\xff", MaxName)}
	for _, name := range names {
		if _, err := l.Acquire(t.Context(), name, nil); err != nil {
			t.Fatalf("%q: %v", name, err)
		}
		surely(t, func() error { return l.Stash(t.Context(), name, []byte(name)) })
	}
	for _, name := range names {
		if data := stashed(t, l, name); data == nil || string(data) != name || owner(t, l, name) != l.Self() {
			t.Errorf("%q has %q", name, data)
		}
	}
	if _, err := l.Acquire(t.Context(), strings.Repeat("a", MaxName+1), nil); err == nil || !strings.Contains(err.Error(), "512") {
		t.Error("a long name got", err)
	}
}

// race has goroutines on every ledger take and release one name until it has had
// so many holders.
func race(t *testing.T, ledgers []*Ledger, name string, holders int32) {
	var holding, held atomic.Int32
	var fence atomic.Uint64
	var takers sync.WaitGroup
	for i := range 2 * len(ledgers) {
		takers.Go(func() {
			for began := time.Now(); held.Load() < holders && time.Since(began) < time.Minute; {
				s, err := ledgers[i/2].Acquire(t.Context(), name, nil)
				if err != nil {
					if takenBy(err) == 0 && !errors.Is(err, wire.ErrUnavailable) {
						t.Error(err)
					}
					time.Sleep(time.Millisecond)
					continue
				}
				if n, last := holding.Add(1), fence.Swap(s.Fence()); n != 1 || last >= s.Fence() {
					t.Errorf("%d holders, and fence %d after %d", n, s.Fence(), last)
				}
				time.Sleep(time.Millisecond)
				holding.Add(-1)
				_ = s.Release(t.Context(), held.Add(1)%2 == 0) // The ledger goes on trying.
			}
		})
	}
	takers.Wait()
	if held.Load() < holders {
		t.Errorf("the name had only %d holders", held.Load())
	}
}

func TestRacingTakersHoldANameOneAtATime(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	race(t, []*Ledger{join(t, url, 30*time.Second), join(t, url, 30*time.Second), join(t, url, 30*time.Second)}, "plaza", 60)
}
