package verification

import (
	"cmp"
	"errors"
	"time"

	"github.com/evenstep/evenstep/internal/broker"
)

// Config describes a queue. Give all its nodes and workers the same.
type Config struct {
	// Name tells apart the queues of several stores: up to 64 letters, digits, "-"
	// and "_". The default is "replays".
	Name string
	// Silence is how long a worker may be unheard before its replays go to
	// another: 30 s by default, and at least 1 s.
	Silence time.Duration
	// Tries bounds how often a replay may outlive a worker or its Timeout, before
	// its verdict is replay.Failed. The default is 5.
	Tries int
	// Passes bounds how often a replay is put back by a worker that lacks its
	// simulation or cannot use the store. The pauses double from 0.1 s to a minute,
	// so the default of 500 leaves eight hours to deploy a worker that can.
	Passes int
	// SweepEvery is how often one of the workers lists the store, for replays that
	// were never queued: every minute by default, and at most ten times a second.
	SweepEvery time.Duration
}

func (c Config) complete() (Config, error) {
	c.Name, c.Silence, c.SweepEvery = cmp.Or(c.Name, "replays"), cmp.Or(c.Silence, 30*time.Second), cmp.Or(c.SweepEvery, time.Minute)
	c.Tries, c.Passes = cmp.Or(c.Tries, 5), cmp.Or(c.Passes, 500)
	switch {
	case len(c.Name) > 64 || broker.Token(c.Name) != c.Name:
		return c, errors.New(`verification: Config.Name must be up to 64 letters, digits, "-" and "_"`)
	case c.Silence < time.Second || c.SweepEvery < 100*time.Millisecond:
		return c, errors.New("verification: Config.Silence must be at least 1 s, and SweepEvery 0.1 s")
	case c.Tries < 0 || c.Passes < 0:
		return c, errors.New("verification: Config.Tries and Passes cannot be negative")
	}
	return c, nil
}
