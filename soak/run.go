package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/pause"
)

const (
	// Each second these shares of the crowd are replaced, and cut.
	churnShare, cutShare = 0.002, 0.005
	loginSpacing         = 10 * time.Millisecond
	// The warm-up has each kind of place, so that what is made once is in the baseline.
	warmUpBots, warmUpFor = 100, 10 * time.Second
	// coolDownFor lets parked goroutines end, which would hide a leak of as many.
	coolDownFor = 25 * time.Second
	// restWithin outlasts goneAfter, a fight that was left, and the watch for strain.
	restWithin = 3 * time.Minute
)

// periods are those of the demo's kinds of room.
var periods = map[string]time.Duration{"town": time.Second / 15, "fight": time.Second / fight.TickRate}

func (o options) run(ctx context.Context, dir string, r *report) (err error) {
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	s := &stage{dir: dir}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(o, log); err != nil {
		return err
	}
	if o.sabotaged {
		sabotageBots()
	}

	say("warming up with %d bots", warmUpBots)
	warm := gather(ctx, s, warmUpBots)
	pause.For(ctx, warmUpFor)
	warm.disperse()
	pause.For(ctx, coolDownFor)
	if r.Before, err = s.rest(ctx, "before", func(usage) bool { return true }); err != nil {
		return err
	}
	say("the baseline is %+v", r.Before)

	if err := o.play(ctx, s, r); err != nil {
		return err
	}
	say("all bots have left")
	if r.After, err = s.rest(ctx, "after", func(now usage) bool { return now.near(r.Before) || o.sabotaged }); err != nil {
		return err
	}
	all, err := s.scrape(ctx)
	r.Desyncs, r.Panics = all.sum("battle_desyncs_total"), all.sum("panics_total")
	return err
}

func gather(ctx context.Context, s *stage, size int) *crowd {
	c, ramp := newCrowd(s, size), time.Duration(size)*loginSpacing
	c.bring(ctx, size, ramp, func(index int) int { return index })
	c.awaitLives(ctx, size)
	await(ctx, 10*time.Second, 100*time.Millisecond, func() bool { return c.connected() == 1 })
	return c
}

func (c *crowd) awaitLives(ctx context.Context, lives int) {
	for c.counted().lives < lives && pause.For(ctx, 100*time.Millisecond) {
	}
}

// rest returns the usage of a server without sessions or rooms once it is
// settled, or else when time is up.
func (s *stage) rest(ctx context.Context, when string, settled func(usage) bool) (now usage, err error) {
	await(ctx, restWithin, 3*time.Second, func() bool {
		now, err = s.usage(ctx)
		return err != nil || now.Sessions+now.Rooms == 0 && settled(now)
	})
	return now, errors.Join(err, s.snapshot(ctx, when))
}

// play is the part of the run in which the crowd is there.
func (o options) play(ctx context.Context, s *stage, r *report) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := gather(ctx, s, o.bots)
	say("%d bots play for %v", o.bots, o.duration)
	cutting, stopCutting := context.WithCancel(ctx)
	go func() {
		for pause.For(cutting, time.Duration(float64(time.Second)/cutShare/float64(o.bots))) {
			c.cut()
		}
	}()
	err := o.hold(ctx, s, c, r)
	if err == nil {
		err = o.overload(ctx, s, c, r)
	}
	if stopCutting(); err != nil {
		stop()
	}
	c.disperse()
	t := c.counted()
	r.Lives, r.Dropped, r.Cuts, r.Causes = t.lives, t.dropped, t.cuts, t.causes
	r.SentUp, r.SentDown, r.Lost, r.Misplaced, r.Resyncs = t.up, t.down, t.lost, t.misplaced, t.causes["resync"]
	r.Stayed = 1 - float64(t.dropped)/float64(max(t.lives, 1))
	return err
}

func (o options) hold(ctx context.Context, s *stage, c *crowd, r *report) error {
	first, err := s.scrape(ctx)
	if err != nil {
		return err
	}
	newcomers := int(churnShare * float64(o.bots) * o.duration.Seconds())
	c.bring(ctx, newcomers, o.duration, func(int) int { return rand.N(o.bots) })
	last, samples, start := first, 0.0, time.Now()
	for told := start; time.Since(start) < o.duration; {
		if !pause.For(ctx, time.Second) {
			return ctx.Err()
		}
		if last, err = s.scrape(ctx); err != nil {
			return err
		}
		connected, fighting := c.connected(), last.sum(`seats{kind="fight"}`)
		samples++
		r.Connected += (connected - r.Connected) / samples
		r.Fighting += (float64(fighting) - r.Fighting) / samples
		if time.Since(told) >= 30*time.Second {
			told = time.Now()
			say("%.1f%% connected, %d in fights, %d goroutines, %d MiB resident",
				100*connected, fighting, last.sum("go_goroutines"), last.sum("process_resident_memory_bytes")>>20)
		}
	}
	r.Seconds = time.Since(start).Seconds()
	grown := func(series string) int { return last.sum(series) - first.sum(series) }
	r.ServerCores = float64(grown("process_cpu_seconds_total")) / r.Seconds
	r.Resumes, r.BattleTicks, r.TicksSkipped = grown(`resumes_total{result="resumed"}`), grown("battle_ticks_total"), grown("ticks_skipped_total")
	r.HeldEarly = last.sum("overload_logins_total")
	r.TickP99, r.Transports = make(map[string]float64), make(map[string]int)
	for kind := range periods {
		r.TickP99[kind] = 1000 * last.ticks(kind).Since(first.ticks(kind)).Quantile(0.99)
	}
	for _, name := range transports {
		r.Transports[name] = last.sum(`connections{transport="` + name + `"}`)
	}
	c.awaitLives(ctx, o.bots+newcomers)
	if r.Loaded, err = s.usage(ctx); err != nil {
		return err
	}
	return s.snapshot(ctx, "loaded")
}
