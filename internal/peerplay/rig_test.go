package peerplay

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

const (
	ms     = lockstep.Millisecond
	second = lockstep.Second
)

// A hash of the public key and the message stands in for Ed25519, which the
// tests of package p2p use.
func init() {
	seal := func(key, message []byte) []byte {
		sum := sha256.Sum256(slices.Concat(key, message))
		return slices.Concat(sum[:], sum[:])
	}
	sign = func(key ed25519.PrivateKey, message []byte) []byte { return seal(key[ed25519.SeedSize:], message) }
	verify = func(key ed25519.PublicKey, message, signature []byte) bool {
		return bytes.Equal(seal(key, message), signature)
	}
}

// A rig is a match on a network of its own, in steps of an eighth of a tick.
type rig struct {
	testing.TB
	random       *rand.Rand
	rules        lockstep.Rules
	setup        sim.Setup
	trip, jitter int64 // one way
	loss         float64

	now      int64
	steps    int
	umpire   *Umpire
	bots     []*bot
	flying   []flight
	verdict  Verdict
	offences []string
	stalls   int
}

type flight struct {
	at       int64
	from, to int
	data     []byte
}

type letter[T any] struct {
	at      int64
	message T
}

type bot struct {
	*Peer
	place          int
	stalled, cut   bool // runs no frames; has lost the server
	deaf           [MaxPlayers]bool
	fast           int64 // its clock gains one part in so many
	up             []letter[*syspb.PeerReport]
	down           []letter[*syspb.PeerState]
	lie            func(*syspb.PeerReport) *syspb.PeerReport
	poll           func(tick uint64)
	given, noticed int
	counted        uint64 // the tick of the newest confirmed event
	ran            []player.Notice
	ticks          []sim.Inputs
}

func newRig(t testing.TB, seed uint64, players, rate int, length uint64) *rig {
	r := &rig{
		TB: t, random: rand.New(rand.NewPCG(seed, 0)), trip: 40 * ms,
		rules: lockstep.Rules{Players: players, InputSize: 3, Rate: rate, Slots: 3, Commands: 4, Tolerance: 9, HashEvery: 1},
		setup: sim.Setup{Seed: seed, Players: int32(players), Data: sumgame.Data(length, 0)},
	}
	r.umpire = NewUmpire(Config{
		Match: "m", Rules: r.rules, Exclusive: sumgame.Game.Exclusive, Seed: seed, LoadTimeout: 2 * second, StallTimeout: 3 * second, MaxDuration: 120 * second,
		Send: func(place int, state *syspb.PeerState) {
			r.bots[place].down = append(r.bots[place].down, letter[*syspb.PeerState]{r.now + r.trip, state})
		},
		OnStall: func(int) { r.stalls++ },
		OnOffence: func(place int, offence Offence, _ uint64, expelled bool) {
			if r.offences = append(r.offences, fmt.Sprint(place, []string{"", " wrong", " forged", " two", " unsteady"}[offence])); expelled {
				r.bots[place].Close()
			}
		},
	})
	r.bots = make([]*bot, players)
	for place := range players {
		r.load(place, sumgame.Game)
	}
	return r
}

// load starts a player's app, or reloads it.
func (r *rig) load(place int, program sim.Program) *bot {
	d, _ := program.Describe()
	var w lockstep.Writer
	(&lockstep.Start{Identity: d.Identity, Rules: r.rules, Seed: r.setup.Seed, Data: r.setup.Data, Place: place}).Write(&w)
	key := make([]byte, ed25519.PrivateKeySize)
	for i := range key {
		key[i] = byte(r.random.Uint32())
	}
	b := &bot{place: place}
	b.poll = func(uint64) {
		if r.random.IntN(3) == 0 {
			_ = b.Player().SetHeld([]byte{byte(r.random.Uint32()), 0, 0})
		}
		if r.random.IntN(8) == 0 {
			b.command(uint16(r.random.IntN(3)))
		}
	}
	var err error
	b.Peer, err = NewPeer(program, "m", w.Bytes(), key, player.Options{
		Poll: func(tick uint64) { b.poll(tick) },
		OnConfirmed: func(c rollback.Confirmation) {
			if in := c.Inputs; in.Number == uint64(len(b.ticks)) {
				b.ticks = append(b.ticks, sim.Inputs{Held: slices.Clone(in.Held), Presence: slices.Clone(in.Presence), Commands: slices.Clone(in.Commands)})
			} else if b.Player().Stats().Resyncs == 0 || in.Number < uint64(len(b.ticks)) {
				r.Errorf("place %d confirmed tick %d after %d ticks", place, in.Number, len(b.ticks))
			}
		},
	})
	r.bots[place] = b
	r.umpire.Mute(place)
	if err = cmp.Or(err, r.umpire.Hello(place, key[ed25519.SeedSize:])); err != nil {
		r.Fatal(err)
	}
	return b
}

func (b *bot) command(kind uint16) {
	if _, err := b.Player().Command(kind, [4]int64{int64(b.given)}); err == nil {
		b.given++
	}
}

func (b *bot) clock(now int64) int64 {
	if b.fast != 0 {
		return now + now/b.fast
	}
	return now
}

func (r *rig) leave(place int) {
	r.bots[place].Close()
	r.umpire.Leave(place)
}

func (r *rig) step() {
	r.steps++
	r.now += r.rules.Period() / 8
	r.flying = slices.DeleteFunc(r.flying, func(f flight) bool {
		if b := r.bots[f.to]; f.at <= r.now && !b.stalled && !b.deaf[f.from] {
			_ = b.Receive(f.from, f.data, b.clock(r.now))
		}
		return f.at <= r.now
	})
	for _, b := range r.bots {
		for ; len(b.up) > 0 && b.up[0].at <= r.now && !b.cut; b.up = b.up[1:] {
			if err := r.umpire.Report(b.place, b.up[0].message); err != nil && b.lie == nil {
				r.Fatalf("place %d's report: %v", b.place, err)
			}
		}
		if !b.stalled && (r.steps+b.place)%4 == 0 {
			r.frame(b)
		}
	}
	if r.steps%8 == 0 {
		r.umpire.Advance(r.now)
		r.settle()
	}
}

func (r *rig) frame(b *bot) {
	for ; len(b.down) > 0 && b.down[0].at <= r.now && !b.cut; b.down = b.down[1:] {
		if err := b.ReceiveState(b.down[0].message); err != nil && b.lie == nil {
			r.Fatalf("place %d's state: %v", b.place, err)
		}
	}
	b.Frame(b.clock(r.now))
	for _, e := range b.Player().TakeEvents() {
		if e.Status != rollback.Confirmed || e.Final || b.Player().Phase() >= player.Finished {
			continue
		}
		if e.ID.Tick < b.counted {
			r.Fatalf("seed %d: place %d confirmed an event of tick %d again", r.setup.Seed, b.place, e.ID.Tick)
		}
		b.counted = e.ID.Tick
	}
	for _, n := range b.Player().TakeNotices() {
		if b.noticed++; n.Fate == lockstep.Ran {
			b.ran = append(b.ran, n)
		}
	}
	for to := range r.bots {
		if data := b.TakeDatagram(to); data != nil && r.random.Float64() >= r.loss {
			r.flying = append(r.flying, flight{r.now + r.trip + r.random.Int64N(r.jitter+1), b.place, to, bytes.Clone(data)})
		}
	}
	report := b.TakeReport()
	if report != nil && b.lie != nil {
		report = b.lie(report)
	}
	if report != nil {
		b.up = append(b.up, letter[*syspb.PeerReport]{r.now + r.trip, report})
	}
}

func (r *rig) simulate(history *lockstep.History) *referee.Findings {
	found, err := (&referee.Rerun{Program: sumgame.Game, Setup: r.setup, Rules: r.rules, History: history}).Run()
	if err != nil {
		r.Fatal(err)
	}
	return found
}

func (r *rig) settle() {
	if v, appeal := r.umpire.Settle(); appeal != nil {
		r.umpire.Learn(r.simulate(appeal))
	} else if v.Ending != 0 {
		r.verdict = v
		r.umpire.End(v.End)
	}
}

func (r *rig) wait(d int64) {
	for end := r.now + d; r.now < end; {
		r.step()
	}
}

func (r *rig) until(done func() bool) {
	r.Helper()
	for limit := r.now + 100*second; !done(); r.step() {
		if r.now > limit {
			r.Fatalf("seed %d: the match is stuck after %d ticks: %+v", r.setup.Seed, r.umpire.Ticks(), r.bots[0].Player().Stats())
		}
	}
}

// finish plays to the end, which must be what the ledger simulates to, and
// everyone's who is still there.
func (r *rig) finish(offences ...string) {
	r.Helper()
	r.until(func() bool { return r.verdict.Ending != 0 })
	if truth := r.simulate(r.umpire.History()).Result; truth == nil || r.verdict.Result != *truth || !slices.Equal(r.offences, offences) {
		r.Fatalf("seed %d: the verdict is %+v with the offences %q; want %+v and %q", r.setup.Seed, r.verdict, r.offences, truth, offences)
	}
	for _, b := range r.bots {
		if b.closed || b.stalled || b.lie != nil || r.umpire.seats[b.place].named {
			continue
		}
		r.until(func() bool { return b.Player().Phase() == player.Over })
		if s := b.Player().Stats(); s.Hash != r.verdict.Hash || b.Player().End() != r.verdict.End || b.given != b.noticed || s.MaxPrediction > b.pace.options.MaxPrediction {
			r.Errorf("seed %d, place %d: %+v, %d commands, %d notices; want the hash %d", r.setup.Seed, b.place, s, b.given, b.noticed, r.verdict.Hash)
		}
	}
}

// first returns the first tick on which a bot saw a place with a flag, or -1.
func (b *bot) first(place int, flag sim.Presence) int {
	return slices.IndexFunc(b.ticks, func(in sim.Inputs) bool { return in.Presence[place]&flag != 0 })
}
