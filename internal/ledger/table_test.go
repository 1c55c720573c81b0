package ledger

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/fleet"
)

func TestNodesThatStartAtOnceGetIDsOfTheirOwnAndMeet(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	ledgers := make([]*Ledger, 5)
	var starting sync.WaitGroup
	for i := range ledgers {
		starting.Go(func() { ledgers[i] = join(t, url, long) })
	}
	starting.Wait()
	for _, l := range ledgers {
		eventually(t, "it lists them all", func() bool { return len(l.Nodes()) == len(ledgers) })
		for i, n := range l.Nodes()[1:] {
			if n.ID <= l.Nodes()[i].ID {
				t.Fatal("out of order:", l.Nodes())
			}
		}
	}
}

func TestReadinessIsHeardOfWithoutWaitingForARenewal(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a, b := join(t, url, long), join(t, url, long)
	changed := b.Changed()
	a.Report(fleet.Status{Ready: true, Rooms: 3, Kinds: []string{"plaza"}, Weight: math.NaN()})
	select {
	case <-changed:
	case <-time.After(time.Minute):
		t.Fatal("no change")
	}
	want := fleet.Node{ID: 1, Name: t.Name(), Key: []byte{1, 2}, Status: fleet.Status{Ready: true, Rooms: 3, Kinds: []string{"plaza"}}}
	if !reflect.DeepEqual(b.Nodes()[0], want) || !reflect.DeepEqual(a.Nodes()[0], want) {
		t.Fatal(a.Nodes(), b.Nodes())
	}
}

func TestWhatTheFeedDropsIsReadFromTheLeader(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	a := join(t, url, long)
	if err := a.feed.Unsubscribe(); err != nil {
		t.Fatal(err)
	}
	b, c := join(t, url, long), join(t, url, long)
	if n, ok := a.Lookup(t.Context(), b.Self()); !ok || n.ID != b.Self() || lists(a, c) {
		t.Fatal("Lookup did not read just that node")
	}
	if _, ok := a.Lookup(t.Context(), 999); ok {
		t.Fatal("found a node that never was")
	}
	eventually(t, "it catches up", func() bool {
		a.renewNow.raise()
		return lists(a, c)
	})

	surely(t, func() error { return b.Close(t.Context()) })
	eventually(t, "the node is gone", func() bool { return !lists(c, b) })
	if _, ok := c.Lookup(t.Context(), b.Self()); ok {
		t.Error("found a node that has left")
	}
	c.broker.Close()
	if _, ok := c.Lookup(t.Context(), b.Self()); !ok {
		t.Error("without NATS, a node that was seen lately is forgotten")
	}
}

func TestANewcomerListsNoNodeThatWasOverdueAlready(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	dead := join(t, url, short)
	acquire(t, dead, "plaza", nil)
	dead.broker.Close()
	eventually(t, "it is overdue", func() bool { return time.Since(dead.standing.Load().until) > short })
	l := join(t, url, short)
	if lists(l, dead) || !acquire(t, l, "plaza", nil).Inherited() {
		t.Fatal(l.Nodes())
	}
}

func TestOpenRefusesWhatItCannotUse(t *testing.T) {
	t.Parallel()
	b := brokertest.Open(t, brokertest.One(t).URL())
	if _, err := Open(t.Context(), b, fleet.Node{}, Config{TTL: 5}); err == nil || !strings.Contains(err.Error(), "100ms") {
		t.Error("a TTL of 5 ns:", err)
	}
	if _, err := open(t, b, Config{}).nodes.Put(t.Context(), lastIDKey, encode(fleet.MaxNodeID)); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), b, fleet.Node{}, Config{}); err == nil || !strings.Contains(err.Error(), "ids have been used") {
		t.Error("with no id left:", err)
	}
	if _, err := b.Bucket(t.Context(), jetstream.KeyValueConfig{Bucket: "names", History: broker.SwapHistory, LimitMarkerTTL: time.Second, Metadata: map[string]string{broker.FormatKey: "2"}}); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), b, fleet.Node{}, Config{}); !errors.Is(err, broker.ErrNewerFormat) {
		t.Error("a newer format:", err)
	}
}
