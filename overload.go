package evenstep

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/strain"
	"github.com/evenstep/evenstep/wire"
)

const (
	maxQueuedLogins = 1024
	longestQueueing = 3 * time.Second
	// The retry hint is from this to twice as long, so that a crowd spreads out.
	retryOverloaded = 5 * time.Second
)

// overload holds new logins back while the server runs late. overload_watch.go
// takes the measurements.
type overload struct {
	series *overloadSeries

	watching         atomic.Bool  // written under mu
	ticks, lateTicks atomic.Int64 // in player-microseconds since the last sample

	mu     sync.Mutex // taken last
	gate   strain.Gate
	wanted time.Duration   // when the gate's state was last of interest
	queue  []chan struct{} // oldest first; closing one lets its login in
}

type overloadSeries struct {
	state, queued, late metrics.Gauge
	delay               metrics.Observer
	held                *metrics.Counters
}

func newOverloadSeries(m metrics.Maker) *overloadSeries {
	return &overloadSeries{
		state:  m.Gauge("overload", "0 while new logins enter, 1 while they are paced, 2 while they are held back.").WithLabelValues(),
		queued: m.Gauge("login_queue", "Logins that wait for an overload to pass.").WithLabelValues(),
		late:   m.Gauge("late_ticks_ratio", "The share of the players' ticks that were late, while strain is measured.").WithLabelValues(),
		delay:  m.Seconds("scheduling_delay", "How long a goroutine that was due waited to run, while strain is measured.", 0.00025).WithLabelValues(),
		held:   m.Counter("overload_logins", "Logins in an overload: returning, admitted, refused, queue_full or abandoned.", "result"),
	}
}

func (o *overload) state() (state strain.State, strained bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.gate.State(), o.gate.Strained()
}

// admitLogin makes this node the user's gateway, and in an overload has a
// newcomer wait. The caller has the user's turn.
func (srv *Server) admitLogin(ctx context.Context, u *user, eviction *fleet.Eviction) error {
	srv.watchStrain()
	state, _ := srv.overload.state()
	returning := false
	if n := srv.node; n != nil {
		if state != strain.Open {
			// Asked first, since the hold ends a session at another gateway.
			owner, err := n.Ledger.Owner(ctx, userName(u.id))
			if err != nil {
				return err
			}
			returning = owner != 0 && owner != n.Self.ID
		}
		if err := n.holdForLogin(ctx, u, eviction); err != nil {
			return err
		}
	}
	switch {
	case state == strain.Open:
		return nil
	case returning || u.hasStake():
		srv.overload.series.held.WithLabelValues("returning").Inc()
		return nil
	}
	return srv.queueLogin(ctx)
}

// hasStake reports whether the user has a session or a seat, or had one at a
// gateway that died or drained.
func (u *user) hasStake() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.session != nil || u.seatCount() > 0 || u.tenure != nil && u.tenure.Inherited()
}

func (srv *Server) queueLogin(ctx context.Context) error {
	o := &srv.overload
	result := "queue_full"
	defer func() { o.series.held.WithLabelValues(result).Inc() }()
	var refusal error = wire.ErrServerFull.With("limit", "overload").With("retry_ms", (retryOverloaded + rand.N(retryOverloaded)).Milliseconds())
	turn := o.enqueue()
	if turn == nil {
		return refusal
	}
	wait := longestQueueing
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2) // the load hooks need the rest
	}
	timer := time.NewTimer(soonest(wait))
	defer timer.Stop()
	select {
	case <-turn:
	case <-timer.C:
		result = "refused"
	case <-ctx.Done():
		result, refusal = "abandoned", ctx.Err()
	case <-srv.leaving.Done():
		result, refusal = "abandoned", wire.ErrShutdown
	}
	if o.dequeue(turn) {
		return refusal
	}
	result = "admitted"
	return nil
}

// enqueue returns nil if the queue is full.
func (o *overload) enqueue() chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == maxQueuedLogins {
		return nil
	}
	turn := make(chan struct{})
	o.queue = append(o.queue, turn)
	o.letIn()
	return turn
}

// dequeue reports false if the login has been let in.
func (o *overload) dequeue(turn chan struct{}) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.Index(o.queue, turn)
	if i >= 0 {
		o.queue = slices.Delete(o.queue, i, i+1)
		o.series.queued.Set(float64(len(o.queue)))
	}
	return i >= 0
}

// letIn needs mu.
func (o *overload) letIn() {
	for len(o.queue) > 0 && o.gate.Admit() {
		close(o.queue[0])
		o.queue = o.queue[1:]
	}
	o.series.queued.Set(float64(len(o.queue)))
}
