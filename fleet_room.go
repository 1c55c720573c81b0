package evenstep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

const (
	// leasePoll is how often something that waits for a lease looks again.
	leasePoll = 50 * time.Millisecond
	// stashFormat is the first byte of a stored room. The game's bytes follow.
	stashFormat = 1
)

func roomName(id string) string { return "room/" + id }

// Fence returns, in a cluster and for a room whose id the game chose, a number
// greater than that of every earlier room of that id; otherwise 0. A database
// that refuses a write with a lower one than it has seen is safe from a node
// that stalled in the middle of a save. It may be called from anywhere.
func (r *Room) Fence() uint64 {
	if r.lease == nil {
		return 0
	}
	return r.lease.Fence()
}

func (r *Room) inDoubt() bool { return r.lease != nil && r.lease.State() != fleet.Held }

// awaitLease holds the loop still while another node might own the room. If one
// does, the room ends without running any more of the game's code.
func (r *Room) awaitLease() (held bool) {
	for r.lease.State() == fleet.InDoubt && pause.For(r.srv.draining, leasePoll) {
	}
	if r.lease.State() != fleet.Lost {
		return true
	}
	r.srv.node.series.leasesLost.WithLabelValues("room").Inc()
	r.srv.log.Error("a room was closed unsaved: another node has taken it over", "kind", r.kind.name, "room", r.id)
	r.hooks, r.failure = nil, wire.ErrRoomLost
	r.close(wire.ErrRoomLost)
	return false
}

func (n *node) openHere(ctx context.Context, _ *trunkEnd, o *fleet.Opening) (info fleet.Room, err error) {
	srv := n.srv
	release, ok := (*insideServer)(srv).Hold() // a drain that begins now must wait for the room
	defer release()
	if !ok || srv.rooms.kinds[o.Kind] == nil {
		return info, errNoNode
	}
	var origin roomOrigin
	if o.Named {
		if origin.lease, err = n.acquireRoom(ctx, o.ID, o.Moved); err != nil {
			return info, err
		}
	}
	if o.Named || o.Moved {
		origin.saved, origin.stashed, err = n.unstash(ctx, o.ID)
	}
	var r *Room
	if err == nil {
		r, err = srv.rooms.open(o, origin)
	}
	if err != nil {
		n.release(origin.lease, false)
		return info, err
	}
	return r.awaitOpen(ctx)
}

// acquireRoom waits out the lease of an owner that has died, so that a node which
// restarts and creates its rooms is not told that they exist. A room that has
// moved also waits for its old self, whose release may be late.
func (n *node) acquireRoom(ctx context.Context, id string, moved bool) (fleet.Lease, error) {
	for {
		lease, err := n.Ledger.Acquire(ctx, roomName(id), func(state fleet.LeaseState) {
			if state == fleet.Lost {
				go n.nudge(id)
			}
		})
		taken, isTaken := errors.AsType[*fleet.Taken](err)
		if !isTaken {
			return lease, err
		}
		asking, cancel := context.WithTimeout(ctx, askTimeout)
		sighting, err := ask[fleet.Sighting](asking, n, taken.Owner, "sight", &fleet.Wish{RoomID: id})
		cancel()
		switch {
		case sighting.Found && !sighting.InDoubt, !moved && (sighting.Found || err != nil && !fleet.Unreachable(err)):
			return nil, wire.ErrRoomExists
		case n.srv.leaving.Err() != nil:
			return nil, errNoNode
		case !pause.For(ctx, 2*leasePoll):
			return nil, ctx.Err()
		}
	}
}

// nudge makes an idle room look at its lease.
func (n *node) nudge(id string) {
	if r := n.srv.rooms.find(id); r != nil {
		r.post(func() { r.game(func() {}) })
	}
}

// release does nothing with a nil lease.
func (n *node) release(lease fleet.Lease, bequeath bool) {
	if lease != nil {
		ctx, cancel := context.WithTimeout(n.srv.alive, askTimeout)
		defer cancel()
		_ = lease.Release(ctx, bequeath) // the ledger goes on trying
	}
}

func (n *node) unstash(ctx context.Context, id string) (saved []byte, found bool, err error) {
	data, err := n.Ledger.Stashed(ctx, roomName(id))
	switch {
	case err != nil || len(data) == 0:
		return nil, false, err
	case data[0] != stashFormat:
		return nil, false, fmt.Errorf("the room %q was stored in format %d, which needs a newer Evenstep", id, data[0])
	}
	return data[1:], true, nil
}

// persist tries a write to the ledger until it works, or ctx ends. It writes only
// while no other node can have the room, whose stash it would spoil.
func (r *Room) persist(ctx context.Context, write func() error) error {
	for {
		err := error(errNoLedger)
		if !r.inDoubt() {
			err = write()
		} else if r.lease.State() == fleet.Lost {
			return wire.ErrRoomLost
		}
		if !errors.Is(err, wire.ErrUnavailable) || !pause.For(ctx, 4*leasePoll) {
			return err
		}
	}
}

// forgetStash follows a New hook that has taken the stored state, so that a later
// room of that id does not go back to it.
func (r *Room) forgetStash() {
	r.Go(func(ctx context.Context) error {
		return r.persist(ctx, func() error { return r.srv.node.Ledger.Discard(ctx, roomName(r.id)) })
	}, nil)
}

// stash stores what the Save hook gave, for the next room of this id.
func (r *Room) stash(ctx context.Context, saved []byte) error {
	data := append([]byte{stashFormat}, saved...)
	return r.persist(ctx, func() error { return r.srv.node.Ledger.Stash(ctx, roomName(r.id), data) })
}
