package main

import (
	"context"
	"runtime"
	"strings"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/soak/internal/pb"
	"github.com/evenstep/evenstep/wire"
)

const (
	// surgePerCore newcomers arrive each second, until the server has refused
	// them for surgeBeyond, or for longestSurge in all.
	surgePerCore = 5
	surgeBeyond  = 15 * time.Second
	longestSurge = time.Minute
	workEvery    = 250 * time.Millisecond
)

// overload adds bots whose requests are dear to the server and cheap to them.
// Plain ones would run their own process out of CPU first.
func (o options) overload(ctx context.Context, s *stage, c *crowd, r *report) error {
	say("ramping up to overload")
	before, dropped, connected := r.Loaded.Sessions, c.counted().dropped, c.connected()
	surging, stop := context.WithCancel(ctx)
	defer stop()
	var err error
	var shutAt time.Time
	var last scrape
	surge, _ := evensteptest.Bots{ // its settings are right
		Count: surgePerCore * runtime.GOMAXPROCS(0) * int(longestSurge.Seconds()), Ramp: longestSurge, Duration: longestSurge + time.Second,
		Config: func(int) client.Config { return client.Config{URL: s.Game} },
		Play:   o.burden,
		Progress: func(evensteptest.Report) {
			if surging.Err() != nil {
				return
			}
			if last, err = s.scrape(ctx); shutAt.IsZero() && last.sum("overload") == 2 {
				shutAt, r.ShutAt = time.Now(), last.sum("sessions")
				say("new logins are held back at %d sessions, up from %d", r.ShutAt, before)
			}
			r.LongestQueue = max(r.LongestQueue, last.sum("login_queue"))
			r.ConnectedInOverload = min(c.connected()/max(connected, 0.01), 1)
			if err != nil || !shutAt.IsZero() && time.Since(shutAt) > surgeBeyond {
				stop()
			}
		},
	}.Run(surging)
	r.Refused, r.ToldFull = last.sum(`overload_logins_total{result="refused"}`), surge.Causes["connect: "+wire.ErrServerFull.Key]
	r.DroppedInOverload = c.counted().dropped - dropped + surge.Causes["resync"]
	for cause, n := range surge.Causes {
		if strings.HasPrefix(cause, "session ended") {
			r.DroppedInOverload += n
		}
	}

	late := client.New(client.Config{URL: s.Game})
	defer late.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	r.Reopened = late.Connect(ctx) == nil
	return err
}

func (o options) burden(ctx context.Context, bot *evensteptest.Bot) error {
	go func() {
		for pause.For(ctx, workEvery) {
			_, _ = client.Call(ctx, bot, &pb.WorkReq{Microseconds: uint32(o.work.Microseconds())}) // only its cost matters
		}
	}()
	return demo.Hurry(ctx, bot)
}
