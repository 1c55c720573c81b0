package world

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
)

// calls are the game's callbacks, gathered under mu and made after it.
type calls []func()

func (w *World[S]) locked(fn func(*calls)) {
	var due calls
	w.mu.Lock()
	fn(&due)
	w.mu.Unlock()
	for _, call := range due {
		call()
	}
}

func (w *World[S]) fail(due *calls, err error) {
	if w.options.OnError != nil && err != nil {
		*due = append(*due, func() { w.options.OnError(err) })
	}
}

func (w *World[S]) takeWelcome(welcome *syspb.WorldWelcome, seat *client.Seat) {
	if seat == nil {
		return
	}
	w.locked(func(due *calls) {
		w.leave(due)
		ctx, cancel := context.WithCancel(context.Background())
		s := &stay{seat: seat, welcome: welcome, cancel: cancel}
		w.stay = s
		if seat != w.watched {
			w.watched = seat
			seat.OnLeft(func(error) { w.takeEnd(seat) })
		}
		switch m := w.atlas.find(string(welcome.MapHash)); {
		case m != nil:
			w.begin(m, &s.ground)
		case len(welcome.MapHash) > 0:
			go w.download(ctx, s)
		case w.options.Navigator != nil:
			w.begin(nil, w.options.Navigator(seat))
		default:
			w.fail(due, fmt.Errorf("world: %q has no grid, so Options need a Navigator", seat.Kind()))
		}
	})
}

func (w *World[S]) takeEnd(seat *client.Seat) {
	w.locked(func(due *calls) {
		if w.stay != nil && w.stay.seat == seat {
			w.leave(due)
		}
	})
}

func (w *World[S]) download(ctx context.Context, s *stay) {
	m, err := fetchMap(ctx, s.seat, s.welcome)
	w.locked(func(due *calls) {
		switch {
		case w.stay != s, errors.Is(err, wire.ErrNoSeat), errors.Is(err, wire.ErrNoSession):
		case err != nil:
			w.fail(due, err)
		default:
			w.atlas.keep(string(s.welcome.MapHash), m)
			w.begin(m, &s.ground)
		}
	})
}

// begin starts the view, now that there is terrain. The caller holds mu.
func (w *World[S]) begin(m *grid.Map, nav grid.Navigator) {
	s := w.stay
	welcome := s.welcome
	s.ground.cells = m
	s.ground.change(welcome.Blocked, welcome.Opened)
	for _, cells := range s.cells {
		s.ground.change(cells.Blocked, cells.Opened)
	}
	terms := avatar.Terms{
		Generation: uint8(welcome.Generation), Entity: welcome.Entity, TickMs: float64(welcome.TickMs),
		Interval: int64(welcome.IntervalMs), BodyLength: float64(welcome.BodyLength) / motion.Unit,
	}
	for _, ms := range welcome.TierMs {
		terms.TierMs = append(terms.TierMs, float64(ms))
	}
	s.view, s.cells = avatar.New(terms, nav), nil
	w.flush()
}

// leave ends the stay, if there is one. The caller holds mu.
func (w *World[S]) leave(due *calls) {
	s := w.stay
	if s == nil {
		return
	}
	if s.cancel(); s.view != nil {
		s.view.Close()
		w.gather(due)
	}
	if w.stay = nil; w.timer != nil {
		w.timer.Stop()
	}
}

func (w *World[S]) takeCells(cells *syspb.WorldCells, seat *client.Seat) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch s := w.stay; {
	case s == nil || s.seat != seat:
	case s.view == nil:
		s.cells = append(s.cells, cells)
	default:
		s.ground.change(cells.Blocked, cells.Opened)
		s.view.Obstructed(w.now(0))
		w.flush()
	}
}

var errBadUpdate = errors.New("world: an update from the server is malformed")

func (w *World[S]) takeUpdate(update *syspb.WorldUpdate, seat *client.Seat) {
	w.locked(func(due *calls) {
		s := w.stay
		if s == nil || s.seat != seat || s.view == nil {
			return
		}
		if !s.view.Receive(update.Packed, w.now) {
			w.fail(due, errBadUpdate)
		}
		if onWorld := w.options.OnWorld; !s.announced && s.view.Placed() && onWorld != nil {
			*due = append(*due, func() { onWorld(seat) })
		}
		w.gather(due)
		s.announced = s.view.Placed()
		w.flush()
	})
}

// gather turns the view's events into callbacks. The caller holds mu.
func (w *World[S]) gather(due *calls) {
	c, s := &w.options, w.stay
	for _, event := range s.view.Events {
		e := w.outer(event.Entity)
		switch event.Kind {
		case avatar.Displaced:
			if c.OnDisplaced != nil && s.announced {
				*due = append(*due, func() { c.OnDisplaced(Cause(event.Cause)) })
			}
		case avatar.Left:
			e.last = e.pose(time.Now())
			if e.left, e.last.Moving = true, false; c.OnLeave != nil {
				*due = append(*due, func() { c.OnLeave(e) })
			}
		default:
			before := e.state
			if c.OnChange != nil || c.OnError != nil {
				w.fail(due, e.decode())
			}
			if event.Kind == avatar.Entered && c.OnEnter != nil {
				*due = append(*due, func() { c.OnEnter(e) })
			} else if event.Kind == avatar.Changed && c.OnChange != nil {
				*due = append(*due, func() { c.OnChange(e, before) })
			}
		}
	}
	clear(s.view.Events)
	s.view.Events = s.view.Events[:0]
}
