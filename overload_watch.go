package evenstep

import (
	"runtime"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/strain"
)

// watchFor is how long strain is measured after the last login.
const watchFor = time.Minute

// watchStrain measures for a while, if the result could matter. A small or quiet
// server has no timer for it.
func (srv *Server) watchStrain() {
	if srv.config.AdmitWhenOverloaded || srv.players() < strain.MinPlayers && !srv.node.gameNodesStrained() {
		return
	}
	o := &srv.overload
	o.mu.Lock()
	defer o.mu.Unlock()
	o.wanted = srv.ownTime()
	if !o.watching.Swap(true) {
		go srv.sampleStrain()
	}
}

// players counts seats too, which are all that a game node has.
func (srv *Server) players() int {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	return max(len(srv.sessions), int(srv.rooms.seats.Load()))
}

func (srv *Server) sampleStrain() {
	o := &srv.overload
	for last := srv.ownTime(); ; {
		due := srv.ownTime() + strain.Interval
		if !pause.For(srv.draining, strain.Interval) {
			return
		}
		// A timer's goroutine jumps the scheduler's queue, and a socket's does not.
		runtime.Gosched()
		now := srv.ownTime()
		sample := strain.Sample{Elapsed: now - last, Delay: now - due, Players: srv.players(), Elsewhere: srv.node.gameNodesStrained()}
		if late, all := o.lateTicks.Swap(0), o.ticks.Swap(0); all > 0 {
			sample.Late = min(float64(late)/float64(all), 1)
		}
		before, _ := o.state()
		watching := o.observe(sample, now)
		switch after, _ := o.state(); after {
		case before:
		case strain.Shut:
			srv.log.Warn("overloaded: new logins are held back",
				"players", sample.Players, "delay", sample.Delay, "late_ticks", sample.Late, "game_nodes", sample.Elsewhere)
		case strain.Open:
			srv.log.Info("the overload is over", "players", sample.Players)
		}
		if last = now; !watching {
			return
		}
	}
}

// observe reports whether to go on measuring.
func (o *overload) observe(sample strain.Sample, now time.Duration) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gate.Observe(sample)
	o.letIn()
	o.series.state.Set(float64(o.gate.State()))
	o.series.delay.Observe(sample.Delay.Seconds())
	o.series.late.Set(sample.Late)
	if o.gate.Resting() && now > o.wanted+watchFor {
		o.watching.Store(false)
		o.series.late.Set(0)
		return false
	}
	return true
}

// noteTick counts a tick after which its room is so many whole periods behind.
// It weighs as much as its members' time, so that one small, slow room does not
// shut the door on all the others.
func (o *overload) noteTick(period time.Duration, behind int64, members int) {
	if !o.watching.Load() {
		return
	}
	weight := period.Microseconds() * int64(members)
	if behind > maxCatchUp {
		weight *= 1 + behind // those are skipped
	}
	if o.ticks.Add(weight); behind > 0 {
		o.lateTicks.Add(weight)
	}
}

// gameNodesStrained reports whether a new player would find no game node with
// room, however well this gateway is. n is nil outside a cluster.
func (n *node) gameNodesStrained() (all bool) {
	if n == nil || !n.Self.Gateway {
		return false
	}
	for _, other := range n.Ledger.Nodes() {
		if other.Game && other.Ready {
			if !other.Strained {
				return false
			}
			all = true
		}
	}
	return all
}

// unstrained leaves out the strained nodes, unless all are.
func unstrained(nodes []fleet.Node) []fleet.Node {
	if rest := slices.DeleteFunc(slices.Clone(nodes), func(other fleet.Node) bool { return other.Strained }); len(rest) > 0 {
		return rest
	}
	return nodes
}
