package main

import (
	"fmt"
	"strings"

	"github.com/evenstep/evenstep/netsim"
)

var dropCauses = [...]string{"lost", "queue full", "outage", "over MTU", "blocked", "no socket", "unread"}

// A tally is one direction's traffic over many links.
type tally struct {
	streamBytes, sent, delivered int64
	drops                        [len(dropCauses)]int64
}

func (t *tally) add(traffic netsim.Traffic) {
	t.streamBytes += traffic.StreamBytes
	t.sent += traffic.Sent.Datagrams
	t.delivered += traffic.Delivered.Datagrams
	for i, count := range [len(dropCauses)]netsim.Count{
		traffic.Lost, traffic.Overflowed, traffic.Silenced, traffic.TooLarge, traffic.Blocked, traffic.Unreachable, traffic.Unread,
	} {
		t.drops[i] += count.Datagrams
	}
}

func (t tally) String() string {
	return fmt.Sprintf("%d TCP bytes, %d of %d datagrams", t.streamBytes, t.delivered, t.sent) + nonZero(dropCauses[:], t.drops[:])
}

// report is one line of totals since the start.
func (p *proxy) report() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	up, down := p.up, p.down
	for _, c := range p.clients {
		stats := c.link.Stats()
		up.add(stats.Up)
		down.add(stats.Down)
	}
	troubles := nonZero(
		[]string{"refused at a cap", "expired", "server unreachable", "client socket errors", "flow gone"},
		[]int64{p.refused, p.expired, p.serverErrors.Load(), p.clientErrors.Load(), p.orphans.Load()},
	)
	return fmt.Sprintf("clients %d, sockets %d%s | up %v | down %v", len(p.clients), len(p.flows), troubles, up, down)
}

func nonZero(names []string, counts []int64) string {
	var parts []string
	for i, n := range counts {
		if n != 0 {
			parts = append(parts, fmt.Sprintf("%s %d", names[i], n))
		}
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
