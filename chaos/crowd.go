package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

// Fighters keep one client, walk, fight and trade. Shoppers only trade, and keep
// changing sessions. Sleepers get mail, and are offline until the end.
const fighters, shoppers, sleepers = 12, 4, 4

// A crowd is the players, and all that they have been told.
type crowd struct {
	addr    string
	players []*player
	matches matches
	moves   atomic.Int64 // seats that ended because their town moved

	resting context.Context // ends when nothing new is to be begun
	relax   context.CancelFunc
	abort   context.CancelFunc
	work    sync.WaitGroup

	mu      sync.Mutex
	trouble []error
}

// gather logs everyone in, and sets them going.
func gather(ctx context.Context, addr string) (*crowd, error) {
	c := &crowd{addr: addr}
	ctx, c.abort = context.WithCancel(ctx)
	c.resting, c.relax = context.WithCancel(ctx)
	var loops []func(context.Context) error
	for i := range fighters + shoppers + sleepers {
		p := &player{addr: addr, name: fmt.Sprint("Player ", i), fights: i < fighters, sleeps: i >= fighters+shoppers}
		var subscribe func(*client.Client)
		if p.fights {
			f := &fighter{player: p, crowd: c, hunts: i%3 == 0}
			subscribe, loops = f.subscribe, append(loops, f.play)
		}
		c.players = append(c.players, p)
		err := p.login(ctx, subscribe)
		if err == nil {
			err = p.openAccount(ctx)
		}
		if err != nil {
			c.disperse()
			return nil, err
		}
		if p.sleeps {
			p.Close()
		} else {
			loops = append(loops, func(ctx context.Context) error { return p.trade(ctx, c) })
		}
	}
	for _, loop := range loops {
		c.work.Go(func() {
			if err := loop(ctx); err != nil && ctx.Err() == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.trouble = append(c.trouble, err)
				say("a player has given up: %v", err)
			}
		})
	}
	return c, nil
}

// awaitBack waits until every fighter's town, and the shop for everyone, has
// answered a request that was sent after a moment.
func (c *crowd) awaitBack(ctx context.Context, since time.Time) error {
	return await(ctx, patience, func() error {
		for _, p := range c.players {
			if p.fights && !p.inTown.after(since) {
				return fmt.Errorf("%s is not back in a town", p.name)
			} else if !p.sleeps && !p.inShop.after(since) {
				return fmt.Errorf("%s is not served in the shop", p.name)
			}
		}
		return nil
	})
}

// vanish seats one more player, whose network then goes for good.
func (c *crowd) vanish(ctx context.Context) error {
	ghost := &player{addr: c.addr}
	if err := ghost.login(ctx, nil); err != nil {
		return err
	}
	defer ghost.crash()
	lodger := demo.Lodger{Client: ghost.Client, Args: &pb.TownJoin{Role: pb.Role_ROLE_TESTER}}
	return await(ctx, patience, func() error {
		if joined, err := lodger.Stay(ctx); !joined {
			return errors.Join(errors.New("a newcomer could not join a town"), err)
		}
		return nil
	})
}

// rest lets everyone finish their match and get an answer to their request.
func (c *crowd) rest(ctx context.Context) error {
	c.relax()
	late := time.AfterFunc(patience, c.abort)
	c.work.Wait()
	c.disperse()
	if !late.Stop() {
		c.trouble = append(c.trouble, errors.New("some player's match or request never ended"))
	}
	return errors.Join(append(c.trouble, ctx.Err())...)
}

// disperse logs everyone out.
func (c *crowd) disperse() {
	c.abort()
	c.work.Wait()
	for _, p := range c.players {
		if p.Client != nil {
			p.Close()
		}
	}
}

// A moment is a time that goroutines share.
type moment struct{ sinceBegan atomic.Int64 }

func (m *moment) set(t time.Time)        { m.sinceBegan.Store(int64(t.Sub(began))) }
func (m *moment) after(t time.Time) bool { return m.sinceBegan.Load() > int64(t.Sub(began)) }
