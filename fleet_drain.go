package evenstep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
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
	// Holds first: a room that is opening has one until it is counted.
	for (srv.holds.Load() > 0 || srv.rooms.count() > 0) && n.hasCompany() {
		for _, r := range srv.rooms.all() {
			if !r.movable() {
				continue
			}
			if _, err := n.canPlace(r.kind.name); err == nil && !r.asked.Swap(true) {
				r.post(r.moveIfIdle)
			}
		}
		if !pause.For(ctx, 2*leasePoll) {
			break
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		srv.log.Warn("the drain is out of time, so the rooms that are left will close", "rooms", srv.rooms.count())
	}
}

// hasCompany reports whether the game goes on without this node. If not, the
// whole cluster is stopping and there is nothing to wait for. A gateway that is
// draining too can see a match out, but is no sign that a room will find a home.
func (n *node) hasCompany() bool {
	finishing := n.srv.holds.Load() > 0 || slices.ContainsFunc(n.srv.rooms.all(), func(r *Room) bool { return !r.movable() })
	return slices.ContainsFunc(n.Ledger.Nodes(), func(other fleet.Node) bool {
		return other.ID != n.Self.ID && (other.Ready || other.Gateway && (finishing || !other.Draining))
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
	if r.save(); r.departure == nil { // the hook panicked, or the lease is lost
		r.srv.node.series.moves.WithLabelValues("failed").Inc()
		reason := wire.ErrInternal
		if errors.Is(r.failure, wire.ErrRoomLost) {
			reason = wire.ErrRoomLost
		}
		r.shut(reason)
		return
	}
	r.departure.members = make(map[string]*syspb.Args)
	for _, m := range r.members {
		if m.state == seated {
			r.departure.members[m.user.id] = m.args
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
// stored, so whoever opens it next finds that. There is no way back, so it waits
// out an outage for as long as the drain lasts, and then for a save's time.
func (r *Room) depart() {
	ctx, cancel := context.WithCancel(r.srv.alive)
	defer cancel()
	defer context.AfterFunc(r.srv.draining, func() { pause.For(ctx, r.srv.config.SaveTimeout); cancel() })()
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
	if r.lease != nil && errors.Is(err, wire.ErrShutdown) { // the next Create finds it
		result = "stored"
	} else if err != nil {
		result = "failed"
		r.srv.log.Error("a room could not be handed on", "kind", r.kind.name, "room", r.id, "error", err)
	}
	n.series.moves.WithLabelValues(result).Inc()
}

func (r *Room) reopen(ctx context.Context, members map[string]*syspb.Args) error {
	o := &fleet.Opening{
		Kind: r.kind.name, ID: r.id, Named: r.lease != nil, Private: r.code != "", InviteCode: r.code, Permanent: r.permanent,
		Args: r.args, Family: r.family, Number: r.number, Moved: true,
	}
	for user := range members {
		o.Users = append(o.Users, user)
	}
	to, err := r.srv.node.rehome(ctx, o)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.srv.draining, reseatTime)
	defer cancel()
	var all sync.WaitGroup
	for user, args := range members {
		all.Go(func() { r.reseat(ctx, user, args, to) })
	}
	all.Wait()
	return nil
}

// rehome tries to open a room elsewhere until this node shuts down. It returns
// the room's new node, or 0 if another has opened it.
func (n *node) rehome(ctx context.Context, o *fleet.Opening) (fleet.NodeID, error) {
	for {
		to, _, err := n.open(ctx, o)
		switch {
		case err == nil:
			return to.Node, nil
		case errors.Is(err, wire.ErrRoomExists), errors.Is(err, wire.ErrRoomLost): // the game created it in between, from what was stored
			return 0, nil
		case errors.Is(err, wire.ErrOutcomeUnknown):
			if n.hasOpened(ctx, to.Node, o.ID) {
				return to.Node, nil
			}
		case errors.Is(err, wire.ErrShutdown), errors.Is(err, wire.ErrServerFull):
			n.shun(to.Node)
		case !errors.Is(err, wire.ErrUnavailable):
			return 0, err
		}
		if !pause.For(n.srv.draining, 4*leasePoll) {
			return 0, errors.Join(wire.ErrShutdown, err)
		}
	}
}

// hasOpened asks a node whose answer was lost, until it says or is gone.
func (n *node) hasOpened(ctx context.Context, at fleet.NodeID, roomID string) bool {
	for pause.For(n.srv.draining, 4*leasePoll) && n.listed(at) {
		if sighting, err := ask[fleet.Sighting](ctx, n, at, "sight", &fleet.Wish{RoomID: roomID}); err == nil {
			return sighting.Found
		}
	}
	return false
}

func (r *Room) reseat(ctx context.Context, user string, args *syspb.Args, at fleet.NodeID) {
	for {
		s, err := r.srv.Find(ctx, user)
		if err == nil {
			var seat *syspb.Seat
			seat, err = s.join(ctx, fleet.Wish{RoomID: r.id}, args, at)
			if err == nil && seat.GetNumber()>>32 == uint64(r.srv.node.Self.ID) {
				err = wire.ErrRoomClosed // the leave is still on its way, by the other trunk
			}
		}
		passing := fleet.Unreachable(err) || errors.Is(err, wire.ErrNoSession) || errors.Is(err, wire.ErrShutdown) || errors.Is(err, wire.ErrRoomClosed)
		if !passing || !pause.For(ctx, 10*leasePoll) {
			if err != nil && !passing {
				r.srv.log.Warn("a member could not follow a room that moved", "room", r.id, "user", user, "error", err)
			}
			return
		}
	}
}
