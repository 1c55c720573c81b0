package evensteptest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/pause"
)

// Bots describes a run of many clients. Count, Config and Play are required.
// The functions are called concurrently for different bots.
type Bots struct {
	Count int
	// Ramp is the time over which the bots start, evenly spaced.
	Ramp time.Duration
	// Duration is the length of the whole run, and must exceed Ramp. With 0 the
	// run lasts until its context ends or every Play has returned.
	Duration time.Duration

	// Config returns the configuration of the bot with that index.
	Config func(index int) client.Config
	// Subscribe runs before a bot's login, so that [client.On] misses nothing.
	Subscribe func(*Bot)
	// Play is the behaviour of a bot that has logged in. It must return when
	// ctx ends, which it does with the run or with the bot's session. An error
	// is counted, unless it is that of ctx. The bot then logs out.
	Play func(ctx context.Context, bot *Bot) error
	// Progress gets the figures so far once a second, on Run's goroutine.
	Progress func(Report)
}

// Run plays the bots and returns when all have logged out. A bot has 10 seconds
// to log in. Ending ctx ends the run early, with the figures so far.
//
// What goes wrong for a bot is in the report. The error is for a mistake in b.
func (b Bots) Run(ctx context.Context) (Report, error) {
	if err := b.check(); err != nil {
		return Report{}, err
	}
	playing := ctx
	if b.Duration > 0 {
		var cancel context.CancelFunc
		playing, cancel = context.WithTimeout(ctx, b.Duration)
		defer cancel()
	}
	figures := newTally()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		var running sync.WaitGroup
		defer running.Wait()
		for index := range b.Count {
			if !pause.For(playing, time.Until(figures.start.Add(b.Ramp/time.Duration(b.Count)*time.Duration(index)))) {
				return
			}
			bot := newBot(ctx, index, b.Config(index), figures)
			running.Go(func() { bot.live(playing, &b) })
		}
	}()

	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-finished:
			return figures.report(), nil
		case <-ticker.C:
			if b.Progress != nil {
				b.Progress(figures.report())
			}
		}
	}
}

func (b Bots) check() error {
	switch {
	case b.Count < 1:
		return fmt.Errorf("evensteptest: Bots.Count is %d; it must be at least 1", b.Count)
	case b.Config == nil || b.Play == nil:
		return errors.New("evensteptest: Bots needs both Config and Play")
	case b.Ramp < 0 || b.Duration < 0:
		return errors.New("evensteptest: Bots.Ramp and Bots.Duration must not be negative")
	case b.Duration > 0 && b.Ramp >= b.Duration:
		return fmt.Errorf("evensteptest: Bots.Ramp is %v; it must be shorter than the Duration of %v, which includes it", b.Ramp, b.Duration)
	}
	return nil
}
