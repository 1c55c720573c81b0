package evenstep

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

// doubtWait is how long a save waits to learn whether the user is still ours.
const doubtWait = 5 * time.Second

func userName(id string) string { return "user/" + id }

// A tenure is a gateway's hold on a user. It lasts from before the first load
// until the user has neither a session nor a seat, or logs in elsewhere.
type tenure struct {
	fleet.Lease
	overtaken atomic.Bool // a game node has seen a newer fence
}

func (t *tenure) lost() bool { return t.overtaken.Load() || t.State() == fleet.Lost }

// Fence returns, in a cluster, a number that is greater than at any gateway that
// had the user before; otherwise 0. A database that refuses a write with a lower
// one than it has seen is safe from a gateway that was cut off.
func (s *Session) Fence() uint64 { return s.fence }

// hold makes this node the user's gateway. While another is, it calls other,
// which reports whether to try again. The caller has the user's turn.
func (n *node) hold(ctx context.Context, u *user, other func(fleet.NodeID) (bool, error)) (held bool, _ error) {
	if !n.Self.Gateway {
		return false, wire.ErrUnavailable.With("cause", "not a gateway")
	}
	u.mu.Lock()
	t := u.tenure
	u.mu.Unlock()
	switch {
	case t == nil:
	case t.lost():
		n.lose(u, t)
	case t.State() == fleet.Held:
		return true, nil
	default:
		return false, errNoLedger
	}
	for wait, brief := time.Duration(1), time.Millisecond; pause.For(ctx, wait); {
		t := new(tenure)
		var err error
		t.Lease, err = n.Ledger.Acquire(ctx, userName(u.id), func(state fleet.LeaseState) {
			if state == fleet.Lost {
				go n.lose(u, t)
			}
		})
		taken, isTaken := errors.AsType[*fleet.Taken](err)
		switch {
		case err == nil:
			n.beginTenure(ctx, u, t)
			return true, nil
		case !isTaken:
			return false, err
		}
		// A dead gateway's lease must expire first, and our own release may be late.
		if wait = 2 * leasePoll; taken.Owner != n.Self.ID {
			switch again, err := other(taken.Owner); {
			case !again:
				return false, err
			case err == nil: // it has let go, though its release may be late
				wait, brief = brief, min(2*brief, wait)
			}
		}
	}
	return false, errSlowNode
}

// holdForLogin has the user's old gateway save them and let go.
func (n *node) holdForLogin(ctx context.Context, u *user, eviction *fleet.Eviction) error {
	_, err := n.hold(ctx, u, func(gateway fleet.NodeID) (bool, error) {
		_, err := ask[nothing](ctx, n, gateway, "evict", eviction)
		return err == nil || fleet.Unreachable(err), err
	})
	return err
}

// beginTenure also asks the game nodes for the user's seats, if there may be any.
func (n *node) beginTenure(ctx context.Context, u *user, t *tenure) {
	u.mu.Lock()
	u.tenure = t
	u.overtake(t.Fence())
	u.stream = stream{}
	visitor := n.describe(u)
	u.mu.Unlock()
	if t.lost() { // before there was a tenure to end
		n.lose(u, t)
	} else if t.Inherited() {
		// Not the login's context: the next login would not ask again.
		if _, partial := gather[nothing](context.WithoutCancel(ctx), n, "adopt", visitor); partial != nil {
			n.srv.log.Sample(slog.LevelWarn, "a game node was too slow to say which seats a user has", "user", u.id)
		}
	}
}

func (n *node) evict(ctx context.Context, _ *trunkEnd, eviction *fleet.Eviction) (nothing, error) {
	u := n.srv.beginUserLogin(eviction.User)
	defer n.srv.endUserLogin(u)
	// Two gateways that each wait for the other give up when their logins do.
	if err := u.takeTurn(ctx); err != nil {
		return nothing{}, err
	}
	defer u.endTurn()
	_, err := u.replaceSession(ctx, eviction)
	if err == nil {
		n.letGo(u)
	}
	return nothing{}, err
}

// letGo ends the tenure of a user who has been saved, and leaves their seats for
// the next gateway. The caller has the user's turn.
func (n *node) letGo(u *user) {
	u.mu.Lock()
	t, seated := u.tenure, u.seatCount() > 0
	u.tenure = nil
	u.forgetFarSeats()
	u.mu.Unlock()
	if t != nil {
		n.release(t, seated)
	}
}

// letGoIfUnused counts as a login, so that the user is not forgotten meanwhile.
func (n *node) letGoIfUnused(u *user) {
	defer n.srv.endUserLogin(u)
	if u.takeTurn(n.srv.alive) != nil {
		return
	}
	defer u.endTurn()
	u.mu.Lock()
	unused := u.session == nil && u.seatCount() == 0
	u.mu.Unlock()
	if unused {
		n.letGo(u)
	}
}

// lose acts on the news that the user has logged in elsewhere without our help.
func (n *node) lose(u *user, t *tenure) {
	u.mu.Lock()
	if u.tenure == t {
		u.loseTenure()
	}
	u.mu.Unlock()
	n.srv.forgetIfUnused(u)
}

// loseTenure needs mu.
func (u *user) loseTenure() {
	t := u.tenure
	t.overtaken.Store(true)
	// First, so that the rooms hear of it: the new gateway may not have reached them.
	if s := u.liveSession(); s != nil {
		s.endLocked(wire.ErrReplaced)
	}
	u.tenure = nil
	u.forgetFarSeats()
}

func (e *trunkEnd) fenced(newer *fleet.Visitor) {
	if u := e.node.srv.user(newer.User); u != nil {
		u.mu.Lock()
		if u.tenure != nil && u.tenure.Fence() < newer.Fence {
			u.loseTenure()
		}
		u.mu.Unlock()
		e.node.srv.forgetIfUnused(u)
	}
}

// maySave reports false if another gateway has loaded the user. If nobody can
// tell, it is far likelier that NATS is away for all, so the save goes ahead.
func (s *Session) maySave(ctx context.Context) bool {
	t := s.tenure
	if t == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, min(doubtWait, s.srv.config.SaveTimeout/2))
	defer cancel()
	for !t.lost() && t.State() == fleet.InDoubt && pause.For(ctx, leasePoll) {
	}
	if !t.lost() {
		return true
	}
	s.srv.node.series.leasesLost.WithLabelValues("user").Inc()
	s.srv.log.Sample(slog.LevelError, "a session was not saved: the user has been loaded elsewhere", "user", s.user.id)
	return false
}
