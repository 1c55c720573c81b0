package main

import (
	"cmp"
	"sync"
	"time"
)

// matches is every match as its players saw it.
type matches struct {
	mu   sync.Mutex
	byID map[string]*match
}

type match struct {
	began, ended time.Time
	playing      int
	failure      error // why it did not finish, for any of its players
}

// begin notes one player's entering a match. Call end when it is over for them.
func (all *matches) begin(id string) (end func(failure error)) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID == nil {
		all.byID = make(map[string]*match)
	}
	m := cmp.Or(all.byID[id], &match{began: time.Now()})
	all.byID[id] = m
	m.playing++
	return func(failure error) {
		all.mu.Lock()
		defer all.mu.Unlock()
		m.playing--
		m.ended, m.failure = time.Now(), cmp.Or(m.failure, failure)
	}
}

// running counts those that began before a moment, and have not ended.
func (all *matches) running(before time.Time) (n int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, m := range all.byID {
		if m.playing > 0 && m.began.Before(before) {
			n++
		}
	}
	return n
}

// count blames the deploy for every match that came to grief once it had begun.
func (all *matches) count(r *report, deployBegan, deployEnded time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	r.Matches = len(all.byID)
	for id, m := range all.byID {
		late := !deployBegan.IsZero() && m.ended.After(deployBegan)
		switch {
		case m.failure != nil && late:
			r.MatchesEnded++
			say("the match %s, from %.1f s to %.1f s, did not finish: %v", id, m.began.Sub(began).Seconds(), m.ended.Sub(began).Seconds(), m.failure)
		case m.failure != nil:
			r.MatchesLost++
		case late && m.began.Before(deployEnded):
			r.MatchesInDeploy++
		}
	}
}
