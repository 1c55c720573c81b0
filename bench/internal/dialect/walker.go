package dialect

import (
	"errors"
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
	"github.com/evenstep/evenstep/bench/internal/stroll"
	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim/grid"
)

var (
	welcomeID = (*syspb.WorldWelcome)(nil).WireType().ID
	updateID  = (*syspb.WorldUpdate)(nil).WireType().ID
)

type walker struct {
	*seated
	nav    grid.Navigator
	walker *stroll.Walker // nil before the welcome
	origin time.Duration
	clock  avatar.Clock
	wakeAt time.Duration
	update syspb.WorldUpdate
}

// Walker returns a player who joins the world and walks about.
func Walker(index int, socket *load.Socket, nav grid.Navigator) (_ load.Player, err error) {
	w := &walker{nav: nav}
	w.seated, err = newSeated(World, index, socket, w)
	return w.seated, err
}

func (w *walker) enter() error { return w.call(link.Encode(&syspb.RoomJoinReq{Kind: game.WorldKind})) }

func (w *walker) take(m *frame.Message) error {
	switch {
	case m.ID == welcomeID && w.walker == nil:
		var welcome syspb.WorldWelcome
		err := welcome.UnmarshalVT(m.Body)
		terms := avatar.Terms{
			Generation: uint8(welcome.Generation), Entity: welcome.Entity, TickMs: float64(welcome.TickMs),
			Interval: int64(welcome.IntervalMs), BodyLength: float64(welcome.BodyLength) / motion.Unit,
		}
		for _, ms := range welcome.TierMs {
			terms.TierMs = append(terms.TierMs, float64(ms))
		}
		w.walker, w.seat, w.origin = stroll.New(terms, w.nav), m.Seat, time.Duration(welcome.OriginMs)*time.Millisecond
		return err
	case m.ID == updateID && w.walker != nil:
		w.wakeAt = 0
		return errors.Join(w.update.UnmarshalVT(m.Body), w.walker.Take(w.update.Packed, w.worldTime), w.frame())
	}
	return unexpected(m)
}

func (w *walker) worldTime(atLeast float64) float64 {
	return w.clock.Read(w.now.Seconds()*1e3, (w.link.Clock.PeerTime(w.now)-w.origin).Seconds()*1e3, atLeast)
}

func (w *walker) frame() error {
	if w.now < w.wakeAt || w.walker == nil {
		return nil
	}
	now := w.worldTime(0)
	input := w.walker.Step(now)
	w.wakeAt = w.now + time.Duration(min(w.walker.Next()-now, 1000)*1e6)
	if len(input) == 0 {
		return nil
	}
	return w.send(&syspb.WorldInput{Packed: input})
}

func (w *walker) playing() bool { return w.walker != nil && w.walker.Placed() }

func (w *walker) count(t *load.Tally) {
	if w.walker != nil {
		t.Updates, t.Moves, t.InView = t.Updates+w.walker.Updates, t.Moves+w.walker.Moves, t.InView+w.walker.Others()
	}
}
