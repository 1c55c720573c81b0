package capi

// #include "bridge.h"
import "C"

import (
	"context"
	"sync"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

const maxTasks = 1024

// A task is a blocking method of the client, whose end is an event.
type task struct {
	named
	session *session
	ctx     context.Context
	cancel  context.CancelFunc

	upload   *outgoing   // of an upload
	accepted chan []byte // of a download: its prefix
	accept   sync.Once

	// What the task's goroutine leaves for its last event.
	response event
	seat     *client.Seat
}

func (s *session) add(t *task, timeoutMs C.uint32_t) error {
	s.mu.Lock()
	full := s.tasks == maxTasks
	if !full {
		s.tasks++
	}
	s.mu.Unlock()
	if full {
		return fail(errLimit, "the session has %d tasks whose end has not been polled", maxTasks)
	}
	t.session = s
	t.ctx, t.cancel = s.within(timeoutMs)
	return s.adopt(&t.named, t)
}

func (t *task) release() {
	t.cancel()
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	t.session.tasks--
}

// finish goes by way of the client's callbacks, so that what the server sent
// before a response is polled before it.
func (t *task) finish(err error) {
	s, done := t.session, t.response
	tap.Later(s.client, func() {
		done.kind, done.task, done.err, done.seat = C.EVENSTEP_EVENT_DONE, t.handle, err, s.handleOf(t.seat)
		if t.seat != nil && done.seat == 0 {
			done.err = wire.ErrNoSeat
		}
		s.queue.push(done)
	})
}

// request starts a task that makes a call, and returns once that is queued or
// has failed. So calls keep their order among other messages.
func (s *session) request(timeoutMs C.uint32_t, out *C.evenstep_task, run func(context.Context, *task) error) error {
	t := new(task)
	if err := s.add(t, timeoutMs); err != nil {
		return err
	}
	queued := make(chan struct{})
	tell := sync.OnceFunc(func() { close(queued) })
	*out = t.handle
	go func() {
		defer tell()
		t.finish(caught(func() error { return run(tap.OnQueued(t.ctx, tell), t) }))
	}()
	<-queued
	return nil
}

func withTask(handle C.evenstep_task, fn func(*task, *arguments) error) C.evenstep_status {
	return guard(func() error {
		var a arguments
		if t := find[*task](&a, "a task", handle); a.err == nil {
			return fn(t, &a)
		}
		return a.err
	})
}

//export evenstep_task_cancel
func evenstep_task_cancel(handle C.evenstep_task) C.evenstep_status {
	return withTask(handle, func(t *task, _ *arguments) error {
		t.cancel()
		return nil
	})
}
