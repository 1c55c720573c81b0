// Package delay times players' inputs on their way to a server over netsim, on
// real time, through Evenstep and through kcp-go.
package delay

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/netsim"
)

const (
	// Players is how many play at once, each on a link of its own.
	Players = 3 * game.BattleSize
	period  = time.Second / game.BattleRate
	// settle is played before the window, and drain after it.
	settle, drain = time.Second, 1500 * time.Millisecond
)

// A Contender starts its server and its players, who give an input a tick until
// stop, which it returns even with an error.
type Contender func(network *netsim.Network, links []*netsim.Link, log *Log) (stop func(), err error)

// A Log notes when each input was given and when the server first had it.
type Log struct {
	mu      sync.Mutex
	players [Players][]input // by tick
}

type input struct {
	given, arrived time.Time
	overtaken      bool // it never came: arrived is when a newer one did
}

func (l *Log) give(player int, tick uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	inputs := &l.players[player]
	*inputs = append(*inputs, make([]input, int(tick)+1-len(*inputs))...)
	(*inputs)[tick].given = time.Now()
}

// arrive takes count inputs from the tick first.
func (l *Log) arrive(player int, first uint64, count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, inputs := time.Now(), l.players[player]
	for tick := int(first) + count - 1; count > 0 && tick >= 0 && inputs[tick].arrived.IsZero(); tick-- {
		inputs[tick].arrived, inputs[tick].overtaken = now, tick < int(first)
	}
}

func (l *Log) allPlay() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, inputs := range l.players {
		if len(inputs) == 0 {
			return false
		}
	}
	return true
}

// A Result has the delay of each input that was given in the window.
type Result struct {
	Delays    []time.Duration
	Overtaken int
}

// Measure plays for a window. The links lose nothing until all are playing.
func Measure(start Contender, seed uint64, profile netsim.Profile, window time.Duration) (r Result, _ error) {
	network, links := netsim.New(seed), make([]*netsim.Link, Players)
	for i := range links {
		links[i] = network.Link(netsim.Profile{RTT: profile.RTT})
	}
	var log Log
	stop, err := start(network, links, &log)
	defer stop()
	if err != nil {
		return r, err
	}
	for deadline := time.Now().Add(20 * time.Second); !log.allPlay(); time.Sleep(period) {
		if time.Now().After(deadline) {
			return r, errors.New("not all players have begun after 20 s")
		}
	}
	for _, link := range links {
		link.SetProfile(profile)
	}
	from := time.Now().Add(settle)
	time.Sleep(settle + window + drain)

	log.mu.Lock()
	defer log.mu.Unlock()
	for _, inputs := range log.players {
		for _, in := range inputs {
			if in.given.Before(from) || in.given.Sub(from) > window {
				continue
			}
			if in.arrived.IsZero() {
				in.arrived = time.Now() // it will take at least so long
			}
			if r.Delays = append(r.Delays, in.arrived.Sub(in.given)); in.overtaken {
				r.Overtaken++
			}
		}
	}
	if due := Players * int(window/period); len(r.Delays) <= due*9/10 {
		return r, fmt.Errorf("only %d of %d inputs were given", len(r.Delays), due)
	}
	return r, nil
}
