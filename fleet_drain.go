package evenstep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// reseatTime is how long a moved room's member, who may be changing gateways in
// the same deploy, is looked for.
const reseatTime = 15 * time.Second

// leave takes no more rooms, moves those that can move, and waits for the rest.
// Outside a cluster there is nowhere to go, and it returns at once.
func (srv *Server) leave() {
	srv.mu.Lock()
	srv.beginLeave()
	srv.mu.Unlock()
	n := srv.node
	if n == nil {
		return
	}
	ctx, cancel := context.WithTimeout(srv.draining, n.DrainTimeout)
	defer cancel()
	for (srv.rooms.count() > 0 || srv.holds.Load() > 0) && n.hasCompany() {
		for _, r := range srv.rooms.all() {
			if !r.movable() {
				continue
			}
			if _, err := n.canPlace(r.kind.name); err == nil && !r.asked.Swap(true) {
				r.post(r.moveIfIdle)
			}
		}
		if !pause(ctx, 2*leasePoll) {
			break
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		srv.log.Warn("the drain is out of time, so the rooms that are left will close", "rooms", srv.rooms.count())
	}
}

// hasCompany reports whether the game goes on without this node. If not, the
// whole cluster is stopping and there is nothing to wait for.
func (n *node) hasCompany() bool {
	return slices.ContainsFunc(n.Ledger.Nodes(), func(other fleet.Node) bool {
		return other.ID != n.Self.ID && (other.Gateway || other.Ready && n.Self.Gateway)
	})
}

func (r *Room) movable() bool { return !r.pinned && (r.permanent || r.kind.saves) }

// A departure is what a room takes with it.
type departure struct {
	saved   []byte
	members map[string]*syspb.Args // nil if it is only stored
}

// moveIfIdle waits for a moment without slow work, such as a world's battle,
// whose result would otherwise be missing from what is saved.
func (r *Room) moveIfIdle() {
	if r.working > 0 {
		r.asked.Store(false)
		return
	}
	if !r.srv.rooms.unlist(r) {
		return
	}
	r.save()
	if r.departure != nil {
		r.departure.members = make(map[string]*syspb.Args)
		for _, m := range r.members {
			if m.state == seated {
				r.departure.members[m.user.id] = m.args
			}
		}
	}
	r.shut(wire.ErrMoved)
}

// save runs the Save hook. Without one, or if it fails, the room starts afresh
// elsewhere, which is better than not at all.
func (r *Room) save() {
	r.game(func() {
		saved, err := r.hooks.save()
		if err == nil && len(saved) >= fleet.MaxStash {
			err = fmt.Errorf("it gave %d bytes, and must stay under %d", len(saved), fleet.MaxStash)
		}
		if err != nil {
			saved = nil
			r.srv.metrics.SaveFailures.Inc()
			r.srv.log.Error("a room's Save hook failed", "kind", r.kind.name, "room", r.id, "error", err)
		}
		r.departure = &departure{saved: saved}
	})
}

// depart follows the Close hook. It frees the room's name only once its state is
// stored, so whoever opens it next finds that.
func (r *Room) depart() {
	ctx, cancel := context.WithTimeout(r.srv.alive, r.srv.config.SaveTimeout)
	defer cancel()
	n, d := r.srv.node, r.departure
	var err error
	if d != nil && len(d.saved) > 0 {
		if err = r.stash(ctx, d.saved); err != nil {
			r.srv.metrics.SaveFailures.Inc()
		}
	}
	n.release(r.lease, false)
	if d == nil {
		return
	}
	result := "stored"
	if d.members != nil && err == nil {
		result, err = "moved", r.reopen(ctx, d.members)
	}
	if err != nil {
		result = "failed"
		r.srv.log.Error("a room could not be handed on", "kind", r.kind.name, "room", r.id, "error", err)
	}
	n.series.moves.WithLabelValues(result).Inc()
}

func (r *Room) reopen(ctx context.Context, members map[string]*syspb.Args) error {
	n := r.srv.node
	o := &fleet.Opening{
		Kind: r.kind.name, ID: r.id, Named: r.lease != nil, Private: r.code != "", InviteCode: r.code, Permanent: r.permanent,
		Args: r.args, Family: r.family, Number: r.number, Moved: true,
	}
	for user := range members {
		o.Users = append(o.Users, user)
	}
	var to spot
	err := persist(ctx, func() (err error) {
		to, _, err = n.open(ctx, o)
		return err
	})
	if errors.Is(err, wire.ErrRoomExists) { // the game created it in between, from what was stored
		to.Node = 0
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.srv.alive, reseatTime)
	defer cancel()
	var all sync.WaitGroup
	for user, args := range members {
		all.Go(func() { r.reseat(ctx, user, args, to.Node) })
	}
	all.Wait()
	return nil
}

func (r *Room) reseat(ctx context.Context, user string, args *syspb.Args, at fleet.NodeID) {
	for {
		s, err := r.srv.Find(ctx, user)
		if err == nil {
			_, err = s.join(ctx, fleet.Wish{RoomID: r.id}, args, at)
		}
		passing := nodeGone(err) || errors.Is(err, wire.ErrNoSession) || errors.Is(err, wire.ErrShutdown) || errors.Is(err, wire.ErrRoomClosed)
		if !passing || !pause(ctx, 10*leasePoll) {
			if err != nil && !passing {
				r.srv.log.Warn("a member could not follow a room that moved", "room", r.id, "user", user, "error", err)
			}
			return
		}
	}
}
