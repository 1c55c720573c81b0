package lab

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

var (
	playersFlag = flag.Int("players", fight.MaxPlayers, "how many fight in TestBattle, from 2 to 10")
	inputsFlag  = flag.String("inputs", "", "LMP `file` of recorded people for TestBattle; without one, bots play")
)

const battlePeriod = time.Second / fight.TickRate

// A bout is the scenario of TestBattle, and what its run leaves behind.
type bout struct {
	seed           uint64
	length         int // ticks
	healthy, phone netsim.Profile
	people         [][]bot.Sample // nil for bots

	setup     sim.Setup
	fighters  []*fighter // by place, and then the spectator
	closedAt  []time.Time
	bytesDown []netsim.Traffic // by place, between the first tick and the last
	accused   atomic.Int64
	outcome   battle.Outcome
	recorded  *replay.Replay
}

// TestBattle plays two minutes of the demo's fight, or twelve seconds without
// flags. The default link has 100 ms and, unless a flag describes it, 20 ms of
// jitter and 5% loss.
func TestBattle(t *testing.T) {
	budgeted := netsim.Profile{RTT: 100 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.05}
	b := &bout{seed: seed(t), length: 12 * fight.TickRate, people: recordedPeople(t)}
	if *playersFlag < 2 || *playersFlag > fight.MaxPlayers {
		t.Fatal("-players must be from 2 to 10")
	}
	link := budgeted
	flag.Visit(func(f *flag.Flag) {
		switch f.Name {
		case "rtt", "jitter", "loss":
			link = netsim.Profile{RTT: budgeted.RTT}
			fallthrough
		case "up", "down", "players", "inputs", "report":
			b.length = 120 * fight.TickRate
		}
	})
	b.phone = linkProfile(t, link)
	b.healthy = b.phone
	b.healthy.UpTrace, b.healthy.DownTrace = nil, nil

	synctest.Test(t, b.run)
	if t.Failed() {
		return
	}
	got := b.count(t)
	report(t, got)
	if got.Desyncs+got.Doubled+got.Lost > 0 {
		t.Error("there was a desync, or a command was doubled or silently lost")
	}
	if got.Ticks != b.length || got.Reconnects == 0 || got.SpectatorTicks == 0 {
		t.Error("the scenario did not run in full")
	}
	if b.healthy.RTT > budgeted.RTT || b.healthy.Jitter > budgeted.Jitter || b.healthy.Loss > budgeted.Loss {
		return
	}
	if got.Frozen > 0 || got.LateShare > 0.01 || got.Lead > 3 || got.MaxPrediction > 10 || got.Down > 3000 {
		t.Error("the healthy may have no frozen tick, 1% late inputs, a lead of 3, a prediction of 10 and 3,000 bytes/s")
	}
	if got.ReplayBytes > 0.8 {
		t.Error("a replay may take 0.8 bytes for each player and tick")
	}
}

func recordedPeople(t *testing.T) [][]bot.Sample {
	if *inputsFlag == "" {
		return nil
	}
	data, err := os.ReadFile(*inputsFlag)
	if err != nil {
		t.Fatalf("-inputs: %v", err)
	}
	people, err := bot.ReadLMP(data)
	if err != nil {
		t.Fatalf("-inputs: %v", err)
	}
	if len(people[0]) == 0 {
		t.Fatal("-inputs: the recording has no tick")
	}
	return people
}

// hand returns how a place plays. Those who share a recorded person are spread
// evenly over the recording, which repeats.
func (b *bout) hand(place int) func(uint64, *fight.Arena) bot.Sample {
	if b.people == nil {
		brain := bot.New(b.seed<<8 + uint64(place))
		return func(_ uint64, a *fight.Arena) (s bot.Sample) {
			var kind uint16
			if s.Held, kind = brain.Play(a, place); kind != fight.DoNothing {
				s.Commands = []uint16{kind}
			}
			return s
		}
	}
	n := len(b.people)
	samples, sharing := b.people[place%n], (*playersFlag+n-1)/n
	offset := place / n * len(samples) / sharing
	return func(tick uint64, _ *fight.Arena) bot.Sample { return samples[(offset+int(tick))%len(samples)] }
}

func (b *bout) arena() []byte {
	setup := fight.Setup{Crates: 4, TimeLimit: int32(b.length), Sparring: true}
	setup.Ground, _ = grid.New(24, 16)
	for i := range int32(*playersFlag) {
		setup.Players = append(setup.Players, fight.Player{At: grid.Cell{X: 8 + i%2*8, Y: 4 + i/2*2}, Team: uint8(i % 2)})
	}
	return setup.Encode()
}

func (b *bout) run(t *testing.T) {
	network := netsim.New(b.seed)
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	// The server simulates too, which shows when each tick closes.
	watched, began := fight.Game, make(chan struct{})
	watched.Step = func(a *fight.Arena, tick *sim.Tick[fight.Input]) {
		if b.closedAt = append(b.closedAt, time.Now()); len(b.closedAt) == 1 {
			close(began)
		}
		fight.Game.Step(a, tick)
	}
	kind := battle.Host(srv, watched, battle.Config{Trust: battle.Live, OnDesync: func(*battle.Match, battle.Desync) { b.accused.Add(1) }})

	ctx, stop := context.WithTimeout(t.Context(), 15*time.Minute)
	served, ln := make(chan error, 1), network.Listen()
	if err := srv.ServeLane(network.ListenPacket()); err != nil {
		t.Fatal(err)
	}
	go func() { served <- srv.Serve(ctx, ln) }()
	var playing sync.WaitGroup
	defer func() {
		for _, f := range b.fighters {
			f.client.Close()
		}
		stop()
		playing.Wait()
		if err := <-served; err != nil {
			t.Errorf("shutting down: %v", err)
		}
		time.Sleep(time.Minute) // closing connections linger
	}()
	enter := func(profile netsim.Profile) *fighter {
		f := newFighter(ctx, network.Link(profile), b.hand(len(b.fighters)), &playing)
		b.fighters = append(b.fighters, f)
		if err := f.client.Connect(ctx); err != nil {
			t.Fatalf("logging in: %v", err)
		}
		return f
	}
	roster := []string{enter(b.phone).client.UserID()}
	for len(roster) < *playersFlag {
		roster = append(roster, enter(b.healthy).client.UserID())
	}
	time.Sleep(2 * time.Second) // in a lobby

	b.setup = sim.Setup{Seed: b.seed<<1 | 1, Players: int32(len(roster)), Data: b.arena()}
	folder, err := replay.OpenFolder(t.TempDir(), replay.FolderConfig{})
	if err != nil {
		t.Fatal(err)
	}
	rec := b.record(t, folder, roster)
	b.fighters[1].recorder = rec
	defer rec.End(replay.End{Abort: "the test failed"})
	match, err := kind.Start(ctx, battle.Options{Roster: roster, Seed: b.setup.Seed, Data: b.setup.Data})
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-began:
	case <-match.Done():
		t.Fatalf("the match never began: %+v", match.Outcome())
	}
	before, third := b.traffic(), time.Duration(b.length)*battlePeriod/3

	time.Sleep(third)
	phone := b.fighters[0].link
	phone.Silence(netsim.Both)
	time.Sleep(time.Second)
	phone.Cut()
	phone.Restore()
	time.Sleep(third / 2)
	if err := match.Watch(ctx, enter(b.healthy).client.UserID()); err != nil {
		t.Fatalf("seating the spectator: %v", err)
	}

	<-match.Done()
	b.outcome, b.bytesDown = match.Outcome(), b.traffic()
	for i, was := range before {
		b.bytesDown[i].Sent.Bytes -= was.Sent.Bytes
		b.bytesDown[i].StreamBytes -= was.StreamBytes
	}
	for i, f := range b.fighters {
		select {
		case <-f.done:
		case <-ctx.Done():
			t.Fatalf("client %d never came to the end", i)
		}
	}
	rec.End(replay.End{Hash: b.outcome.Hash})
	_, recording := rec.Wait(ctx)
	file, loading := replay.Load(ctx, folder, "lab")
	if b.recorded, err = replay.Parse(file); err != nil || recording != nil {
		t.Fatalf("recording: %v", errors.Join(recording, loading, err))
	}
}

func (b *bout) traffic() (down []netsim.Traffic) {
	for _, f := range b.fighters[:b.setup.Players] {
		down = append(down, f.link.Stats().Down)
	}
	return down
}

// record uses a recorder at the match's pace, so that its flushes are paid for.
func (b *bout) record(t *testing.T, folder replay.Store, roster []string) *recorder.Recorder {
	description, err := fight.Game.Describe()
	if err != nil {
		t.Fatal(err)
	}
	return recorder.Record(folder, replay.Header{
		Description: description, Match: "lab", Start: time.Now(), TickRate: fight.TickRate,
		Seed: b.setup.Seed, Players: b.setup.Players, Data: b.setup.Data, Roster: slices.Clone(roster),
	}, recorder.Options{})
}
