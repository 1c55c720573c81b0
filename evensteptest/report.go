package evensteptest

import (
	"errors"
	"maps"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

// maxCauses bounds a report whose errors each have a different text.
const maxCauses = 64

// A Report is what a run of [Bots] counted.
type Report struct {
	Elapsed time.Duration
	// Connected is how many bots logged in, whatever became of them later.
	Connected int
	// Errors counts failed logins, lost connections (also those that resumed),
	// resyncs, refused notifies, failed measured calls, sessions that the server
	// ended, and errors from Play.
	Errors int
	// Causes splits Errors by a short text, such as "connect: evenstep.server_full".
	Causes map[string]int
	// Sent and Received are the sums of the bots' [client.Stats].
	Sent, Received uint64
	// RTT describes the calls that succeeded in [Bot.Measure].
	RTT RoundTrips
}

// RoundTrips are percentiles to three significant digits, or 0 without samples.
type RoundTrips struct {
	Samples            int
	P50, P90, P99, Max time.Duration
}

// A tally collects the figures of all bots.
type tally struct {
	start time.Time

	mu      sync.Mutex
	clients []*client.Client // those that logged in; only appended to
	errors  int
	causes  map[string]int
	micros  *hdrhistogram.Histogram
}

func newTally() *tally {
	return &tally{start: time.Now(), causes: make(map[string]int), micros: hdrhistogram.New(1, time.Hour.Microseconds(), 3)}
}

func (t *tally) connected(c *client.Client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clients = append(t.clients, c)
}

func (t *tally) roundTrip(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.micros.RecordValue(min(d, time.Hour).Microseconds()) // fails only out of range
}

func (t *tally) fail(cause string, err error) {
	if err != nil {
		cause += ": " + describe(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.causes[cause] == 0 && len(t.causes) >= maxCauses {
		cause = "other"
	}
	t.errors++
	t.causes[cause]++
}

// describe leaves out what differs from bot to bot, such as ports and
// arguments, so that one fault is one cause.
func describe(err error) string {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Key
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err
	}
	return strings.ReplaceAll(strings.TrimPrefix(err.Error(), "connect: "), "\n", ": ")
}

func (t *tally) report() Report {
	t.mu.Lock()
	at := func(percentile float64) time.Duration {
		return time.Duration(t.micros.ValueAtPercentile(percentile)) * time.Microsecond
	}
	clients := t.clients
	r := Report{
		Elapsed: time.Since(t.start), Connected: len(clients), Errors: t.errors, Causes: maps.Clone(t.causes),
		RTT: RoundTrips{Samples: int(t.micros.TotalCount()), P50: at(50), P90: at(90), P99: at(99), Max: at(100)},
	}
	t.mu.Unlock()
	for _, c := range clients {
		stats := c.Stats()
		r.Sent += stats.Sent
		r.Received += stats.Received
	}
	return r
}
