package chat

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

// A member is a session of this node, from its first use of a chat until it ends.
type member struct {
	hub     *hub
	session *evenstep.Session
	ignored atomic.Pointer[[]string] // sorted

	mu       sync.Mutex
	channels map[string]*channel // nil once the session has ended
	bucket   ratelimit.Bucket
}

func (h *hub) member(s *evenstep.Session) *member {
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.members[s]
	if m == nil {
		m = &member{hub: h, session: s, channels: make(map[string]*channel)}
		h.members[s] = m
		context.AfterFunc(s.Context(), m.end)
	}
	return m
}

func (m *member) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.channels {
		m.quit(c, false)
	}
	m.channels = nil
	m.hub.mu.Lock()
	defer m.hub.mu.Unlock()
	delete(m.hub.members, m.session)
}

func (m *member) hear(l *line) {
	if ignored := m.ignored.Load(); ignored != nil {
		if _, found := slices.BinarySearch(*ignored, l.from); found {
			return
		}
	}
	m.hub.node.send(m.hub.name, m.session, l)
}

// mayJoin reports whether there is a join to make. Its caller holds mu, as quit's does.
func (m *member) mayJoin(name string) (bool, error) {
	switch h := m.hub; {
	case m.channels == nil || m.session.Context().Err() != nil:
		return false, wire.ErrNoSession
	case m.channels[name] != nil:
		return false, nil
	case len(m.channels) >= h.channels:
		return false, h.refuse("channels", wire.ErrTooLarge.With("cause", "channels").With("limit", h.channels))
	}
	return true, nil
}

func (m *member) quit(c *channel, final bool) {
	delete(m.channels, c.name)
	c.remove(m)
	m.hub.node.roster.Remove(m.hub.topic(c.name), m.session.UserID(), final)
	m.hub.release(c)
}

func (h *hub) join(ctx context.Context, s *evenstep.Session, name string) error {
	m := h.member(s)
	m.mu.Lock()
	ok, err := m.mayJoin(name)
	m.mu.Unlock()
	if !ok {
		return err
	}
	c := h.acquire(name)
	if err := c.load(ctx); err != nil {
		h.release(c)
		return h.refuse("unavailable", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if ok, err := m.mayJoin(name); !ok {
		h.release(c)
		return err
	}
	m.channels[name] = c
	c.add(m)
	h.node.roster.Add(h.topic(name), s.UserID())
	return nil
}

func (h *hub) leave(s *evenstep.Session, name string) {
	m := h.member(s)
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.channels[name]; c != nil {
		m.quit(c, true)
	}
}

func (h *hub) ignore(s *evenstep.Session, users []string) error {
	if s.Context().Err() != nil {
		return wire.ErrNoSession
	}
	h.member(s).ignored.Store(new(slices.Sorted(slices.Values(users))))
	return nil
}

// admit decides whether a player may say a line, by the cheapest checks first.
func (h *hub) admit(ctx context.Context, s *evenstep.Session, name string) error {
	m := h.member(s)
	m.mu.Lock()
	in := m.channels[name] != nil
	allowed := in && m.bucket.Allow(&h.rule, time.Since(h.began))
	m.mu.Unlock()
	switch {
	case !in:
		return h.refuse("not_in_channel", wire.ErrNotInChannel)
	case !allowed:
		return h.refuse("rate", wire.ErrRateLimited)
	}
	return h.checkMutes(ctx, s.UserID(), name)
}
