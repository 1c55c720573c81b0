package trunk

import (
	"encoding/binary"
	"fmt"
	"sync"
	"testing"

	"github.com/evenstep/evenstep/internal/fleet"
)

func TestRecordsOfConcurrentSendersKeepTheirOrderBothWays(t *testing.T) {
	t.Parallel()
	const senders, each = 8, 3000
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
