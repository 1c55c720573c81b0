package trunk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

func TestRecordsOfConcurrentSendersKeepTheirOrderBothWays(t *testing.T) {
	t.Parallel()
	const senders, each = 8, 1000
	size := func(n uint32) int { return int(n % 200) }
	var l ledger
	complete := make(chan struct{}, 2*senders)
	check := func(n *node) {
		var next [senders]uint32
		n.record = func(sender byte, body []byte) error {
			if got := binary.BigEndian.Uint32(body); got != next[sender] || len(body) != 4+size(got) {
				return fmt.Errorf("got record %d of %d bytes, want %d", got, len(body), next[sender])
			}
			if next[sender]++; next[sender] == each {
				complete <- struct{}{}
			}
			return nil
		}
	}
	a, b := l.start(t, check), l.start(t, check)
	near, far := a.open(t, b)
	var wg sync.WaitGroup
	for _, end := range []fleet.Trunk{near, far} {
		for sender := range byte(senders) {
			wg.Go(func() {
				head, body := make([]byte, 4), make([]byte, 200)
				for n := range uint32(each) {
					binary.BigEndian.PutUint32(head, n)
					end.Send(sender, head, body[:size(n)])
				}
			})
		}
	}
	wg.Wait()
	for range 2 * senders {
		receive(t, complete)
	}
	if near.Peer() != b.Self || far.Peer() != a.Self || near.End() != a || far.End() != b {
		t.Errorf("the ends are of nodes %d and %d", far.Peer(), near.Peer())
	}
	if got, err := far.Call(t.Context(), "echo", []byte("x")); string(got) != "x" || err != nil {
		t.Errorf("a call gave %q, %v", got, err)
	}
	a.expect(t, "trunks", 1)
	for _, name := range []string{"trunk_bytes_total", "trunk_batches_total"} {
		if out, in := a.metric(name+`{direction="out"}`), b.metric(name+`{direction="in"}`); out != in || in == 0 {
			t.Errorf("%s: %v out, %v in", name, out, in)
		}
	}
}

func TestTheLargestRecordCrossesBetweenSmallOnes(t *testing.T) {
	t.Parallel()
	var l ledger
	got := make(chan []byte, 3)
	a, b := l.start(t), l.start(t, func(n *node) {
		n.record = func(_ byte, body []byte) error {
			got <- bytes.Clone(body)
			return nil
		}
	})
	near, _ := a.open(t, b)
	records := [][]byte{nil, bytes.Repeat([]byte("abc"), fleet.MaxRecord/3), []byte("after")}
	for _, record := range records {
		near.Send(1, nil, record)
	}
	for i, want := range records {
		if !bytes.Equal(receive(t, got), want) {
			t.Errorf("record %d changed", i)
		}
	}
}

func TestABreakIsNamedAndEndsBothEndsOnce(t *testing.T) {
	t.Parallel()
	for why, cause := range map[reason]func(near, far fleet.Trunk){
		reasonBroken:    func(near, _ fleet.Trunk) { near.Break(errors.New("enough")) },
		reasonTooLarge:  func(near, _ fleet.Trunk) { near.Send(1, []byte{0}, make([]byte, fleet.MaxRecord)) },
		reasonMalformed: func(_, far fleet.Trunk) { far.(*trunk).signal(frameRecord) },
		reasonRejected: func(_, far fleet.Trunk) {
			far.Send(1, nil, nil)
			far.Send(2, nil, nil)
		},
	} {
		t.Run(string(why), func(t *testing.T) {
			t.Parallel()
			var l ledger
			a, b := l.start(t, func(n *node) {
				n.record = func(kind byte, _ []byte) error {
					if kind == 2 {
						t.Error("a record came after one that was rejected")
					}
					return errors.New("no")
				}
			}), l.start(t)
			near, far := a.open(t, b)
			cause(near, far)
			a.expectBreak(t, near, why)
			b.expectBreak(t, far, reasonLost)
			near.Break(errors.New("again"))
			near.Send(1, nil, nil)
			if _, err := near.Call(t.Context(), "echo", nil); err != wire.ErrUnavailable {
				t.Errorf("a call on a broken trunk gave %v", err)
			}
			if a.closed.Load() != 1 || b.closed.Load() != 1 || a.metric("trunks") != 0 {
				t.Errorf("Closed ran %d and %d times, and %v trunks are open", a.closed.Load(), b.closed.Load(), a.metric("trunks"))
			}
			if next, _ := a.open(t, b); next == near {
				t.Error("the broken trunk was given out again")
			}
		})
	}
}

func TestAFrameOfALaterReleaseIsSkipped(t *testing.T) {
	t.Parallel()
	var l ledger
	near, _ := l.start(t).open(t, l.start(t))
	near.(*trunk).put(200, nil, nil, []byte{frameTaken, 0})
	if _, err := near.Call(t.Context(), "echo", nil); err != nil {
		t.Error(err)
	}
}

func TestAPeerThatFallsBehindBreaksTheTrunkWithoutBlockingSend(t *testing.T) {
	t.Parallel()
	var l ledger
	a, b := l.start(t, func(n *node) { n.limits.queue = 256 << 10 }), l.start(t)
	cable := l.splice(t, b)
	near, _ := a.open(t, b)
	body := make([]byte, 64<<10)
	for range 8 { // only what waits counts
		if _, err := near.Call(t.Context(), "echo", body); err != nil {
			t.Fatal(err)
		}
	}
	cable.swallow.Store(true)
	for range 2 * window / len(body) { // more than gRPC takes unacknowledged
		near.Send(1, nil, body)
	}
	a.expectBreak(t, near, reasonOverflow)
}

func TestAnIdlePeerIsHeardThroughPings(t *testing.T) {
	t.Parallel()
	var l ledger
	near, far := l.start(t).open(t, l.start(t))
	for _, end := range []*trunk{near.(*trunk), far.(*trunk)} {
		for range 2 * checks {
			end.check()
			end.check()
			until(t, "the peer is heard", func() bool {
				if end.quiet == 0 {
					end.check()
				}
				return end.conn.heard.Load()
			})
		}
		if end.isBroken() {
			t.Error("an idle trunk broke")
		}
	}
}

func TestSilenceBreaksATrunkFromEitherEnd(t *testing.T) {
	t.Parallel()
	var l ledger
	wary, other := l.start(t, func(n *node) { n.Timeout = time.Second }), l.start(t)
	in, out := l.splice(t, wary), l.splice(t, other)
	_, accepted := other.open(t, wary)
	in.swallow.Store(true)
	dialled, _ := wary.open(t, other)
	out.swallow.Store(true)
	receive(t, accepted.Done())
	receive(t, dialled.Done())
	wary.expect(t, `trunks_broken_total{reason="silent"}`, 2)
}

func TestAKilledPeerBreaksATrunkAtOnce(t *testing.T) {
	t.Parallel()
	var l ledger
	a, b := l.start(t), l.start(t)
	cable := l.splice(t, b)
	near, far := a.open(t, b)
	cable.cut()
	a.expectBreak(t, near, reasonLost)
	b.expectBreak(t, far, reasonLost)
}
