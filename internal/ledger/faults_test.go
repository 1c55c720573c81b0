package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

func TestAPartitionNeverLeavesTwoHolders(t *testing.T) {
	t.Parallel()
	server := brokertest.One(t)
	link := brokertest.Proxy(t, server.Addr())
	a, b := join(t, link.URL(), short), join(t, server.URL(), short)
	var toldLost, toldKept history
	lost, kept := acquire(t, a, "lost", toldLost.add), acquire(t, a, "kept", toldKept.add)
	fence := kept.Fence()
	eventually(t, "they meet", func() bool { return lists(a, b) && lists(b, a) })

	link.Cut()
	taken := acquire(t, b, "lost", nil)
	if lost.State() != fleet.InDoubt || a.Sound() || !taken.Inherited() || taken.Fence() <= lost.Fence() {
		t.Fatalf("the old holder is %v with fence %d, and the new has %d", lost.State(), lost.Fence(), taken.Fence())
	}
	toldLost.await(t, fleet.InDoubt)
	if lists(b, a) || owner(t, b, "kept") != 0 {
		t.Error("the silent node still counts")
	}
	if _, err := a.Acquire(t.Context(), "new", nil); !errors.Is(err, wire.ErrUnavailable) {
		t.Error("the node that is cut off got", err)
	}

	link.Heal()
	for lost.State() != fleet.Lost {
		if lost.State() == fleet.Held {
			t.Fatal("the name has two holders")
		}
		time.Sleep(50 * time.Microsecond)
	}
	toldLost.await(t, fleet.InDoubt, fleet.Lost)
	toldKept.await(t, fleet.InDoubt, fleet.Held)
	if err := lost.Release(t.Context(), false); err != nil || kept.Fence() != fence {
		t.Error(err, kept.Fence())
	}
	eventually(t, "each has one name", func() bool {
		return lists(b, a) && owner(t, b, "kept") == a.Self() && owner(t, a, "lost") == b.Self()
	})
}

func TestAConfirmationDefeatsATakerInMidFlight(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a, b := join(t, url, long), join(t, url, long)
	var told history
	s := acquire(t, a, "plaza", told.add)

	// These are the steps of b's Acquire, with a back before the last.
	if err := b.markEnded(t.Context(), a.id, 1, a.standing.Load().revision); err != nil {
		t.Fatal(err)
	}
	found, err := b.readName(t.Context(), "n.plaza")
	if ended, failed := b.ended(t.Context(), found.record); !ended || err != nil {
		t.Fatal(err, failed)
	}
	a.renewNow.raise()
	told.await(t, fleet.InDoubt, fleet.Held)
	if _, err := b.names.Update(t.Context(), "n.plaza", encode(nameRecord{Owner: b.id, Term: 1}), found.revision); !broker.Conflict(err) {
		t.Fatal("the taker got", err)
	}
	if found, err = b.readName(t.Context(), "n.plaza"); found.record != (nameRecord{Owner: a.id, Term: 2, Fence: s.Fence()}) {
		t.Fatal(found.record, err)
	}
}

func TestAnUnansweredWriteStrandsNoName(t *testing.T) {
	t.Parallel()
	cuts := map[string]func(*brokertest.Link){"made": (*brokertest.Link).CutReplies, "delayed": (*brokertest.Link).Cut}
	for name, cut := range cuts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := brokertest.One(t)
			link := brokertest.Proxy(t, server.Addr())
			a, b := join(t, link.URL(), long), join(t, server.URL(), long)
			held := acquire(t, a, "held", nil)
			cut(link)
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			defer cancel()
			if _, err := a.Acquire(ctx, "wanted", nil); !errors.Is(err, wire.ErrUnavailable) {
				t.Fatal("Acquire:", err)
			}
			if err := held.Release(ctx, true); !errors.Is(err, wire.ErrUnavailable) {
				t.Fatal("Release:", err)
			}
			if name == "made" {
				eventually(t, "the write is made", func() bool { return owner(t, b, "wanted") == a.Self() })
			}
			link.Heal()
			eventually(t, "both are settled", func() bool {
				a.renewNow.raise()
				return len(a.allLeases()) == 0
			})
			if acquire(t, b, "wanted", nil).Inherited() || !acquire(t, b, "held", nil).Inherited() {
				t.Error("the wrong name was bequeathed")
			}
		})
	}
}

func TestAWriteThatArrivesAfterItWasSettledIsRefused(t *testing.T) {
	t.Parallel()
	l := join(t, brokertest.One(t).URL(), long)
	surely(t, func() error { return acquire(t, l, "left", nil).Release(t.Context(), true) })
	for _, key := range []string{"n.new", "n.left"} {
		found, _ := l.readName(t.Context(), key)
		s := &lease{ledger: l, key: key, turn: make(chan struct{}, 1), revision: found.revision, unsure: true}
		surely(t, func() error { return s.settle(t.Context()) })
		if err := s.write(t.Context(), nameRecord{Owner: l.id, Term: 1}); !broker.Conflict(err) {
			t.Errorf("%s: %v", key, err)
		}
	}
	if !acquire(t, l, "left", nil).Inherited() {
		t.Error("the bequest was lost")
	}
}

func TestAnOutageOfNATSCostsNoLeaseAndNoNode(t *testing.T) {
	t.Parallel()
	server := brokertest.One(t)
	link := brokertest.Proxy(t, server.Addr())
	a, b := join(t, link.URL(), 4*time.Second), join(t, server.URL(), short)
	var told history
	s := acquire(t, a, "plaza", told.add)
	surely(t, func() error { return a.Stash(t.Context(), "plaza", []byte("saved")) })
	eventually(t, "they meet", func() bool { return lists(b, a) })

	server.Stop()
	link.Cut()
	told.await(t, fleet.InDoubt)
	eventually(t, "it has been silent for over a TTL", func() bool { return time.Since(a.standing.Load().until) > time.Second })
	_, acquired := b.Acquire(t.Context(), "new", nil)
	_, owned := b.Owner(t.Context(), "plaza")
	_, fetched := b.Stashed(t.Context(), "plaza")
	for i, err := range []error{acquired, owned, fetched, b.Stash(t.Context(), "x", []byte{1}), b.Discard(t.Context(), "plaza")} {
		if !errors.Is(err, wire.ErrUnavailable) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if n, ok := b.Lookup(t.Context(), a.Self()); !ok || n.ID != a.Self() || b.Sound() {
		t.Error("the table did not stay as it was")
	}

	// One is back well before the other, and must wait for it.
	server.Restart()
	surely(t, func() error {
		if _, err := b.Acquire(t.Context(), "plaza", nil); takenBy(err) != a.Self() {
			return fmt.Errorf("not refused: %w", err)
		}
		return nil
	})
	back := b.standing.Load().revision
	eventually(t, "it has had a chance to bury", func() bool { return b.standing.Load().revision > back+1 })
	link.Heal()
	told.await(t, fleet.InDoubt, fleet.Held)
	if term := a.standing.Load().term; term != 1 || !lists(b, a) || string(stashed(t, b, "plaza")) != "saved" {
		t.Errorf("its term is %d, and the table %v", term, b.Nodes())
	}
	if next := acquire(t, b, "new", nil); next.Fence() <= s.Fence() {
		t.Error("the fences went back")
	}
}

func TestTheNextProcessOnASoleStoreWaitsForNobody(t *testing.T) {
	t.Parallel()
	for _, listen := range []string{"", "127.0.0.1:0"} {
		dir := t.TempDir()
		start := func() *Ledger {
			b, err := broker.Open(t.Context(), broker.Config{Dir: dir, Listen: listen, Logger: quiet})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(b.Close)
			return open(t, b, Config{TTL: long})
		}
		first := start()
		old := acquire(t, first, "plaza", nil)
		if _, err := open(t, first.broker, Config{TTL: long}).Acquire(t.Context(), "plaza", nil); takenBy(err) != first.Self() {
			t.Fatal("a node in the same process got", err)
		}
		first.broker.Close()
		second := start()
		s, err := second.Acquire(t.Context(), "plaza", nil)
		if listen != "" {
			if takenBy(err) != first.Self() {
				t.Error("a node that could be in another process was not waited for:", err)
			}
		} else if err != nil || !s.Inherited() || s.Fence() <= old.Fence() || old.State() == fleet.Held || len(second.Nodes()) != 1 || second.Self() <= first.Self() {
			t.Errorf("%v, with the nodes %v", err, second.Nodes())
		}
	}
}

func TestLosingOneServerOfThreeCostsNoLease(t *testing.T) {
	t.Parallel()
	servers := brokertest.Three(t)
	a, b := join(t, servers.URL(), 0), join(t, servers.URL(), 0)
	s := acquire(t, a, "plaza", nil)
	surely(t, func() error { return a.Stash(t.Context(), "plaza", []byte("saved")) })
	stream, err := a.broker.JetStream().Stream(t.Context(), "KV_"+a.nodes.Bucket())
	if err != nil || stream.CachedInfo().Config.Replicas != 3 {
		t.Fatal("not replicated:", err)
	}
	racing := make(chan struct{})
	go func() {
		defer close(racing)
		race(t, []*Ledger{a, b}, "contested", 30)
	}()
	for _, server := range servers {
		if server.Name() == stream.CachedInfo().Cluster.Leader {
			server.Stop()
		}
	}
	<-racing
	a.Report(fleet.Status{Ready: true})
	eventually(t, "all is as before", func() bool {
		return s.State() == fleet.Held && a.Sound() && b.Sound() && b.Nodes()[0].Ready && owner(t, b, "plaza") == a.Self()
	})
	if data := stashed(t, b, "plaza"); string(data) != "saved" {
		t.Errorf("the stash has %q", data)
	}
}

func TestWhatWasDeletedStaysSoWhenNATSIsKilled(t *testing.T) {
	t.Parallel()
	start := func(dir string) *Ledger {
		b, err := broker.Open(t.Context(), broker.Config{Dir: dir, Listen: "127.0.0.1:0", Logger: quiet})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(b.Close)
		return open(t, b, Config{TTL: long, tombstone: time.Second})
	}
	dir := t.TempDir()
	l := start(dir)
	acquire(t, l, "held", nil)
	for _, bequeath := range []bool{true, true, false} {
		surely(t, func() error { return acquire(t, l, "freed", nil).Release(t.Context(), bequeath) })
		surely(t, func() error { return l.Stash(t.Context(), "freed", nil) })
	}
	surely(t, func() error { return l.Discard(t.Context(), "freed") })
	written := state(t, l, "KV_evenstep_names").LastSeq
	eventually(t, "the tombstones expire", func() bool { return messages(t, l, "KV_evenstep_names") == 1 })
	if state(t, l, "KV_evenstep_names").LastSeq != written {
		t.Error("NATS marked the expiry of a tombstone, which could wipe out a lease taken at that moment")
	}

	// A copy of a running store is what a kill would leave.
	var image string
	eventually(t, "it is copied", func() bool {
		image = t.TempDir()
		return os.CopyFS(image, os.DirFS(dir)) == nil
	})
	next := start(image)
	if owner(t, next, "held") != l.Self() || owner(t, next, "freed") != 0 || stashed(t, next, "freed") != nil {
		t.Fatal("the store is not as it was")
	}
}
