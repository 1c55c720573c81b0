package capi

// #include "bridge.h"
import "C"

import (
	"cmp"
	"context"
	"sync"
	"time"
	"unsafe"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

type session struct {
	named
	client *client.Client
	ctx    context.Context // ends with the handle
	cancel context.CancelFunc
	queue  *queue
	answer chan struct{} // a token was set; nil unless the game is asked for them

	polling sync.Mutex
	event   arena      // the newest event's
	ended   C.uint64_t // the seat whose end was that event

	mu            sync.Mutex
	started       bool
	token         string
	owned         map[C.uint64_t]owned // nil once closed
	tasks         int
	seats         map[*client.Seat]*seat
	subscriptions map[wire.ID]func()
	listening     map[string]bool // by kind of battle
	world         *watched
}

// An owned has a handle that ends with its session, if not before.
type owned interface{ release() }

// adopt gives an object its handle, unless the session has closed.
func (s *session) adopt(n *named, object owned) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owned == nil {
		return stale(s.handle)
	}
	n.register(object)
	s.owned[n.handle] = object
	return nil
}

func (s *session) disown(handle C.uint64_t) error {
	s.mu.Lock()
	object := s.owned[handle]
	delete(s.owned, handle)
	s.mu.Unlock()
	if object == nil {
		return stale(handle)
	}
	defer object.release()
	return forget(handle)
}

func (a *arguments) session(handle C.evenstep_session) *session {
	return find[*session](a, "a session", handle)
}

// withSession is guard for a function whose only argument to check is a session.
func withSession(handle C.evenstep_session, fn func(*session) error) C.evenstep_status {
	return guard(func() error {
		var a arguments
		if s := a.session(handle); a.err == nil {
			return fn(s)
		}
		return a.err
	})
}

//export evenstep_session_new
func evenstep_session_new(given C.in_config, out *C.evenstep_session) C.evenstep_status {
	return guard(func() error {
		a := arguments{roomForHandle()}
		result(&a, "session", out)
		c := read(&a, "config", (*C.evenstep_config)(given))
		config := a.config(&c)
		if a.err != nil {
			return a.err
		}
		s := &session{
			token: config.Token, queue: newQueue(cmp.Or(int(c.queue_bytes), defaultQueue)), owned: map[C.uint64_t]owned{},
			seats: map[*client.Seat]*seat{}, subscriptions: map[wire.ID]func(){}, listening: map[string]bool{},
		}
		if c.flags&C.EVENSTEP_ASK_TOKEN != 0 {
			s.answer = make(chan struct{}, 1)
		}
		s.client = client.New(s.hooked(config))
		if err := tap.Check(s.client); err != nil {
			s.client.Close()
			return fail(errArgument, "%v", err)
		}
		s.ctx, s.cancel = context.WithCancel(context.Background())
		s.register(s)
		*out = s.handle
		return nil
	})
}

func (s *session) hooked(c client.Config) client.Config {
	c.RefreshToken, c.OnJoined, c.OnLeft = s.nextToken, s.joined, s.left
	c.OnState = func(state client.State, reason error) {
		s.queue.push(event{kind: C.EVENSTEP_EVENT_STATE, value: uint64(state), err: reason})
	}
	c.OnRetry = func(reason error, pause time.Duration) {
		s.queue.push(event{kind: C.EVENSTEP_EVENT_RETRY, value: uint64(pause.Milliseconds()), err: reason})
	}
	c.OnCredential = func(token string) { s.queue.push(event{kind: C.EVENSTEP_EVENT_CREDENTIAL, body: []byte(token)}) }
	c.OnResync = func() { s.queue.push(event{kind: C.EVENSTEP_EVENT_RESYNC}) }
	c.OnRefused = func(id wire.ID, err *wire.Error) {
		s.queue.push(event{kind: C.EVENSTEP_EVENT_REFUSED, id: id, err: err})
	}
	return c
}

func (s *session) nextToken(ctx context.Context) (string, error) {
	if s.answer != nil {
		select {
		case <-s.answer: // to an earlier question
		default:
		}
		s.queue.push(event{kind: C.EVENSTEP_EVENT_TOKEN_NEEDED})
		select {
		case <-s.answer:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.token, nil
}

//export evenstep_session_set_token
func evenstep_session_set_token(handle C.evenstep_session, given C.in_text) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		need(&a, "token", (*C.char)(given))
		token := a.text("token", given)
		if a.err != nil {
			return a.err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.token = token
		select {
		case s.answer <- struct{}{}:
		default:
		}
		return nil
	})
}

// beforeConnect runs fn with mu held.
func (s *session) beforeConnect(fn func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started {
		return fail(errState, "the session has been told to connect already")
	}
	return fn()
}

func (s *session) within(timeoutMs C.uint32_t) (context.Context, context.CancelFunc) {
	if timeoutMs == 0 {
		return context.WithCancel(s.ctx)
	}
	return context.WithTimeout(s.ctx, time.Duration(timeoutMs)*time.Millisecond)
}

//export evenstep_session_connect
func evenstep_session_connect(handle C.evenstep_session, timeoutMs C.uint32_t) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		return s.beforeConnect(func() error {
			s.started = true
			go func() {
				ctx, cancel := s.within(timeoutMs)
				defer cancel()
				_ = s.client.Connect(ctx) // OnState tells
			}()
			return nil
		})
	})
}

//export evenstep_session_close
func evenstep_session_close(handle C.evenstep_session) C.evenstep_status {
	return closeSession(handle, true)
}

//export evenstep_session_abandon
func evenstep_session_abandon(handle C.evenstep_session) C.evenstep_status {
	return closeSession(handle, false)
}

func closeSession(handle C.evenstep_session, logOut bool) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		if err := forget(handle); err != nil {
			return err
		}
		if !logOut {
			tap.Abandon(s.client)
		}
		s.queue.close()
		s.cancel()
		s.client.Close()
		s.polling.Lock()
		defer s.polling.Unlock()
		s.event.release()
		s.mu.Lock()
		all := s.owned
		s.owned = nil
		s.mu.Unlock()
		for handle, object := range all {
			_ = forget(handle) // only its owner ends it
			object.release()
		}
		return nil
	})
}

//export evenstep_session_wake
func evenstep_session_wake(handle C.evenstep_session) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		s.client.Wake()
		return nil
	})
}

func flag(set bool, bit C.uint32_t) C.uint32_t {
	if set {
		return bit
	}
	return 0
}

//export evenstep_session_get_info
func evenstep_session_get_info(handle C.evenstep_session, out *C.evenstep_session_info) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		to := sized(&a, "info", out)
		if a.err != nil {
			return a.err
		}
		c := s.client
		quality, stats := c.Quality(), c.Stats()
		queued, stalls := s.queue.figures()
		write(to, C.evenstep_session_info{
			state: C.uint32_t(c.State()), flags: flag(quality.Lane, C.EVENSTEP_LINK_LANE) | flag(quality.Weak, C.EVENSTEP_LINK_WEAK),
			server_version: C.uint32_t(c.ServerVersion()), server_time_us: C.int64_t(c.ServerTime().UnixMicro()),
			rtt_us: C.int64_t(quality.RTT.Microseconds()), loss: C.double(quality.Loss),
			sent: C.uint64_t(stats.Sent), received: C.uint64_t(stats.Received), dropped: C.uint64_t(stats.Dropped),
			queued_bytes: C.uint64_t(queued), stalls: C.uint64_t(stalls),
		})
		return nil
	})
}

//export evenstep_session_user_id
func evenstep_session_user_id(handle C.evenstep_session, p unsafe.Pointer, capacity C.size_t, size *C.size_t) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		if to := a.buffer(p, capacity, size); a.err == nil {
			return fill(to, s.client.UserID())
		}
		return a.err
	})
}
