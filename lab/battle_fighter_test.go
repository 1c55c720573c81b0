package lab

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

// A fighter is one client of TestBattle, and what a game could see through it.
// Read what it noted after done.
type fighter struct {
	client   *client.Client
	link     *netsim.Link
	hand     func(uint64, *fight.Arena) bot.Sample
	recorder *recorder.Recorder
	connects atomic.Int64
	done     chan struct{}

	inputs    []givenInput
	commands  map[uint64]givenCommand // by id
	refused   int
	notices   []play.Notice
	confirmed []rollback.Confirmation

	shown, prediction int
	blend             float64
	drawnAt           time.Time
	still             time.Duration

	stats play.Stats
	err   error
}

type givenInput struct {
	tick uint64
	held fight.Input
	at   time.Time
}

type givenCommand struct {
	tick uint64
	kind uint16
}

type fightMatch = play.Match[fight.Arena, fight.Input]

func newFighter(ctx context.Context, link *netsim.Link, hand func(uint64, *fight.Arena) bot.Sample, playing *sync.WaitGroup) *fighter {
	f := &fighter{link: link, hand: hand, done: make(chan struct{}), commands: make(map[uint64]givenCommand)}
	f.client = client.New(client.Config{URL: "lab:7470", Dial: link.Dial, OnState: func(state client.State, _ error) {
		if state == client.Connected {
			f.connects.Add(1)
		}
	}})
	play.Listen(f.client, fight.Game, play.Options{}, func(m *fightMatch, err error) {
		playing.Go(func() {
			defer close(f.done)
			if f.err = err; err == nil {
				f.play(ctx, m)
			}
		})
	})
	return f
}

func (f *fighter) play(ctx context.Context, m *fightMatch) {
	m.Poll = func(tick uint64, a *fight.Arena) fight.Input {
		s := f.hand(tick, a)
		f.inputs = append(f.inputs, givenInput{tick, s.Held, time.Now()})
		for _, kind := range s.Commands {
			if id, err := m.Command(kind); err == nil {
				f.commands[id] = givenCommand{tick, kind}
			} else {
				f.refused++
			}
		}
		return s.Held
	}
	m.OnConfirmed = func(c rollback.Confirmation) {
		in := c.Inputs
		f.recorder.Tick(in)
		c.Inputs = &sim.Inputs{Number: in.Number, Held: bytes.Clone(in.Held), Presence: slices.Clone(in.Presence), Commands: slices.Clone(in.Commands)}
		f.confirmed = append(f.confirmed, c)
	}
	_, f.err = m.Play(ctx, f.draw)
	f.stats = m.Stats()
}

func (f *fighter) draw(frame *play.Frame[fight.Arena]) {
	f.notices = append(f.notices, frame.Notices...)
	tick := int(frame.Tick)
	if n := len(f.confirmed); n == 0 {
		f.prediction = max(f.prediction, tick)
	} else {
		f.prediction = max(f.prediction, tick-1-int(f.confirmed[n-1].Inputs.Number))
	}
	if tick > 0 && tick == f.shown && frame.Blend == f.blend && frame.Current.Phase != fight.Over {
		f.still += time.Since(f.drawnAt)
	}
	f.shown, f.blend, f.drawnAt = tick, frame.Blend, time.Now()
}
