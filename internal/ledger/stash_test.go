package ledger

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/fleet"
)

func messages(t *testing.T, l *Ledger, name string) uint64 {
	t.Helper()
	return state(t, l, name).Msgs
}

func state(t *testing.T, l *Ledger, name string) jetstream.StreamState {
	t.Helper()
	stream, err := l.broker.JetStream().Stream(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return stream.CachedInfo().State
}

func TestAStashIsReplacedWholeAndLeavesNothing(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a, b := join(t, url, long), join(t, url, long)
	large := make([]byte, 2*partSize+1)
	rand.Read(large)
	for _, data := range [][]byte{large, {}, large[:partSize], []byte("small")} {
		surely(t, func() error { return a.Stash(t.Context(), "plaza", data) })
		if got := stashed(t, b, "plaza"); got == nil || !bytes.Equal(got, data) {
			t.Fatalf("got %d bytes for %d", len(got), len(data))
		}
	}
	if err := a.Stash(t.Context(), "plaza", make([]byte, fleet.MaxStash+1)); err == nil || string(stashed(t, b, "plaza")) != "small" {
		t.Fatal("too much:", err)
	}

	var writers sync.WaitGroup
	for i, l := range []*Ledger{a, b} {
		writers.Go(func() {
			for range 10 {
				surely(t, func() error { return l.Stash(t.Context(), "plaza", bytes.Repeat([]byte{byte(i)}, 1000)) })
				if got := stashed(t, l, "plaza"); bytes.Count(got, got[:1]) != 1000 {
					t.Errorf("got %d mixed bytes", len(got))
				}
			}
		})
	}
	writers.Wait()
	for range 2 {
		surely(t, func() error { return b.Discard(t.Context(), "plaza") })
	}
	if data, left := stashed(t, a, "plaza"), messages(t, a, "OBJ_evenstep_stashes"); data != nil || left != 0 {
		t.Fatalf("%d bytes and %d messages are left", len(data), left)
	}
}

func TestWhatIsAbandonedIsSweptAndFencesGoOnRising(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	cfg := Config{TTL: long, keep: time.Second, sweepEvery: 300 * time.Millisecond, tombstone: time.Second}
	l, dead := open(t, brokertest.Open(t, url), cfg), open(t, brokertest.Open(t, url), cfg)
	held := acquire(t, l, "held", nil)
	surely(t, func() error { return l.Stash(t.Context(), "held", []byte("saved")) })
	for i := range 20 {
		surely(t, func() error { return acquire(t, l, fmt.Sprint(i), nil).Release(t.Context(), i%2 == 0) })
	}
	last := acquire(t, dead, "orphan", nil)
	surely(t, func() error { return dead.Close(t.Context()) })
	// A record whose owner's key has gone, and what stashes that died half-way leave.
	_, err1 := l.names.Put(t.Context(), "n.stray", encode(nameRecord{Owner: 77, Term: 3}))
	_, err2 := l.objects.Put(t.Context(), jetstream.ObjectMeta{Name: "X.0", Description: "s.held"}, strings.NewReader("part"))
	_, err3 := l.broker.JetStream().Publish(t.Context(), l.objectSubject("C", "Y"), []byte("chunk"))
	if err1 != nil || err2 != nil || err3 != nil {
		t.Fatal(err1, err2, err3)
	}

	eventually(t, "only what is in use is left", func() bool {
		l.renewNow.raise()
		time.Sleep(100 * time.Millisecond)
		return messages(t, l, "KV_evenstep_names") == 2 && messages(t, l, "KV_evenstep_nodes") == 2 && messages(t, l, "OBJ_evenstep_stashes") == 2
	})
	if held.State() != fleet.Held || owner(t, l, "held") != l.Self() || string(stashed(t, l, "held")) != "saved" {
		t.Error("what is in use was swept")
	}
	if s := acquire(t, l, "orphan", nil); s.Inherited() || s.Fence() <= last.Fence() {
		t.Errorf("inherited=%v, fence %d after %d", s.Inherited(), s.Fence(), last.Fence())
	}
}
