package battle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// ErrEnded refuses what comes after a match's outcome.
var ErrEnded = errors.New("battle: the match has ended")

// A Match is one battle. It is safe for concurrent use. On a room's loop, call
// the methods that take a context through Room.Go.
//
// In a cluster it may run on another node. Those methods can then also fail with
// wire.ErrUnavailable, if nothing has happened, or wire.ErrOutcomeUnknown.
type Match struct {
	id       string
	started  time.Time
	roster   []string
	identity sim.Identity
	open     atomic.Bool // it has its room
	kind     *Kind
	room     *room // nil, as is saga, if it runs on another node
	saga     *saga
	far      *far // nil if it runs here
	done     chan struct{}
	outcome  Outcome // set before done closes
}

// ID returns the match's id, which is also that of its room.
func (m *Match) ID() string { return m.id }

// Started returns when Start was called.
func (m *Match) Started() time.Time { return m.started }

// Roster returns the roster that the match started with.
func (m *Match) Roster() []string { return slices.Clone(m.roster) }

// Identity returns the version of the simulation that the match runs.
func (m *Match) Identity() sim.Identity { return m.identity }

// Done is closed when the match has its outcome.
func (m *Match) Done() <-chan struct{} { return m.done }

// Outcome returns the outcome. Until Done is closed, that is the zero value.
func (m *Match) Outcome() Outcome {
	select {
	case <-m.done:
		return m.outcome
	default:
		return Outcome{}
	}
}

// Join gives a newcomer the first vacant place, and returns it. The simulation
// sees them join on the next tick, and away until they have caught up. Without
// a vacant place it fails with wire.ErrRoomFull.
func (m *Match) Join(ctx context.Context, userID string) (place int, err error) {
	if m.far != nil {
		return m.joinFar(ctx, order{Do: "join", User: []byte(userID)})
	}
	return m.admit(ctx, userID, true, nil)
}

// JoinAt is Join for the first vacant one of some places, such as a team's, in the
// order given. A place that the match lacks is an error, and so is giving none.
func (m *Match) JoinAt(ctx context.Context, userID string, places ...int) (place int, err error) {
	if len(places) == 0 || len(places) > len(m.roster) || slices.Min(places) < 0 || slices.Max(places) >= len(m.roster) {
		return lockstep.Spectator, fmt.Errorf("battle: JoinAt takes 1 to %d places, each from 0 to %d", len(m.roster), len(m.roster)-1)
	}
	if m.far != nil {
		return m.joinFar(ctx, order{Do: "join_at", User: []byte(userID), Places: places})
	}
	return m.admit(ctx, userID, true, slices.Clone(places))
}

// Watch seats a spectator. Beyond Config.Spectators it fails with wire.ErrRoomFull.
func (m *Match) Watch(ctx context.Context, userID string) (err error) {
	if m.far != nil {
		_, err = m.ask(ctx, order{Do: "watch", User: []byte(userID)})
	} else {
		_, err = m.admit(ctx, userID, false, nil)
	}
	return err
}

func (m *Match) admit(ctx context.Context, user string, playing bool, among []int) (int, error) {
	place := lockstep.Spectator
	if _, err := m.kind.find(ctx, user); err != nil {
		return place, err
	}
	reserved := make(chan int, 1)
	err := m.call(ctx, func(r *room) error {
		place, err := r.reserve(user, playing, among)
		reserved <- place
		return err
	})
	if err == nil {
		err = m.seat(context.WithoutCancel(ctx), user)
	}
	if err == nil {
		place = <-reserved
	}
	return place, err
}

// seat brings in a user for whom the room has a reservation.
func (m *Match) seat(ctx context.Context, user string) error {
	if m.kind.self() != 0 { // the user's gateway may have stalled
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, nodeTimeout/2)
		defer cancel()
	}
	s, err := m.kind.find(ctx, user)
	if err == nil {
		_, err = s.Join(ctx, evenstep.JoinOptions{RoomID: m.id})
	}
	if err != nil {
		m.post(func(r *room) { r.withdraw(user) })
	}
	return err
}

// Command puts a command from sim.Server into the next tick, ahead of the
// players'. A tick takes 16, and 256 may wait.
func (m *Match) Command(ctx context.Context, kind uint16, args ...int64) error {
	var all [4]int64
	if copy(all[:], args) < len(args) {
		return errors.New("battle: a command has at most 4 arguments")
	}
	if m.far != nil {
		_, err := m.ask(ctx, order{Do: "command", Kind: kind, Args: args})
		return err
	}
	return m.call(ctx, func(r *room) error { return r.relay.Command(kind, all) })
}

// Remove takes a player's or a spectator's seat away, if they have one. Their
// client is told reason, or wire.ErrKicked if that is nil.
func (m *Match) Remove(userID string, reason *wire.Error) {
	m.tell(order{Do: "remove", User: []byte(userID), Reason: reason}, func(r *room) {
		if g := r.guests[userID]; g != nil && g.member != nil {
			g.member.Kick(reason)
		}
	})
}

// Resync sends the true state to a player who was found out of step, as the
// [Remedy] of that name does.
func (m *Match) Resync(userID string) {
	m.tell(order{Do: "resync", User: []byte(userID)}, func(r *room) {
		if g := r.guests[userID]; g != nil && g.member != nil && g.wrong && !r.ended {
			r.resync(g)
			r.rerunIfDue()
		}
	})
}

// Abort ends the match as Aborted, unless it has ended.
func (m *Match) Abort() {
	m.tell(order{Do: "abort"}, func(r *room) { r.conclude(Outcome{Ending: Aborted}) })
}

// tell does fn on the match's loop, or has the match's node do so.
func (m *Match) tell(o order, fn func(*room)) {
	if m.far != nil {
		m.send(o)
	} else {
		m.post(fn)
	}
}

func (m *Match) post(fn func(*room)) {
	inside.RoomOf(m.room.Room).Post(func(any) {
		defer m.room.guard()
		fn(m.room)
	})
}

// call waits for fn, which is quick, so ctx can only keep it from starting.
func (m *Match) call(ctx context.Context, fn func(*room) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	answer := make(chan error, 1)
	m.post(func(r *room) {
		if !r.ended && r.ending == 0 {
			answer <- fn(r)
		}
	})
	select {
	case err := <-answer:
		return err
	case <-m.done:
	}
	select {
	case err := <-answer:
		return err
	default:
		return ErrEnded
	}
}
