package roster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

// A source is a gateway whose journal this node reads. viewing guards it.
type source struct {
	node fleet.NodeID
	stop context.CancelFunc
	wake chan struct{}

	from    uint64
	wanted  []string // topics that it has yet to list
	failing bool
	waiting []func() // until it has listed them, or fails
}

// Run follows the gateways and calls the watchers, until ctx ends.
func (r *Roster) Run(ctx context.Context) {
	var readers sync.WaitGroup
	defer readers.Wait()
	ticker := time.NewTicker(r.config.Every)
	defer ticker.Stop()
	for ctx.Err() == nil {
		gateways := r.config.Gateways()
		r.viewing.Lock()
		r.meet(ctx, gateways, &readers)
		due := r.due
		r.due = nil
		r.viewing.Unlock()
		for _, call := range due {
			call()
		}
		select {
		case <-ticker.C:
		case <-r.wake:
		case <-ctx.Done():
		}
	}
}

// meet starts reading the gateways that are new, and forgets the users of those
// that have gone.
func (r *Roster) meet(ctx context.Context, gateways []fleet.NodeID, readers *sync.WaitGroup) {
	for _, node := range gateways {
		if r.sources[node] == nil {
			ctx, stop := context.WithCancel(ctx)
			s := &source{node: node, stop: stop, wake: make(chan struct{}, 1), wanted: slices.Collect(maps.Keys(r.views))}
			r.sources[node] = s
			readers.Go(func() { r.follow(ctx, s) })
		}
	}
	if len(r.sources) == len(gateways) {
		return
	}
	for node, s := range r.sources {
		if !slices.Contains(gateways, node) {
			s.stop()
			s.release()
			delete(r.sources, node)
			for topic := range r.views {
				r.replace(node, topic, nil)
			}
		}
	}
}

func (s *source) release() {
	for _, done := range s.waiting {
		done()
	}
	s.waiting = nil
}

func (r *Roster) follow(ctx context.Context, s *source) {
	ticker := time.NewTicker(r.config.Every)
	defer ticker.Stop()
	for ctx.Err() == nil {
		wake := s.wake
		if !r.read(ctx, s) {
			wake = nil
		}
		select {
		case <-ticker.C:
		case <-wake:
		case <-ctx.Done():
		}
	}
}

// read makes one call, and reports whether it worked. While a gateway lives but
// does not answer, its users stay as they were.
func (r *Roster) read(ctx context.Context, s *source) bool {
	r.viewing.Lock()
	if len(r.views) == 0 {
		s.from, s.wanted = 0, nil
		s.release()
		r.viewing.Unlock()
		return true
	}
	q := question{From: s.from, Topics: s.wanted[:min(len(s.wanted), maxAsked)], Limit: -1}
	waited, all := len(s.waiting), len(s.wanted)
	r.viewing.Unlock()

	a, err := r.ask(ctx, s.node, q)

	r.viewing.Lock()
	defer r.viewing.Unlock()
	if s.failing = err != nil || ctx.Err() != nil; s.failing {
		if len(s.wanted) > 2*len(r.views) {
			s.wanted = slices.Collect(maps.Keys(r.views)) // it must not grow for ever
		}
		s.release()
		return false
	}
	for _, c := range a.Changes {
		r.apply(s.node, c)
	}
	for i, l := range a.Topics {
		r.replace(s.node, q.Topics[i], l.Users)
	}
	if s.from, s.wanted = a.Next, s.wanted[len(a.Topics):]; a.Lost {
		s.wanted = slices.Collect(maps.Keys(r.views))
	} else if len(a.Topics) == all {
		for _, done := range s.waiting[:waited] {
			done()
		}
		s.waiting = s.waiting[waited:]
	}
	if len(s.wanted)+len(s.waiting) > 0 {
		signal(s.wake)
	}
	return true
}

// Settle calls done, if it is not nil, once the watchers of these topics have
// heard of everyone on the gateways that answer. From then on List agrees with
// what they hear.
func (r *Roster) Settle(topics []string, done func()) {
	r.viewing.Lock()
	defer r.viewing.Unlock()
	var views []*view
	for _, topic := range topics {
		if v := r.views[topic]; v != nil && !v.settled {
			views = append(views, v)
		}
	}
	left := 1
	answered := func() {
		if left--; left > 0 {
			return
		}
		for _, v := range views {
			v.settled = true
		}
		if done != nil {
			r.later(done)
		}
	}
	// By the time of this call, Run has met the gateways.
	r.later(func() {
		r.viewing.Lock()
		defer r.viewing.Unlock()
		for _, s := range r.sources {
			if len(views) > 0 && !s.failing {
				left++
				s.waiting = append(s.waiting, answered)
				signal(s.wake)
			}
		}
		answered()
	})
}
