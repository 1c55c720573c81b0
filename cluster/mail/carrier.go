package mail

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

const (
	// A session is pushed burstBytes, or one larger letter, in each burstEvery.
	// That is half the room that the smallest queue has beside a message.
	burstBytes = 32 << 10
	burstEvery = time.Second
	// frameBytes allows for what a queue counts beside a body.
	frameBytes = 64
	// maxReads keeps a crowd that logs in at once from flooding NATS.
	maxReads = 64
	// A read that fails is tried again after a pause that doubles between these.
	firstRetry, lastRetry = 250 * time.Millisecond, 15 * time.Second
)

// A carrier pushes one session's letters, in rounds that run one at a time.
// Between them it is only a timer.
type carrier struct {
	office  *Office
	session *evenstep.Session
	afresh  atomic.Bool // the client may have missed any letter

	mu               sync.Mutex
	timer            *time.Timer
	due              time.Time // of the next round, or zero
	running, stopped bool

	// The round's.
	pushed   map[letterKey]bool // since the last repeat
	behind   bool               // the last round left letters for the next
	repeatAt time.Time
	burstEnd time.Time
	spent    int // bytes of this burst
	retry    time.Duration
}

// letterKey tells apart letters that had the same id, one after the other.
type letterKey struct {
	id   string
	sent int64
}

// wakeIn makes sure that a round begins after d at the latest.
func (c *carrier) wakeIn(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schedule(d)
}

// schedule's caller holds mu.
func (c *carrier) schedule(d time.Duration) {
	if at := time.Now().Add(d); c.due.IsZero() || at.Before(c.due) {
		c.due = at
	}
	switch {
	case c.running || c.stopped:
	case c.timer == nil:
		c.timer = time.AfterFunc(time.Until(c.due), c.run)
	default:
		c.timer.Reset(time.Until(c.due))
	}
}

func (c *carrier) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped = true; c.timer != nil {
		c.timer.Stop()
	}
}

func (c *carrier) run() {
	c.mu.Lock()
	if c.running || c.stopped {
		c.mu.Unlock()
		return
	}
	c.running, c.due = true, time.Time{}
	c.mu.Unlock()

	next := c.round()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
	c.schedule(next)
}

// round returns the time until the next.
func (c *carrier) round() time.Duration {
	if c.session.Away() {
		return burstEvery // repeats would only pile up in its queue
	}
	if c.afresh.Swap(false) {
		c.behind, c.repeatAt = false, time.Time{}
	}
	letters, err := c.read()
	if err != nil {
		c.retry = min(max(2*c.retry, firstRetry), lastRetry)
		return about(c.retry)
	}
	c.retry = 0
	now := time.Now()
	// While it is behind, a repeat would keep the last letters from ever going.
	if !c.behind && !now.Before(c.repeatAt) {
		c.pushed, c.repeatAt = nil, now.Add(about(c.office.config.RepeatEvery))
	}
	if !now.Before(c.burstEnd) {
		c.spent, c.burstEnd = 0, now.Add(burstEvery)
	}
	if c.behind = !c.pushNew(letters); c.behind {
		return time.Until(c.burstEnd)
	}
	return time.Until(c.repeatAt)
}

// about spreads the timers of those who logged in together.
func about(d time.Duration) time.Duration { return d*3/4 + rand.N(d/2) }

func (c *carrier) read() ([]*recordpb.Letter, error) {
	o, ctx := c.office, c.session.Context()
	select {
	case o.reads <- struct{}{}:
		defer func() { <-o.reads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	letters, err := o.read(ctx, c.session.UserID())
	if err != nil && ctx.Err() == nil {
		o.series.readFailures.WithLabelValues(label(err)).Inc()
		o.parts.Inside.Log().Sample(slog.LevelWarn, "a mailbox cannot be read", "user", c.session.UserID(), "error", err)
	}
	return letters, err
}

// pushNew reports whether it got to the end.
func (c *carrier) pushNew(letters []*recordpb.Letter) bool {
	before := c.pushed
	c.pushed = nil // and so forgets those that have gone
	finished := true
	for _, l := range letters {
		key := letterKey{l.Id, l.Sent}
		if !before[key] {
			if finished = finished && c.push(l); !finished {
				continue
			}
		}
		if c.pushed == nil {
			c.pushed = make(map[letterKey]bool, len(letters))
		}
		c.pushed[key] = true
	}
	return finished
}

// push reports false if the letter, and those after it, must wait.
func (c *carrier) push(l *recordpb.Letter) bool {
	size := len(l.Body) + len(l.Id) + frameBytes
	if c.spent > 0 && c.spent+size > burstBytes {
		return false
	}
	msg, withheld := c.office.decode(l)
	if withheld == "" && !c.session.Supports(msg) {
		withheld = "client_version"
	}
	if withheld == "" {
		switch err := c.session.Send(msg); {
		case err == nil:
			c.spent += size
			c.office.series.letters.WithLabelValues("pushed").Inc()
			return true
		case errors.Is(err, wire.ErrQueueFull), errors.Is(err, wire.ErrNoSession):
			return false // a resync or another login follows
		default:
			withheld = label(err)
		}
	}
	c.office.series.withheld.WithLabelValues(withheld).Inc()
	return true
}
