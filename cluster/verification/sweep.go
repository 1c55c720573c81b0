package verification

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/shelf"
)

const (
	sweepKey    = "swept"
	listTimeout = 10 * time.Minute
)

// sweep queues the replays that have no verdict, if a sweep is due and no other
// worker has claimed it.
func (w *Worker) sweep(ctx context.Context) error {
	if !w.claimSweep(ctx) {
		return nil
	}
	listing, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	names, err := w.judge.Store.List(listing)
	if err != nil {
		return err
	}
	judged := make(map[string]bool)
	for _, name := range names {
		if id, ok := shelf.ID(name, shelf.Verdict); ok {
			judged[id] = true
		}
	}
	for _, name := range names {
		if id, ok := shelf.ID(name, shelf.Replay); ok && !judged[id] {
			if err := w.jobs.add(ctx, id, "swept"); err != nil {
				return fmt.Errorf("queueing what it holds: %w", err)
			}
		}
	}
	return nil
}

func (w *Worker) claimSweep(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	last, err := w.jobs.broker.Latest(ctx, w.notes, sweepKey)
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		_, err = w.notes.Create(ctx, sweepKey, nil)
	case err != nil || time.Since(last.Created()).Abs() < w.jobs.SweepEvery:
		return false
	default:
		_, err = w.notes.Update(ctx, sweepKey, nil, last.Revision())
	}
	return err == nil
}
