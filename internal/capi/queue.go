package capi

// #include "bridge.h"
import "C"

import (
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

type event struct {
	kind               C.uint32_t
	id                 wire.ID
	seat, task, battle C.uint64_t
	value              uint64
	body               []byte
	err                error
	room               *client.RoomInfo
}

func (e *event) size() int {
	const overhead = 128
	return len(e.body) + overhead
}

// A queue holds events for the game's poll. A full one holds up the client's
// callbacks, so the client stops acknowledging and the server feels it.
type queue struct {
	arrived chan struct{}
	closed  chan struct{}

	mu           sync.Mutex
	room         sync.Cond
	events       []event
	next         int
	bytes, limit int
	stalls       uint64
}

func newQueue(limit int) *queue {
	q := &queue{arrived: make(chan struct{}, 1), closed: make(chan struct{}), limit: limit}
	q.room.L = &q.mu
	return q
}

func (q *queue) isClosed() bool {
	select {
	case <-q.closed:
		return true
	default:
		return false
	}
}

// push waits for room. An event larger than the limit gets the queue to itself.
func (q *queue) push(e event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	full := func() bool { return q.bytes > 0 && q.bytes+e.size() > q.limit }
	if full() {
		q.stalls++
	}
	for full() {
		q.room.Wait()
	}
	if q.isClosed() {
		return
	}
	if q.next > len(q.events)/2 {
		waiting := copy(q.events, q.events[q.next:])
		clear(q.events[waiting:])
		q.events, q.next = q.events[:waiting], 0
	}
	q.events, q.bytes = append(q.events, e), q.bytes+e.size()
	select {
	case q.arrived <- struct{}{}:
	default:
	}
}

func (q *queue) pop() (e event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next < len(q.events) {
		e, q.events[q.next] = q.events[q.next], event{}
		q.next, q.bytes = q.next+1, q.bytes-e.size()
		q.room.Broadcast()
	}
	return e
}

// await returns the zero event if none comes in time.
func (q *queue) await(timeout time.Duration) event {
	e := q.pop()
	if e.kind != C.EVENSTEP_EVENT_NONE || timeout == 0 {
		return e
	}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for e.kind == C.EVENSTEP_EVENT_NONE {
		select {
		case <-q.arrived:
			e = q.pop()
		case <-timer.C:
			return e
		case <-q.closed:
			return e
		}
	}
	return e
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	close(q.closed)
	q.events, q.next, q.bytes = nil, 0, 0
	q.room.Broadcast()
}

func (q *queue) figures() (bytes int, stalls uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes, q.stalls
}

//export evenstep_poll
func evenstep_poll(handle C.evenstep_session, timeoutMs C.uint32_t, out *C.evenstep_event) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		to := sized(&a, "event", out)
		if a.err != nil {
			return a.err
		}
		if !s.polling.TryLock() {
			return fail(errState, "another thread is polling or closing this session")
		}
		defer s.polling.Unlock()
		if s.ended != 0 {
			_, s.ended = s.disown(s.ended), 0 // fails only after a close, which is reported below
		}
		e := s.queue.await(time.Duration(timeoutMs) * time.Millisecond)
		if s.queue.isClosed() {
			return stale(handle)
		}
		switch e.kind {
		case C.EVENSTEP_EVENT_DONE:
			_ = s.disown(e.task) // a close waits for this poll
		case C.EVENSTEP_EVENT_LEFT:
			s.ended = e.seat
		}
		s.event.reset()
		write(to, e.export(&s.event))
		return nil
	})
}

func (e *event) export(a *arena) C.evenstep_event {
	out := C.evenstep_event{
		kind: e.kind, seat: e.seat, task: e.task, battle: e.battle, value: C.uint64_t(e.value), id: C.uint32_t(e.id),
		body: put(a, e.body), error: faultOf(e.err).export(a),
	}
	if r := e.room; r != nil {
		out.room = &array[C.evenstep_room](a, 1)[0]
		*out.room = C.evenstep_room{
			id: put(a, r.ID), kind: put(a, r.Kind), label: put(a, r.Label),
			members: C.uint32_t(r.Members), capacity: C.uint32_t(r.Capacity), locked: flag(r.Locked, 1),
		}
	}
	return out
}
