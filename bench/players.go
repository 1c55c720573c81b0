package main

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
)

var (
	perPlayerTick = column{"CPU µs/player-tick", "cpu_us", "%.3f"}
	sentDown      = column{"datagrams down", "datagrams_down", "%.2f"}
	sentUp        = column{"up", "datagrams_up", "%.2f"}
	bytesDown     = column{"bytes down", "bytes_down", "%.1f"}
	workDone      = column{"done", "done_share", "%.3f"}
	stranded      = column{"stranded", "stranded", "%.0f"}
)

// A session is one trial of players who act on every tick.
type session struct {
	*meter
	load.Tally
	figures game.Figures // of an Evenstep server
	// ticks is how many were due in the window, for all players together.
	ticks  float64
	sample sample
}

// End asks for the server's figures while its players are still there.
func (s *session) End() (err error) {
	if err = s.meter.End(); err == nil {
		s.figures, err = s.askFigures()
	}
	return err
}

type newPlayer = func(server netip.AddrPort, index int, socket *load.Socket) (load.Player, error)

func play(o options, period time.Duration, target load.Target, m *meter, player newPlayer) (_ *session, err error) {
	work := load.Players{Count: o.players, Warmup: o.warmup, Window: o.window, New: player}
	if !m.probed {
		work.Warmup /= 4 // a floor has nothing to settle
	}
	s := &session{meter: m}
	if s.Tally, err = work.Run(target.Addr, s); err != nil {
		return nil, err
	}
	if s.Updates == 0 {
		return nil, errors.New("no update got through in the window; lengthen it")
	}
	s.ticks = float64(o.players) * o.window.Seconds() / period.Seconds()
	share := m.cpu.Seconds() / m.wall.Seconds()
	s.sample = sample{
		perPlayerTick: share * period.Seconds() * 1e6 / float64(o.players), busy: share, stranded: float64(s.Stranded),
		sentDown: float64(s.Down) / s.ticks, sentUp: float64(s.Up) / s.ticks, bytesDown: float64(s.DownBytes) / s.ticks,
	}
	return s, nil
}

var errNoModel = errors.New("a floor copies the traffic of the row evenstep, so -only must name that too")

// expect fails unless a figure's mean over the rounds is in a range.
func (r results) expect(row string, c column, low, high float64) error {
	values, sum := r.values(c, row), 0.0
	for _, v := range values {
		sum += v
	}
	if mean := sum / float64(len(values)); mean < low || mean > high {
		return fmt.Errorf("the figures do not count: %s has %q at %.4g, outside %g to %g; were both cores idle?", row, c.title, mean, low, high)
	}
	return nil
}

// percentile returns milliseconds.
func percentile(times []time.Duration, share float64) float64 {
	return slices.Sorted(slices.Values(times))[int(share*float64(len(times)-1))].Seconds() * 1e3
}
