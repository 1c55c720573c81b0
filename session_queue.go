package evenstep

import (
	"context"
	"sync/atomic"

	"github.com/evenstep/evenstep/wire"
)

// A queuedCall waits for a live session's runner.
type queuedCall struct {
	run     func() ([]byte, *wire.Error)
	next    *queuedCall
	taken   atomic.Bool // by the runner, or by a caller that gives up
	done    chan struct{}
	reply   []byte
	refusal *wire.Error
}

// enqueue has the runner call run between messages. The caller holds user.mu.
func (s *Session) enqueue(run func() ([]byte, *wire.Error)) *queuedCall {
	queued := &queuedCall{run: run, done: make(chan struct{})}
	s.due.calls.push(queued)
	s.startRunner()
	return queued
}

// wait asks for another try if s was saved before the call could run.
func (queued *queuedCall) wait(ctx context.Context, s *Session) (reply []byte, refusal *wire.Error, again bool) {
	select {
	case <-queued.done:
	case <-s.saved:
	case <-ctx.Done():
	}
	if !queued.taken.Swap(true) {
		return nil, wire.ErrTimeout, ctx.Err() == nil
	}
	select {
	case <-queued.done:
		return queued.reply, queued.refusal, false
	default:
		return nil, wire.ErrOutcomeUnknown, false
	}
}

// A callQueue is one word, since every session has one and few use it.
type callQueue struct{ first *queuedCall }

// push also forgets the calls that gave up, so a stuck handler collects none.
func (q *callQueue) push(call *queuedCall) {
	end := &q.first
	for *end != nil {
		if (*end).taken.Load() {
			*end = (*end).next
		} else {
			end = &(*end).next
		}
	}
	*end = call
}

// run is the runner's part.
func (q callQueue) run(s *Session) {
	for queued := q.first; queued != nil && !s.over.Load(); queued = queued.next {
		if queued.taken.Swap(true) {
			continue
		}
		queued.reply, queued.refusal = queued.run()
		close(queued.done)
	}
}
