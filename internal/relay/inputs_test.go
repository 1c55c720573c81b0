package relay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

// A desk is a relay whose one player's packets are written by hand.
type desk struct {
	*relay.Relay
	rules  lockstep.Rules
	peer   *relay.Peer
	start  []byte
	seen   *lockstep.History // nil to ignore what is sent
	writer lockstep.Writer
}

func (d *desk) Start(message []byte) { d.start = slices.Clone(message) }
func (d *desk) Feed(message []byte)  { d.Packet(message) }
func (d *desk) Packet(message []byte) {
	if d.seen != nil {
		_, _ = d.seen.Merge(message)
	}
}

func newDesk(open uint64) *desk {
	game, _ := sumgame.Game.Describe()
	d := &desk{rules: lockstep.Rules{Players: 1, InputSize: 3, Rate: 30, Slots: 3, Commands: 2, Tolerance: 3, HashEvery: 30}}
	d.seen = lockstep.NewHistory(&d.rules, 0)
	d.Relay = relay.New(relay.Config{Identity: game.Identity, Rules: d.rules, Exclusive: game.Exclusive, Taken: []bool{true}, Repeat: 2})
	d.peer = d.Attach(0, d)
	_ = d.Ready(d.peer, &lockstep.Report{Identity: game.Identity})
	for d.Ticks() < open {
		d.Advance(0)
	}
	return d
}

func (d *desk) send(in *lockstep.Input) {
	d.writer.Reset()
	d.rules.WriteInput(&d.writer, in)
	if err := d.Receive(d.peer, d.writer.Bytes(), 0); err != nil {
		panic(err)
	}
}

func (d *desk) ticks(from uint64, each func(*lockstep.Tick)) {
	for n, tick := uint64(0), d.rules.NewTick(); n < d.seen.End(); n++ {
		if d.seen.Read(n, tick); n >= from {
			each(tick)
		}
	}
}

// A command is its kind's letter and its tick. Tick 10 is open, and all ask for slot 1.
func TestWhatBecomesOfCommands(t *testing.T) {
	for sent, want := range map[string]string{
		"a11 p11":     "a11.1 p11.1",
		"a11 u11 p11": "excluded#1 a11.1 p11.1",
		"p11 p11 p11": "too_many#2 p11.1 p11.1",
		"a7":          "a10.0",
		"a6":          "late#0",
		"a8 u9 a10":   "a10.0 u11.0 a12.0",
		"a7 u7 a8 u8": "a10.0 excluded#1 excluded#3 a11.0",
		"p12 p10":     "p12.1 p12.1",
		"p138 p10":    "p10.1 early#0",
	} {
		d, in := newDesk(10), lockstep.Input{}
		for word := range strings.FieldsSeq(sent) {
			c := lockstep.Timed{Command: sim.Command{Slot: 1, Kind: uint16(strings.IndexByte("aup", word[0]))}}
			_, _ = fmt.Sscan(word[1:], &c.Tick)
			in.Commands = append(in.Commands, c)
		}
		for range 8 {
			d.send(&in)
			d.Advance(0)
		}
		var got []string
		d.ticks(0, func(tick *lockstep.Tick) {
			for _, c := range tick.Commands {
				got = append(got, fmt.Sprintf("%c%d.%d", "aup"[c.Kind], tick.Number, c.Slot))
			}
			for _, drop := range tick.Drops {
				got = append(got, fmt.Sprintf("%v#%d", drop.Fate, drop.Seq))
			}
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", sent, got, want)
		}
	}
}

func TestAMissingInputIsRepeatedAndThenNeutral(t *testing.T) {
	d := newDesk(10)
	d.send(&lockstep.Input{First: 10, Count: 1, Held: []byte{7, 0, 0}})
	d.send(&lockstep.Input{First: 10, Count: 1, Held: []byte{8, 0, 0}})
	d.send(&lockstep.Input{First: 11 + lockstep.MaxAhead, Count: 1, Held: []byte{9, 0, 0}})
	for range 4 {
		d.Advance(0)
	}
	d.send(&lockstep.Input{First: 12, Count: 1, Held: []byte{5, 0, 0}})
	d.Advance(0)
	got := ""
	d.ticks(10, func(tick *lockstep.Tick) { got += fmt.Sprintf("%d %d", tick.Held[0], tick.Presence) })
	if want := "7 [0]7 [0]7 [0]0 [1]5 [0]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEarlyInputsCloseTicksOnlyUpToTheLead(t *testing.T) {
	d := newDesk(10)
	d.send(&lockstep.Input{First: 10, Count: 100, Held: make([]byte, 300)})
	for clock := uint64(11); clock < 20; clock++ {
		if d.Advance(0); d.Ticks() != clock+relay.MaxLead {
			t.Fatalf("%d ticks have closed at %d", d.Ticks(), clock)
		}
	}
}

// Whatever either end is sent, it goes on and keeps its bounds.
func FuzzBothEnds(f *testing.F) {
	d := newDesk(3)
	d.send(&lockstep.Input{First: 3, Count: 1, Held: []byte{1, 2, 3}, Commands: []lockstep.Timed{{Tick: 4}}})
	var w lockstep.Writer
	d.seen.Write(&w, lockstep.Run{To: 3, Head: 3, HasSkew: true})
	f.Add(d.writer.Bytes(), w.Bytes())
	f.Add(d.start, d.start)
	f.Fuzz(func(t *testing.T, a, b []byte) {
		d := newDesk(3)
		p, err := player.New(sumgame.Game, d.start, player.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for i, message := range [][]byte{a, b, a, b} {
			_, _ = d.Receive(d.peer, message, 0), p.Receive(message)
			_, _ = p.Command(sumgame.Potion, [4]int64{})
			d.Advance(0)
			p.Frame(int64(i) * second)
			if len(p.TakeInput()) > lockstep.MaxInput || p.Stats().Prediction > 10 || d.Ticks() > uint64(4+i+relay.MaxLead) {
				t.Fatalf("tick %d, %+v", d.Ticks(), p.Stats())
			}
		}
	})
}
