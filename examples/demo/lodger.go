package demo

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
)

// moveTime is how long a town that moves is given to seat its player again.
// Joining meanwhile could open a second town.
const moveTime = 10 * time.Second

// A Lodger keeps a client in a town. A long outage costs it the seat, and so does
// the death of the town's node.
type Lodger struct {
	Client *client.Client
	Args   *pb.TownJoin

	seat *client.Seat
	left chan error // why that seat ended
	due  time.Time  // when to join again
}

// Stay joins a town if that is called for, and reports whether it did. Call it
// every second or so, from one goroutine. A passing fault is no error.
func (l *Lodger) Stay(ctx context.Context) (joined bool, err error) {
	seats := l.Client.Seats()
	if i := slices.IndexFunc(seats, func(s *client.Seat) bool { return s.Kind() == worldKind }); i >= 0 {
		l.keep(seats[i])
		return false, nil
	}
	if l.seat != nil {
		select {
		case reason := <-l.left:
			if l.seat, l.due = nil, time.Now(); errors.Is(reason, wire.ErrMoved) {
				l.due = l.due.Add(moveTime)
			}
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	if time.Now().Before(l.due) {
		return false, nil
	}
	seat, err := l.Client.Join(ctx, client.JoinOptions{Kind: worldKind, Args: l.Args})
	if err == nil {
		l.keep(seat)
		return true, nil
	}
	for _, passing := range []error{wire.ErrUnavailable, wire.ErrOutcomeUnknown, wire.ErrShutdown, wire.ErrRoomLost, wire.ErrRoomClosed, wire.ErrMoved} {
		if errors.Is(err, passing) {
			return false, nil
		}
	}
	return false, err
}

func (l *Lodger) keep(seat *client.Seat) {
	if seat != l.seat {
		left := make(chan error, 1)
		l.seat, l.left = seat, left
		seat.OnLeft(func(reason error) { left <- reason })
	}
}
