package roster

import (
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

// A Watcher hears of changes, in order, on the goroutine of Run. It may still
// hear of some just after Unwatch.
type Watcher interface {
	Changed(topic, user string, in bool)
}

// watching is what a node knows of the topics that it watches.
type watching struct {
	wake chan struct{}

	viewing sync.Mutex
	views   map[string]*view
	sources map[fleet.NodeID]*source
	due     []func() // calls of watchers
}

type view struct {
	watchers []Watcher // replaced on a removal, since due calls share it
	users    map[string]*place
	linger   time.Duration
	settled  bool
}

// A place is where a user is. With no nodes, they linger until leaving fires.
type place struct {
	nodes   []fleet.NodeID
	leaving *time.Timer
}

// Watch tells w of everyone under a topic, and then of each change. A user who
// is back within linger, which a topic's first watcher sets, has never left.
func (r *Roster) Watch(topic string, w Watcher, linger time.Duration) {
	r.viewing.Lock()
	defer r.viewing.Unlock()
	v := r.views[topic]
	if v == nil {
		v = &view{linger: linger}
		r.views[topic] = v
		for _, s := range r.sources {
			s.wanted = append(s.wanted, topic)
			signal(s.wake)
		}
	}
	if !slices.Contains(v.watchers, w) {
		v.watchers = append(v.watchers, w)
	}
	for user := range v.users {
		r.tell([]Watcher{w}, topic, user, true)
	}
}

// Unwatch undoes every Watch of a topic by w.
func (r *Roster) Unwatch(topic string, w Watcher) {
	r.viewing.Lock()
	defer r.viewing.Unlock()
	if v := r.views[topic]; v != nil {
		v.watchers = slices.DeleteFunc(slices.Clone(v.watchers), func(other Watcher) bool { return other == w })
		if len(v.watchers) == 0 {
			delete(r.views, topic)
		}
	}
}

func (r *Roster) known(topic string, limit int) (l Listing, ok bool) {
	r.viewing.Lock()
	defer r.viewing.Unlock()
	v := r.views[topic]
	if v == nil || !v.settled {
		return l, false
	}
	for user := range v.users {
		if len(l.Users) == limit {
			break
		}
		l.Users = append(l.Users, user)
	}
	l.Count = len(v.users)
	return l, true
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// The callers of the rest hold viewing.

func (r *Roster) later(call func()) {
	r.due = append(r.due, call)
	signal(r.wake)
}

func (r *Roster) tell(watchers []Watcher, topic, user string, in bool) {
	if len(watchers) > 0 {
		r.later(func() {
			for _, w := range watchers {
				w.Changed(topic, user, in)
			}
		})
	}
}

func (r *Roster) apply(node fleet.NodeID, c change) {
	v := r.views[c.Topic]
	if v == nil {
		return
	}
	p := v.users[c.User]
	switch had := p != nil && slices.Contains(p.nodes, node); {
	case had == c.In:
	case p == nil:
		if v.users == nil {
			v.users = make(map[string]*place)
		}
		v.users[c.User] = &place{nodes: []fleet.NodeID{node}}
		r.tell(v.watchers, c.Topic, c.User, true)
	case c.In:
		if p.leaving != nil {
			p.leaving.Stop()
		}
		v.users[c.User] = &place{nodes: append(p.nodes, node)} // another, for a timer that has fired
	default:
		if p.nodes = slices.DeleteFunc(p.nodes, func(n fleet.NodeID) bool { return n == node }); len(p.nodes) == 0 {
			r.leave(v, p, c)
		}
	}
}

func (r *Roster) leave(v *view, p *place, c change) {
	gone := func() {
		if v.users[c.User] == p {
			delete(v.users, c.User)
			r.tell(v.watchers, c.Topic, c.User, false)
		}
	}
	if c.Final {
		gone()
		return
	}
	p.leaving = time.AfterFunc(v.linger, func() {
		r.viewing.Lock()
		defer r.viewing.Unlock()
		gone()
	})
}

// replace makes users the whole of a node's part in a topic.
func (r *Roster) replace(node fleet.NodeID, topic string, users []string) {
	v := r.views[topic]
	if v == nil {
		return
	}
	slices.Sort(users)
	for user := range v.users {
		if _, stays := slices.BinarySearch(users, user); !stays {
			r.apply(node, change{Topic: topic, User: user})
		}
	}
	for _, user := range users {
		r.apply(node, change{Topic: topic, User: user, In: true})
	}
}
