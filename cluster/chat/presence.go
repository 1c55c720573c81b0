package chat

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/wire"
)

const followMethod = "chat.follow"

// PresenceConfig describes a [Presence].
type PresenceConfig struct {
	// Notify makes the notify that tells a follower that a user is online or no
	// longer is, or returns nil for none. It must not block. Follow needs it.
	Notify func(userID string, online bool) wire.Message
	// Linger is how long followers are not told that a session has ended, in case
	// the user is back on any gateway. The default is 5 s.
	Linger time.Duration
}

// Presence tells which users have a session anywhere in the cluster, connected or
// away. Its methods are as a [Chat]'s are.
type Presence struct {
	node   *node
	config PresenceConfig

	mu        sync.Mutex
	followers map[*evenstep.Session]*follower
}

type follower struct {
	presence *Presence
	session  *evenstep.Session
	topics   []string // sorted, and guarded by presence.mu
}

// userTopics are apart from any channel's, since no chat's name is empty.
func userTopics(users ...string) []string {
	topics := make([]string, len(users))
	for i, user := range users {
		topics[i] = "/" + user
	}
	return topics
}

// DefinePresence adds presence to a node, once, before its server serves.
func DefinePresence(node *cluster.Node, config PresenceConfig) *Presence {
	if config.Linger = cmp.Or(config.Linger, defaultLinger); config.Linger < 0 {
		panic("chat: PresenceConfig.Linger must be positive")
	}
	n := nodeOf(node)
	p := &Presence{node: n, config: config, followers: make(map[*evenstep.Session]*follower)}
	n.onOrder(followMethod, func(ctx context.Context, s *evenstep.Session, o *order) error { return p.Follow(ctx, s, o.Users) })
	n.Inside.OnSession(func(session any, resync bool) {
		if s := session.(*evenstep.Session); !resync {
			topic := userTopics(s.UserID())[0]
			n.roster.Add(topic, s.UserID())
			context.AfterFunc(s.Context(), func() { n.roster.Remove(topic, s.UserID(), false) })
		}
	})
	return p
}

// Online returns those of up to 1,000 users who are online, in the order given.
func (p *Presence) Online(ctx context.Context, userIDs []string) (online []string, err error) {
	if err := checkUsers(userIDs); err != nil {
		return nil, err
	}
	all, err := p.node.list(ctx, userTopics(userIDs...), 0)
	for i, l := range all {
		if l.Count > 0 {
			online = append(online, userIDs[i])
		}
	}
	return online, err
}

// Follow sends a player a notify for each of up to 1,000 users who is online now,
// and then for each change. The list replaces the last, and ends with the session.
func (p *Presence) Follow(ctx context.Context, s *evenstep.Session, userIDs []string) error {
	if err := checkUsers(userIDs); err != nil {
		return err
	} else if p.config.Notify == nil {
		return errors.New("chat: Follow needs PresenceConfig.Notify")
	} else if evenstep.IsDryRun(ctx) {
		return nil
	} else if !p.node.holds(s) {
		return p.node.forward(ctx, followMethod, s, order{Do: "follow", Users: userIDs})
	}
	topics := userTopics(userIDs...)
	slices.Sort(topics)
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.Context().Err() != nil {
		return wire.ErrNoSession
	}
	f := p.followers[s]
	if f == nil {
		f = &follower{presence: p, session: s}
		p.followers[s] = f
		context.AfterFunc(s.Context(), func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			f.follow(nil)
			delete(p.followers, s)
		})
	}
	f.follow(slices.Compact(topics))
	p.node.roster.Settle(f.topics, nil)
	return nil
}

func (f *follower) follow(topics []string) {
	p := f.presence
	for _, topic := range f.topics {
		if _, stays := slices.BinarySearch(topics, topic); !stays {
			p.node.roster.Unwatch(topic, f)
		}
	}
	for _, topic := range topics {
		p.node.roster.Watch(topic, f, p.config.Linger)
	}
	f.topics = topics
}

// Changed tells the follower of a user.
func (f *follower) Changed(_, user string, online bool) {
	p := f.presence
	if msg := p.node.notify(func() wire.Message { return p.config.Notify(user, online) }); msg != nil {
		p.node.send("", f.session, msg)
	}
}
