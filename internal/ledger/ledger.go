// Package ledger keeps a cluster's nodes, leases and stashes in NATS. It
// implements fleet.Ledger.
//
// Each node rewrites one key five times a TTL, by compare-and-swap. An unbroken
// run of such renewals is a term. A node that sees another's key stand still for
// a TTL, on its own monotonic clock, buries it: it swaps in a mark that the term
// has ended. The owner has by then been in doubt for a fifth of a TTL, and its
// next renewal fails and begins a new term.
//
// A name's record gives its owner and term, and may be swapped by anyone once
// that term has ended. A term never resumes, so a stale read cannot make a live
// owner look dead. A node in a new term keeps a name by swapping the record
// first.
//
// NATS's own expiry decides nothing. It compares one server's wall clock with
// another's, and after an outage it would expire every node at once.
package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// Config tunes a Ledger.
type Config struct {
	// TTL is how long this node may be silent before its names can be taken: 5 s
	// by default, and at least 100 ms. Nodes need not agree on it.
	TTL     time.Duration
	Logger  *slog.Logger
	Metrics *metrics.Set

	// Tests shorten these.
	keep, sweepEvery, tombstone time.Duration
}

const (
	// MaxName bounds the name of a lease or a stash, in bytes.
	MaxName = 512

	openTimeout = 30 * time.Second
	callTimeout = 3 * time.Second
)

var errAway = fmt.Errorf("%w: the ledger is out of reach", wire.ErrUnavailable)

// A Ledger is one node's use of the cluster's record.
type Ledger struct {
	cfg    Config
	log    *slog.Logger
	series *series
	broker *broker.Broker
	// run tells this node's key from that of a node which was given the same id
	// after NATS lost its store.
	run string
	id  fleet.NodeID

	nodes, names jetstream.KeyValue
	objects      jetstream.ObjectStore
	objectStream jetstream.Stream
	feed         *nats.Subscription

	table    table
	standing atomic.Pointer[standing]
	// doubt fires when the standing runs out.
	doubt *time.Timer

	mu sync.Mutex
	// leases has, by key, every name that this node holds, is taking or has yet
	// to free.
	leases map[string]*lease
	// frayed is set when a lease may need confirming or freeing.
	frayed atomic.Bool

	renewNow, tendNow, mendNow signal
	closed                     atomic.Bool
	stop                       context.CancelFunc
	running                    sync.WaitGroup
}

var _ fleet.Ledger = (*Ledger)(nil)

// Open gives self an id and enters it in the table of nodes.
func Open(ctx context.Context, b *broker.Broker, self fleet.Node, cfg Config) (*Ledger, error) {
	cfg.TTL = cmp.Or(cfg.TTL, 5*time.Second)
	cfg.keep = cmp.Or(cfg.keep, 24*time.Hour)
	cfg.sweepEvery = cmp.Or(cfg.sweepEvery, time.Hour)
	cfg.tombstone = cmp.Or(cfg.tombstone, time.Minute)
	if cfg.TTL < 100*time.Millisecond {
		return nil, fmt.Errorf("a lease of %v is too short to renew; give it at least 100ms", cfg.TTL)
	}
	if cfg.Metrics == nil {
		cfg.Metrics = metrics.New()
	}
	l := &Ledger{
		cfg: cfg, log: cmp.Or(cfg.Logger, slog.Default()), series: metrics.Extend(cfg.Metrics, declare),
		broker: b, run: rand.Text(), leases: map[string]*lease{},
		renewNow: make(signal, 1), tendNow: make(signal, 1), mendNow: make(signal, 1),
	}
	l.standing.Store(&standing{})
	l.doubt = time.AfterFunc(time.Hour, l.onDoubt)
	own := &ownKey{term: 1}
	if err := l.join(ctx, self, own); err != nil {
		l.doubt.Stop()
		_ = l.feed.Unsubscribe() // It may not have been made.
		return nil, fmt.Errorf("join the cluster: %w", err)
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.running.Go(func() { l.keepRenewing(ctx, own) })
	l.running.Go(func() { l.tendNow.each(ctx, l.tend) })
	l.running.Go(func() { l.mendNow.each(ctx, l.mend) })
	l.running.Go(func() { l.keepSweeping(ctx) })
	return l, nil
}

func (l *Ledger) join(ctx context.Context, self fleet.Node, own *ownKey) (err error) {
	if err := l.openStores(ctx); err != nil {
		return err
	}
	if err := l.retry(ctx, openTimeout, l.takeID); err != nil {
		return err
	}
	self.ID = l.id
	l.table.init(self, l.series.nodes)
	if l.feed, err = l.broker.Conn().Subscribe(l.feedSubject(), l.onFeed); err != nil {
		return broker.Unavailable(err)
	}
	// The table can take a while to read, so the lease is renewed after it too.
	renew := func(ctx context.Context) error { return l.renew(ctx, own) }
	for _, step := range []func(context.Context) error{renew, l.catchUp, l.bury, renew, l.hideStale} {
		if err := l.retry(ctx, openTimeout, step); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) openStores(ctx context.Context) (err error) {
	l.nodes, err = l.broker.Bucket(ctx, jetstream.KeyValueConfig{
		Bucket: "nodes", History: broker.SwapHistory, LimitMarkerTTL: time.Second,
		RePublish: &jetstream.RePublish{Source: "$KV." + l.broker.Name("nodes") + ".>", Destination: l.feedSubject()},
	})
	if err != nil {
		return err
	}
	if l.names, err = l.broker.Bucket(ctx, jetstream.KeyValueConfig{Bucket: "names", History: broker.SwapHistory, LimitMarkerTTL: time.Second}); err != nil {
		return err
	}
	l.objects, l.objectStream, err = l.broker.Objects(ctx, "stashes")
	return err
}

// Self returns the id that Open gave this node.
func (l *Ledger) Self() fleet.NodeID { return l.id }

// Close loses every lease, tells their onChange, and leaves the table, so that
// the names are free at once and their next holders find them inherited. If it
// fails, that happens after a TTL. The broker stays open.
func (l *Ledger) Close(ctx context.Context) error {
	if l.closed.Swap(true) {
		return nil
	}
	l.stop()
	l.running.Wait()
	l.doubt.Stop()
	_ = l.feed.Unsubscribe() // The connection may be closed.
	for _, s := range l.allLeases() {
		s.end()
		s.tell(false)
	}
	if !l.broker.Connected() {
		return errAway
	}
	return l.retry(ctx, callTimeout, func(ctx context.Context) error {
		s, err := l.readNode(ctx, l.id)
		if err != nil || s.record.Run != l.run {
			return err
		}
		return l.markEnded(ctx, l.id, s.record.Term, s.revision)
	})
}

// call is retry for a caller who should not wait on an outage that is known.
func (l *Ledger) call(ctx context.Context, try func(context.Context) error) error {
	return l.callFor(ctx, callTimeout, try)
}

func (l *Ledger) callFor(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	err := errAway
	if !l.away() {
		err = l.retry(ctx, limit, try)
	}
	if errors.Is(err, wire.ErrUnavailable) {
		l.series.unavailable.Inc()
	}
	return err
}

func (l *Ledger) away() bool {
	st := l.standing.Load()
	return l.closed.Load() || !l.broker.Connected() || st.failing && !l.holds(st)
}

// retry repeats try through outages and conflicts, for up to limit. Each try has
// a part of that, since NATS drops requests while a leader changes.
func (l *Ledger) retry(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return broker.Retry(ctx, func(ctx context.Context) error {
		if !l.broker.Connected() {
			return errAway
		}
		ctx, cancel := context.WithTimeout(ctx, min(limit/3, 3*time.Second))
		defer cancel()
		return try(ctx)
	})
}
