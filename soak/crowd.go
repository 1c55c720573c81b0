package main

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/soak/internal/pb"
	"github.com/evenstep/evenstep/transport/kcp"
	"github.com/evenstep/evenstep/transport/quic"
	"github.com/evenstep/evenstep/wire"
)

// A crowd is a fixed number of places, each held by one bot after another. A
// place's number decides its transport, its link and whether it fights.
type crowd struct {
	stage   *stage
	running sync.WaitGroup

	mu     sync.Mutex
	places []*life
	tally  tally
}

// A tally counts what became of a crowd's bots.
type tally struct {
	lives, dropped, cuts      int
	up, down, lost, misplaced uint64
	causes                    map[string]int
}

// A life is one bot's stay. The crowd's mu guards bot and conn.
type life struct {
	place int
	leave context.CancelFunc
	stay  context.Context
	count count
	bot   *evensteptest.Bot // nil until it has logged in
	conn  net.Conn          // the newest control connection
}

func newCrowd(s *stage, size int) *crowd {
	return &crowd{stage: s, places: make([]*life, size), tally: tally{causes: make(map[string]int)}}
}

// url gives a tenth of the places QUIC or KCP and a tenth a bad link. Fighters
// are those whose number ends in 0, and the shift spreads them over all of these.
func (s *stage) url(place int) string {
	tens := place / 10
	either := func(a, b string) string { return []string{a, b}[(tens/10+tens)%2] }
	switch (place + tens) % 10 {
	case 1:
		return either("quic://"+s.QUIC, "kcp://"+s.KCP)
	case 2:
		return either("tcp://", "ws://") + s.badLink
	}
	return either("tcp://", "ws://") + s.Game
}

// bring starts count bots evenly over a time. Each takes the place that pick
// names, whose holder logs out.
func (c *crowd) bring(ctx context.Context, count int, over time.Duration, pick func(index int) int) {
	lives := make([]*life, count)
	bots := evensteptest.Bots{
		Count: count, Ramp: over,
		Config: func(index int) client.Config {
			lives[index] = c.seat(pick(index))
			return c.config(lives[index])
		},
		Subscribe: func(bot *evensteptest.Bot) {
			l := lives[bot.Index]
			client.On(bot.Client, func(msg *pb.Numbered, _ *client.Seat) { l.count.receive(msg) })
		},
		Play: func(ctx context.Context, bot *evensteptest.Bot) error { return c.play(ctx, bot, lives[bot.Index]) },
	}
	c.running.Go(func() {
		r, _ := bots.Run(ctx) // its settings are right
		c.mu.Lock()
		defer c.mu.Unlock()
		for cause, n := range r.Causes {
			c.tally.causes[cause] += n
		}
	})
}

func (c *crowd) seat(place int) *life {
	l := &life{place: place}
	l.stay, l.leave = context.WithCancel(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.places[place]; old != nil {
		old.leave()
	}
	c.places[place] = l
	c.tally.lives++
	return l
}

func (c *crowd) config(l *life) client.Config {
	keep := func(conn net.Conn, err error) (net.Conn, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		l.conn = conn
		return conn, err
	}
	kept := func(dial wire.Dialer) wire.Dialer {
		return func(ctx context.Context, u *url.URL, config *tls.Config) (net.Conn, error) {
			return keep(dial(ctx, u, config))
		}
	}
	return client.Config{
		URL: c.stage.url(l.place), TLS: c.stage.tls,
		Dialers: map[string]wire.Dialer{"quic": kept(quic.Dial), "kcp": kept(kcp.Dial)},
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, addr)
			if network == "tcp" {
				return keep(conn, err)
			}
			return conn, err
		},
		OnState: func(state client.State, _ error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			if state == client.Closed && l.bot == nil {
				c.tally.dropped++ // it never got in
			}
		},
	}
}

func (c *crowd) play(ctx context.Context, bot *evensteptest.Bot, l *life) error {
	c.mu.Lock()
	l.bot = bot
	c.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.stay, cancel)()
	go func() {
		for pause.For(ctx, numberEvery) {
			l.count.send(bot)
		}
	}()
	bot.Index = l.place
	err := demo.HurryAndFight(ctx, bot)
	if ctx.Err() != nil {
		err = nil
	}
	up, down, lost, misplaced, gone := l.count.audit(bot.Client)

	c.mu.Lock()
	defer c.mu.Unlock()
	t := &c.tally
	t.up, t.down, t.lost, t.misplaced = t.up+up, t.down+down, t.lost+lost, t.misplaced+misplaced
	if err = errors.Join(err, gone); err != nil {
		t.dropped++
	}
	return err
}

// cut breaks one bot's control connection, with a reset if it is TCP.
func (c *crowd) cut() {
	c.mu.Lock()
	l := c.places[rand.N(len(c.places))]
	if l == nil || l.bot == nil || l.conn == nil {
		c.mu.Unlock()
		return
	}
	conn := l.conn
	l.conn = nil
	c.tally.cuts++
	c.mu.Unlock()
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	go conn.Close() // KCP's waits for an answer
}

// connected returns the share of the places whose bot is connected now.
func (c *crowd) connected() float64 {
	var bots []*evensteptest.Bot
	c.mu.Lock()
	for _, l := range c.places {
		if l != nil && l.bot != nil {
			bots = append(bots, l.bot)
		}
	}
	c.mu.Unlock()
	count := 0
	for _, bot := range bots {
		if bot.State() == client.Connected {
			count++
		}
	}
	return float64(count) / float64(len(c.places))
}

// counted returns the tally, whose causes are whole only after disperse.
func (c *crowd) counted() tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tally
}

// disperse has every bot settle its numbers and log out. No more may be on their way.
func (c *crowd) disperse() {
	c.mu.Lock()
	for _, l := range c.places {
		if l != nil {
			l.leave()
		}
	}
	c.mu.Unlock()
	c.running.Wait()
}
