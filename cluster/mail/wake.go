package mail

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evenstep/evenstep"
)

// A wake-up is a user's id, which every node hears and looks up. That takes no
// subscription for each player and no read of the directory. Nothing depends on
// its arrival, since a carrier also reads by the clock.

func (o *Office) wakeSubject() string { return o.parts.Broker.Subject("mail", "wake", "1") }

func (o *Office) announce(userID string) {
	_ = o.parts.Broker.Conn().Publish(o.wakeSubject(), []byte(userID)) // a loss only delays the letter
}

// listen takes wake-ups until the shutdown.
func (o *Office) listen(context.Context) {
	o.mu.Lock()
	o.serving = true
	o.mu.Unlock()
	conn, draining, log := o.parts.Broker.Conn(), o.parts.Inside.Draining(), o.parts.Inside.Log()
	reconnects := conn.Stats().Reconnects
	sub, err := conn.Subscribe(o.wakeSubject(), func(m *nats.Msg) {
		o.mu.RLock()
		c := o.carriers[string(m.Data)]
		o.mu.RUnlock()
		if c != nil {
			c.wakeIn(0)
		}
	})
	if err != nil {
		log.Error("mail cannot listen for new letters, so they will be late", "error", err)
		return
	}
	defer func() { _ = sub.Unsubscribe() }() // the connection is about to close anyway
	o.wakeAll()                              // whoever logged in before the subscription
	if err := o.store.Open(draining); err != nil && draining.Err() == nil {
		log.Sample(slog.LevelWarn, "mail cannot open its store yet", "error", err)
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-draining.Done():
			return
		}
		if n := conn.Stats().Reconnects; n != reconnects {
			reconnects = n
			o.wakeAll()
		}
	}
}

// wakeAll makes up for wake-ups that the node missed, at about 500 reads a second.
func (o *Office) wakeAll() {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, c := range o.carriers {
		c.wakeIn(rand.N(time.Duration(len(o.carriers)) * 2 * time.Millisecond))
	}
}

// welcome runs at each login and resync, among the session's handlers, and so
// leaves the reading to the carrier.
func (o *Office) welcome(s *evenstep.Session) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.carriers[s.UserID()]
	if c == nil || c.session != s {
		c = &carrier{office: o, session: s}
		o.carriers[s.UserID()] = c
		context.AfterFunc(s.Context(), func() { o.forget(c) })
	}
	c.afresh.Store(true)
	c.wakeIn(0)
}

func (o *Office) forget(c *carrier) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if user := c.session.UserID(); o.carriers[user] == c {
		delete(o.carriers, user)
	}
	c.stop()
}
