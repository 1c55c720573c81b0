// Package roster tells who is under a topic, such as a chat channel, anywhere in
// a cluster. Each gateway is the only record of its own users, and the others ask
// it, so nothing is stored that a dead node could leave behind.
//
// A gateway keeps a journal of its changes, and knows nothing of who reads it. A
// node that watches any topic reads each gateway's journal a few times a second,
// one call at a time, and asks in the same calls for the whole of each topic that
// it has begun to watch.
package roster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

const (
	format = 1
	// journalKept is how many changes a reader may fall behind, at least, before it
	// has to ask for every topic again.
	journalKept = 1 << 15
	// answerBytes is the text after which an answer takes on no more.
	answerBytes = 1 << 20
	// maxAsked bounds the topics of one call.
	maxAsked    = 2048
	callTimeout = 2 * time.Second
)

// Config connects a Roster to its cluster.
type Config struct {
	// Gateways returns the live nodes that hold sessions, which may include this one.
	Gateways func() []fleet.NodeID
	// Call reaches a node's Answer.
	Call func(ctx context.Context, node fleet.NodeID, body []byte) ([]byte, error)
	// Failed hears of each call that fails.
	Failed func(node fleet.NodeID, err error)
	// Every is the pause between readings of a journal.
	Every time.Duration
}

// A Roster is one node's part. It is safe for concurrent use.
type Roster struct {
	config Config
	watching

	mu      sync.Mutex
	here    map[string]map[string]int // by topic and user, the Adds that stand
	journal []change
	next    uint64 // the number of the next change, from 1
}

type change struct {
	Topic string `json:"t"`
	User  string `json:"u"`
	In    bool   `json:"in,omitempty"`
	Final bool   `json:"final,omitempty"`
}

type question struct {
	Format int `json:"format"`
	// From is the first change that is wanted, or 0 for none.
	From   uint64   `json:"from,omitempty"`
	Topics []string `json:"topics,omitempty"`
	// Limit bounds each topic's list. Below 0 there is none.
	Limit int `json:"limit"`
}

type answer struct {
	Changes []change `json:"changes,omitempty"`
	Next    uint64   `json:"next"`
	// Lost means that the journal no longer has From.
	Lost bool `json:"lost,omitempty"`
	// Topics are as many of those asked for as fit, as they are after the changes.
	Topics []Listing `json:"topics,omitempty"`
}

// A Listing is how many users a topic has, and some or all of them.
type Listing struct {
	Count int      `json:"n,omitempty"`
	Users []string `json:"users,omitempty"`
}

// New returns a Roster, which follows other nodes once it runs.
func New(config Config) *Roster {
	r := &Roster{config: config, here: make(map[string]map[string]int), next: 1}
	r.views, r.sources, r.wake = make(map[string]*view), make(map[fleet.NodeID]*source), make(chan struct{}, 1)
	return r
}

// Add puts a user of this node under a topic, until a Remove for each Add.
func (r *Roster) Add(topic, user string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.here[topic] == nil {
		r.here[topic] = make(map[string]int)
	}
	if r.here[topic][user]++; r.here[topic][user] == 1 {
		r.note(change{Topic: topic, User: user, In: true})
	}
}

// Remove undoes an Add. Unless it is final, watchers wait for the user to come
// back, on any node.
func (r *Roster) Remove(topic, user string, final bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	users := r.here[topic]
	if users[user]--; users[user] > 0 {
		return
	}
	if delete(users, user); len(users) == 0 {
		delete(r.here, topic)
	}
	r.note(change{Topic: topic, User: user, Final: final})
}

func (r *Roster) note(c change) {
	if len(r.journal) == 2*journalKept {
		r.journal = slices.Delete(r.journal, 0, journalKept)
	}
	r.journal = append(r.journal, c)
	r.next++
}

// Answer answers another node's Call.
func (r *Roster) Answer(body []byte) ([]byte, error) {
	var q question
	if err := json.Unmarshal(body, &q); err != nil {
		return nil, err
	} else if q.Format != format {
		return nil, fmt.Errorf("a question about presence has the format %d, not %d", q.Format, format)
	}
	return json.Marshal(r.answer(&q))
}

func (r *Roster) answer(q *question) answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	a, size := answer{Next: r.next}, 0
	first := r.next - uint64(len(r.journal))
	if a.Lost = q.From != 0 && (q.From < first || q.From > r.next); q.From != 0 && !a.Lost {
		for a.Next = q.From; a.Next < r.next && size < answerBytes; a.Next++ {
			c := r.journal[a.Next-first]
			a.Changes, size = append(a.Changes, c), size+len(c.Topic)+len(c.User)
		}
	}
	for _, topic := range q.Topics {
		if size >= answerBytes {
			break
		}
		l := Listing{Count: len(r.here[topic])}
		for user := range r.here[topic] {
			if len(l.Users) == q.Limit {
				break
			}
			l.Users, size = append(l.Users, user), size+len(user)
		}
		a.Topics = append(a.Topics, l)
	}
	return a
}

func (r *Roster) ask(ctx context.Context, node fleet.NodeID, q question) (a answer, err error) {
	q.Format = format
	body, _ := json.Marshal(q)
	calling, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if body, err = r.config.Call(calling, node, body); err == nil {
		err = json.Unmarshal(body, &a)
	}
	if err != nil && ctx.Err() == nil {
		r.config.Failed(node, err)
	}
	a.Topics = a.Topics[:min(len(a.Topics), len(q.Topics))]
	return a, err
}

// List returns each topic's count and up to limit of its users, sorted. A watched
// topic is as its watchers know it. Any other is asked of every gateway, and
// whole reports whether all answered.
func (r *Roster) List(ctx context.Context, topics []string, limit int) (all []Listing, whole bool) {
	all, whole = make([]Listing, len(topics)), true
	var asked []string
	var places []int
	for i, topic := range topics {
		var known bool
		if all[i], known = r.known(topic, limit); !known {
			asked, places = append(asked, topic), append(places, i)
		}
	}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for _, node := range r.config.Gateways() {
		if len(asked) == 0 {
			break
		}
		calls.Go(func() {
			a, _ := r.ask(ctx, node, question{Topics: asked, Limit: limit})
			mu.Lock()
			defer mu.Unlock()
			whole = whole && len(a.Topics) == len(asked)
			for i, l := range a.Topics {
				sum := &all[places[i]]
				sum.Count, sum.Users = sum.Count+l.Count, append(sum.Users, l.Users...)
			}
		})
	}
	calls.Wait()
	for i, l := range all {
		slices.Sort(l.Users)
		users := slices.Compact(l.Users) // one who is moving may be on two nodes
		all[i] = Listing{l.Count - len(l.Users) + len(users), users[:min(len(users), limit)]}
	}
	return all, whole
}
