package evenstep

import (
	"log/slog"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/bulk"
	"github.com/evenstep/evenstep/internal/courier"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

// An express carries a session's realtime and soft messages past its control
// messages, with a runner and rate limits of its own. A session that uses
// neither class and has no lane has none.
type express struct {
	session *Session

	// Guarded by user.mu.
	courier   courier.Courier
	inbox     latest.Queue
	datagrams ratelimit.Bucket
	laneIDs   [2]uint32 // in the server's table
	running   bool
	head      []byte // of a record for a trunk

	dispatch dispatchState // the runner's
}

// The caller of the methods from here to Run holds user.mu.

func (s *Session) expressState() *express {
	if s.express == nil {
		s.express = &express{session: s, courier: courier.Courier{Lock: &s.user.mu, Pool: &s.srv.pool, Flush: s.flush}}
	}
	return s.express
}

// callCourier follows whatever may give the link something to flush.
func (s *Session) callCourier() {
	if s.link.NeedsFlush() {
		s.expressState().courier.Call()
	}
}

func (s *Session) flush() time.Duration {
	if s.ended != nil {
		return lane.Never
	}
	now := s.srv.now()
	return courier.Until(s.flushLink(now), now)
}

// flushHere does the courier's work without a switch of goroutines.
func (s *Session) flushHere(now time.Duration) {
	s.expressState().courier.Flushed(s.flushLink(now), now)
}

func (s *Session) flushLink(now time.Duration) (next time.Duration) {
	next = s.link.Flush(now)
	if s.link.HasLatestOutput() {
		s.wakeWriter()
	}
	return next
}

// A sink is the session as its link sees it.
type sink Session

// Admit implements link.Gate.
func (k *sink) Admit(m frame.Message) drop.Reason {
	s := (*Session)(k)
	e := s.expressState()
	if s.quiet != nil || e.inbox.Size() > s.srv.limits.MaxQueued {
		return drop.Backlog
	}
	rt, now := s.srv.routes[m.ID], s.inbox.now
	sent := s.stall.earliestSent(now)
	if wait, abuse := s.user.expressPace.offer(s.srv, &s.srv.expressRate, rt, sent, now); wait > 0 {
		if m.Class == wire.Soft { // an honest client must send it again and again
			s.user.expressPace.forgive(&s.srv.expressRate, rt)
			abuse = false
		}
		s.noteLimit(rt, abuse)
		s.abusive = s.abusive || abuse
		return drop.RateLimited
	}
	s.user.expressPace.take(&s.srv.expressRate, rt, sent)
	if m.Seat != 0 && s.user.seat(m.Seat) == nil && s.user.farSeat(m.Seat) == nil {
		return drop.NoSeat
	}
	return ""
}

// Deliver implements link.Sink.
func (k *sink) Deliver(m frame.Message) {
	s := (*Session)(k)
	if bulk.IsMessage(m.ID) {
		s.receiveTransferMessage(m)
		return
	}
	if m.Numbered() {
		s.inbox.put(&m)
		return
	}
	if m.ID.Reserved() && s.receivePacket(&m) {
		return
	}
	if s.express.inbox.Put(&m, 0) {
		s.srv.dropped(drop.Replaced)
	}
	s.startExpress()
}

func (s *Session) startExpress() {
	if e := s.express; e != nil && !e.running && s.welcomed && e.inbox.Front() != nil {
		e.running = true
		s.srv.pool.Go(e)
	}
}

// Run runs the waiting messages one at a time. Each is taken only when its
// turn has come, so that it is the newest of its slot.
func (e *express) Run() {
	s := e.session
	record := bufpool.Get()
	defer record.Release()
	for e.take(record) {
		var m frame.Message
		frame.ParseRecord(&m, record.B)
		rt := s.srv.routes[m.ID]
		rt.count(1)
		if err := s.handle(&e.dispatch, rt, &m, nil); err != nil && err.Code != wire.ErrNoSeat.Code {
			s.refuse(&m, err)
		}
	}
}

func (e *express) take(record *bufpool.Buffer) bool {
	s := e.session
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	next := e.inbox.Front()
	if e.running = next != nil && s.ended == nil; e.running {
		record.B = append(record.B[:0], next.Record...)
		e.inbox.Pop()
	} else if s.ended != nil {
		s.startRunner() // which has waited for this one before saving
	}
	return e.running
}

// stopExpress releases what an ended session held. The caller holds user.mu.
func (s *Session) stopExpress() {
	if e := s.express; e != nil {
		e.courier.Stop()
		e.inbox = latest.Queue{}
		s.srv.lanes.remove(e.laneIDs[:]...)
	}
}

func (srv *Server) dropped(reason drop.Reason) {
	srv.metrics.Dropped.WithLabelValues(string(reason)).Inc()
}

// queueFromRoom queues records that need more than copying. The room has gone
// on, so a refusal can only be logged. The caller holds user.mu.
func (s *Session) queueFromRoom(records []byte) {
	var m frame.Message
	for len(records) > 0 {
		records = records[frame.ParseRecord(&m, records):]
		// An overflow of the numbered classes becomes a resync.
		if err := s.queueLocked(&m); err != nil && (!m.Numbered() || !s.lost) {
			s.srv.dropped(drop.Unsendable)
			s.srv.log.SampleAside(slog.LevelError, "a room's message cannot be sent", "id", m.ID, "user", s.user.id, "error", err)
		}
	}
}
