package trunk

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/credentials"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

func (n *node) expectNoTrunk(t *testing.T, to *node) {
	t.Helper()
	if got, err := n.Trunk(t.Context(), to.Self); got != nil || err != wire.ErrUnavailable {
		t.Fatalf("got a trunk, or the error %v", err)
	}
	if len(n.accepted)+len(to.accepted) > 0 {
		t.Error("Accept ran")
	}
}

func TestEachSideMustProveTheKeyInTheLedger(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil   func(l *ledger, a, b *node)
		out, in reason
	}{
		"the dialler has another key":  {func(l *ledger, a, b *node) { l.set(a.Self, a.Addr(), b.Key()) }, reasonHandshake, reasonWrongKey},
		"the dialler has no key":       {func(l *ledger, a, _ *node) { l.set(a.Self, a.Addr(), nil) }, reasonHandshake, reasonWrongKey},
		"the dialler is unknown":       {func(l *ledger, a, _ *node) { l.nodes.Delete(a.Self) }, reasonHandshake, reasonUnknown},
		"the acceptor has another key": {func(l *ledger, a, b *node) { l.set(b.Self, b.Addr(), a.Key()) }, reasonWrongKey, reasonHandshake},
		"the acceptor is unknown":      {func(l *ledger, _, b *node) { l.nodes.Delete(b.Self) }, reasonUnknown, ""},
		"another node has the address": {func(l *ledger, a, b *node) { l.set(b.Self, a.Addr(), a.Key()) }, reasonWrongKey, ""},
		"the certificate is borrowed":  {func(_ *ledger, a, b *node) { a.cert.PrivateKey = b.key }, reasonHandshake, reasonHandshake},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var l ledger
			a, b := l.start(t), l.start(t)
			test.spoil(&l, a, b)
			a.expectNoTrunk(t, b)
			a.expectFailure(t, "out", test.out)
			if test.in != "" {
				b.expectFailure(t, "in", test.in)
			}
		})
	}
}

func TestAHelloSettlesWhetherReleasesCanTalk(t *testing.T) {
	t.Parallel()
	for want, message := range map[reason][]byte{
		"":              append(hello(oldestVersion, newestVersion+5), "more to come"...),
		reasonVersion:   hello(newestVersion+1, newestVersion+1),
		reasonMalformed: {1},
	} {
		var l ledger
		a, b := l.start(t), l.start(t)
		client, err := newClient(plainDial(t, b), credentials.NewTLS(a.tlsConfig(func(*x509.Certificate) error { return nil })))
		if err != nil {
			t.Fatal(err)
		}
		stream, err := client.NewStream(t.Context(), &streamDesc, "/evenstep.Trunk/Open")
		if err != nil {
			t.Fatal(err)
		}
		var reply []byte
		if sent, got := stream.SendMsg(&message), stream.RecvMsg(&reply); sent != nil || got != nil || string(reply) != "\x01\x01" {
			t.Fatalf("the hello is % x (%v, %v)", reply, sent, got)
		}
		if want == "" {
			receive(t, b.accepted)
		} else if b.expectFailure(t, "in", want); len(b.accepted) > 0 {
			t.Errorf("Accept ran despite %s", want)
		}
		client.Close()
	}
}

func plainDial(t *testing.T, to *node) net.Conn {
	c, err := net.DialTimeout("tcp", to.Addr(), patience)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func TestConnectionsThatProveNothingAreBoundedInTimeAndNumber(t *testing.T) {
	t.Parallel()
	var l ledger
	hasty := l.start(t, func(n *node) { n.limits.opening = 50 * time.Millisecond })
	c := plainDial(t, hasty)
	hasty.expectFailure(t, "in", reasonHandshake)
	if n, _ := io.Copy(io.Discard, c); n != 0 {
		t.Errorf("a stranger got %d bytes", n)
	}

	a, b := l.start(t), l.start(t, func(n *node) { n.limits.handshakes = 1 })
	c = plainDial(t, b)
	until(t, "the handshake begins", func() bool { return b.handshakes.Load() == 1 })
	plainDial(t, b)
	b.expectFailure(t, "in", reasonBusy)
	c.Close()
	until(t, "the handshake ends", func() bool { return b.handshakes.Load() == 0 })
	a.open(t, b)
}

func TestAnOpenTrunkOutlivesTheLimitOnOpening(t *testing.T) {
	t.Parallel()
	const limit = time.Second
	var l ledger
	n := l.start(t, func(n *node) { n.limits.opening = limit })
	var near fleet.Trunk
	until(t, "a node reaches itself", func() bool {
		near, _ = n.Trunk(t.Context(), n.Self)
		return near != nil
	})
	select {
	case <-near.Done():
		t.Error("the trunk broke")
	case <-time.After(limit * 3 / 2):
	}
}

func TestCallersShareADialThatOutlivesAnyOfThem(t *testing.T) {
	t.Parallel()
	var l ledger
	asked, proceed := make(chan struct{}, 16), make(chan struct{})
	a, b := l.start(t, func(n *node) {
		n.Lookup = func(ctx context.Context, id fleet.NodeID) (fleet.Node, bool) {
			asked <- struct{}{}
			<-proceed
			return l.lookup(ctx, id)
		}
	}), l.start(t)
	cable := l.splice(t, b)
	got := make(chan fleet.Trunk)
	ask := func(ctx context.Context) {
		trunk, _ := a.Trunk(ctx, b.Self)
		got <- trunk
	}
	ctx, cancel := context.WithCancel(t.Context())
	go ask(ctx)
	receive(t, asked)
	for range 8 {
		go ask(t.Context())
	}
	cancel()
	if receive(t, got) != nil {
		t.Error("a caller that gave up got a trunk")
	}
	close(proceed)
	want := receive(t, a.accepted)
	for range 8 {
		if receive(t, got) != want {
			t.Error("a caller got another trunk")
		}
	}
	if again, _ := a.Trunk(t.Context(), b.Self); again != want || cable.connections.Load() != 1 {
		t.Errorf("%d connections were made", cable.connections.Load())
	}
}

func TestADeadNodeIsNotDialledAgainUntilTheBackOffEnds(t *testing.T) {
	t.Parallel()
	var l ledger
	var dials atomic.Int32
	patient := l.start(t, func(n *node) {
		n.limits.backoff = time.Hour
		n.Lookup = func(ctx context.Context, id fleet.NodeID) (fleet.Node, bool) {
			dials.Add(1)
			return l.lookup(ctx, id)
		}
	})
	eager, b := l.start(t), l.start(t)
	l.splice(t, b).cut()
	eager.expectNoTrunk(t, b)
	for range 100 {
		patient.expectNoTrunk(t, b)
	}
	if dials.Load() != 1 {
		t.Errorf("it was dialled %d times", dials.Load())
	}
	l.set(b.Self, b.Addr(), b.Key())
	until(t, "a trunk opens", func() bool {
		_, err := eager.Trunk(t.Context(), b.Self)
		return err == nil
	})
}

func TestADialIntoSilenceEnds(t *testing.T) {
	t.Parallel()
	var l ledger
	a, b := l.start(t, func(n *node) { n.limits.opening = 100 * time.Millisecond }), l.start(t)
	l.splice(t, b).swallow.Store(true)
	a.expectNoTrunk(t, b)
	a.expectFailure(t, "out", reasonUnreachable)
}
