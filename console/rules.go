package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/wire"
)

// recheck is how soon a node finds a change that it was not told of.
const recheck = 5 * time.Second

var errStarting = errors.New("the server is not serving yet")

// rules hold the policy in force, so that a login reads nothing but memory.
type rules struct {
	local file
	first *policy       // what that held at the start
	tried chan struct{} // closed after the first attempt to read, once keeper is set

	keeper keeper
	mu     sync.Mutex // held from reading or changing the policy until it is in force
	// last is the stored form of the policy in force, or at first the file's. It stands
	// in for one that has vanished, since losing a store must not lift every ban.
	last    []byte
	current atomic.Pointer[policy] // nil until it has been read
}

func (r *rules) open(path string) (err error) {
	r.local, r.tried = file{path}, make(chan struct{})
	if r.last, err = r.local.read(context.Background()); err == nil {
		r.first, err = parsePolicy(r.last)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (r *rules) beginAlone() {
	r.keeper = r.local
	r.current.Store(r.first)
	close(r.tried)
}

func (r *rules) begun() bool {
	select {
	case <-r.tried:
		return true
	default:
		return false
	}
}

// followRules reads the fleet's policy, and again whenever it has changed.
func (c *Console) followRules(ctx context.Context, s stash) {
	c.rules.keeper = s
	for {
		wait := recheck
		if p := c.rules.current.Load(); p == nil || !s.has(ctx, p.Revision) {
			if err := c.reload(ctx); err != nil && ctx.Err() == nil {
				c.log.Sample(slog.LevelError, "the bans cannot be read", "error", err)
				wait = min(wait, time.Second)
			}
		}
		if !c.rules.begun() {
			close(c.rules.tried)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (c *Console) reload(ctx context.Context) error {
	c.rules.mu.Lock()
	defer c.rules.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout) // an operator may be waiting for the lock
	defer cancel()
	data, err := c.rules.keeper.read(ctx)
	switch {
	case err != nil:
		return err
	case data == nil && c.rules.last != nil:
		c.log.Sample(slog.LevelWarn, "NATS has no bans, so this node stores those that it has")
		return c.rewrite(ctx, func(*policy, time.Time) error { return nil })
	case bytes.Equal(data, c.rules.last) && c.rules.current.Load() != nil:
		return nil
	}
	p, err := parsePolicy(data)
	if err == nil {
		c.enforce(p, data)
	}
	return err
}

var askReload = question[nothing, nothing]{"reload", func(c *Console, ctx context.Context, _ nothing) (nothing, error) {
	select {
	case <-c.rules.tried:
		return nothing{}, c.reload(ctx)
	case <-ctx.Done():
		return nothing{}, ctx.Err()
	}
}}

func (c *Console) enforce(p *policy, stored []byte) {
	c.rules.last = stored
	c.rules.current.Store(p)
	for _, s := range c.srv.Sessions() {
		c.screenAgain(s, false)
	}
}

// change stores an edit of the policy, and puts it in force on each node that answers.
func (c *Console) change(ctx context.Context, edit func(p *policy, now time.Time) error) (outcome, error) {
	if err := c.store(ctx, edit); errors.Is(err, wire.ErrUnavailable) {
		return outcome{}, errors.New("NATS cannot be reached, so the change may not have been stored; try again")
	} else if err != nil {
		return outcome{}, err
	}
	_, missing := askReload.gather(ctx, c, c.others(), nothing{})
	return outcome{Missing: missing}, nil
}

func (c *Console) store(ctx context.Context, edit func(*policy, time.Time) error) error {
	if !c.rules.begun() {
		return errStarting
	}
	c.rules.mu.Lock()
	defer c.rules.mu.Unlock()
	return c.rewrite(ctx, edit)
}

// rewrite needs rules.mu.
func (c *Console) rewrite(ctx context.Context, edit func(*policy, time.Time) error) error {
	var p *policy
	var next []byte
	err := c.rules.keeper.update(ctx, func(data []byte) (_ []byte, _ uint64, err error) {
		if data == nil {
			data = c.rules.last
		}
		if p, err = parsePolicy(data); err != nil {
			return nil, 0, err
		}
		now := c.srv.Now().UTC()
		maps.DeleteFunc(p.Bans, func(_ string, b ban) bool { return b.over(now) })
		if err = edit(p, now); err != nil {
			return nil, 0, err
		}
		p.Revision++
		next, err = json.Marshal(p)
		return next, p.Revision, err
	})
	if err == nil {
		c.enforce(p, next)
	}
	return err
}

// policy fails on a node that has never read it: such a node lets nobody in.
func (c *Console) policy(ctx context.Context) (*policy, error) {
	select {
	case <-c.rules.tried:
	case <-ctx.Done():
	}
	if p := c.rules.current.Load(); p != nil {
		return p, nil
	}
	return nil, wire.ErrUnavailable.With("cause", "the bans cannot be read")
}

func (c *Console) screen(ctx context.Context, user string) error {
	p, err := c.policy(ctx)
	if err != nil {
		return err
	}
	if refusal := p.refusal(user, false, c.srv.Now()); refusal != nil {
		return refusal
	}
	return nil
}

// screenAgain also catches the login that was under way when its user was banned.
func (c *Console) screenAgain(session any, _ bool) {
	if s, p := session.(*evenstep.Session), c.rules.current.Load(); p != nil {
		if refusal := p.refusal(s.UserID(), true, c.srv.Now()); refusal != nil {
			s.Kick(refusal)
		}
	}
}
