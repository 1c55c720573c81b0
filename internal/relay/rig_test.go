package relay_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

const (
	ms     = lockstep.Millisecond
	second = lockstep.Second
)

// A rig is a whole match between the cores, on a clock of its own.
type rig struct {
	t       *testing.T
	rand    *rand.Rand
	config  relay.Config
	relay   *relay.Relay
	referee *referee.Referee
	seats   []*seat
	now     int64
	agenda  []appointment // by time

	ticks   []sim.Inputs
	desyncs []referee.Desync
	verdict *referee.Verdict
	encoded int // snapshots
}

type appointment struct {
	at int64
	do func()
}

type match struct {
	players, rate, hashEvery int
	length                   uint64
	padding                  int
	strict, simulate         bool
	spectatorDelay           int
	seed                     uint64
}

func newRig(t *testing.T, m match) *rig {
	t.Helper()
	d, err := sumgame.Game.Describe()
	if err != nil {
		t.Fatal(err)
	}
	if m.rate == 0 {
		m.rate = 30
	}
	if m.hashEvery == 0 {
		m.hashEvery = m.rate
	}
	rules := lockstep.Rules{Players: m.players, InputSize: d.InputSize, Rate: m.rate, Slots: 3, Commands: 4, HashEvery: m.hashEvery, Strict: m.strict}
	rules.Tolerance = rules.Ticks(300 * ms)
	r := &rig{t: t, rand: rand.New(rand.NewPCG(m.seed, 1)), now: 1234567 * ms}
	r.config = relay.Config{
		Identity: d.Identity, Rules: rules, Exclusive: d.Exclusive, Seed: m.seed, Data: sumgame.Data(m.length, m.padding),
		Taken:  slices.Repeat([]bool{true}, m.players),
		Repeat: rules.Ticks(250 * ms), LoadTimeout: 5 * m.rate, StrictTimeout: 5 * m.rate, SpectatorDelay: m.spectatorDelay, OnTick: r.closed,
	}
	var machine sim.Machine
	if m.simulate {
		machine, _ = sumgame.Game.Open(sim.Setup{Seed: m.seed, Players: int32(m.players), Data: r.config.Data})
		r.config.Snapshot = func(buf []byte) ([]byte, error) {
			r.encoded++
			return machine.Encode(buf)
		}
	}
	r.relay = relay.New(r.config)
	r.referee = referee.New(rules, machine, func(d referee.Desync) { r.desyncs = append(r.desyncs, d) })
	r.every(rules.Period(), func() { r.relay.Advance(r.now) })
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("match: %+v", m)
		}
	})
	return r
}

func cloneInputs(in *sim.Inputs) sim.Inputs {
	return sim.Inputs{Number: in.Number, Held: bytes.Clone(in.Held), Presence: slices.Clone(in.Presence), Commands: slices.Clone(in.Commands)}
}

func (r *rig) closed(in *sim.Inputs) {
	r.ticks = append(r.ticks, cloneInputs(in))
	if err := r.referee.Tick(in); err != nil {
		r.t.Fatal(err)
	}
	if r.referee.Appeal() {
		setup := sim.Setup{Seed: r.config.Seed, Players: int32(r.config.Rules.Players), Data: r.config.Data}
		found, err := (&referee.Rerun{Program: sumgame.Game, Setup: setup, Rules: r.config.Rules, History: r.relay.History()}).Run()
		if err != nil {
			r.t.Fatal(err)
		}
		r.referee.Learn(found)
	}
	if v, settled := r.referee.Settle(false); settled {
		r.verdict = &v
		r.relay.End(lockstep.End{Ending: lockstep.Finished, Result: v.Result})
	}
}

func (r *rig) at(at int64, do func()) {
	i := len(r.agenda)
	for i > 0 && r.agenda[i-1].at > at {
		i--
	}
	r.agenda = slices.Insert(r.agenda, i, appointment{at, do})
}

func (r *rig) every(period int64, do func()) {
	var again func()
	again = func() { do(); r.at(r.now+period, again) }
	r.at(r.now+1+r.rand.Int64N(period), again)
}

func (r *rig) run(d int64) {
	end := r.now + d
	for r.agenda[0].at <= end {
		next := r.agenda[0]
		r.agenda, r.now = r.agenda[1:], next.at
		next.do()
	}
	r.now = end
}

// finish runs the match out, and checks what must hold in any match.
func (r *rig) finish() {
	r.t.Helper()
	for waited := 0; slices.ContainsFunc(r.seats, func(s *seat) bool { return !s.gone && s.core.Phase() != player.Over }); waited++ {
		if r.run(second); waited == 300 {
			r.t.Fatalf("the match is stuck at tick %d", r.relay.Ticks())
		}
	}
	for _, s := range r.seats {
		if !s.gone {
			s.check()
		}
	}
}

type link struct {
	rtt, jitter int64
	loss        float64
	darkUntil   int64 // both ways
}

// A seat is a client and its link.
type seat struct {
	*rig
	link
	place   int
	peer    *relay.Peer
	core    *player.Player
	game    sim.Program
	options player.Options
	poll    func(tick uint64)
	paused  bool // its frames
	fps     int64
	drift   int64 // of its clock, in thousandths
	gone    bool
	altered bool

	generation       int
	stream           [2]int64 // when the newest reliable message arrives, each way
	newest           [2]int64 // when the newest packet to arrive left
	packets, payload int      // down
	held             [3]byte

	given  map[uint64]int64 // commands without a notice: their first argument
	ran    map[int64]uint64 // by that argument, the tick
	lost   map[int64]lockstep.Fate
	marked bool // commands carry a serial number
	events map[sim.EventID]rollback.Status
	next   uint64 // the tick to be confirmed
}

func (r *rig) add(place int, l link, configure ...func(*seat)) *seat {
	s := &seat{rig: r, link: l, place: place, game: sumgame.Game, marked: true, fps: 60}
	s.poll = s.playLikeAPerson
	for _, c := range configure {
		c(s)
	}
	r.seats = append(r.seats, s)
	s.peer = r.relay.Attach(place, s)
	r.run(0)
	r.every(second/s.fps+r.rand.Int64N(1000), s.frame)
	return s
}

func (r *rig) addAll(l link, configure ...func(*seat)) {
	for place := range r.config.Rules.Players {
		r.add(place, l, configure...)
	}
}

func (s *seat) playLikeAPerson(uint64) {
	if s.rand.IntN(3) == 0 {
		switch s.rand.IntN(4) {
		case 0:
			s.held[2] ^= 1 << s.rand.IntN(3)
		case 1:
			s.held[0] = byte(s.rand.IntN(256))
		default:
			s.held[1] += byte(1 + s.rand.IntN(6))
		}
	}
	_ = s.core.SetHeld(s.held[:])
	if s.rand.IntN(s.config.Rules.Rate) < 2 {
		s.command(uint16(s.rand.IntN(3)))
	}
}

func (s *seat) command(kind uint16) {
	var arg int64
	if s.marked {
		arg = s.rand.Int64()
	}
	if id, err := s.core.Command(kind, [4]int64{arg}); err == nil {
		s.given[id] = arg
	}
}

func (s *seat) delay() int64 { return s.rtt/2 + s.rand.Int64N(s.jitter+1) - s.jitter/2 }

// carry models the lane: loss, and nothing older after something newer.
func (s *seat) carry(way int, message []byte, deliver func([]byte)) {
	if s.now < s.darkUntil || s.rand.Float64() < s.loss {
		return
	}
	message, left, generation := bytes.Clone(message), s.now, s.generation
	s.at(s.now+s.delay(), func() {
		if left >= s.newest[way] && generation == s.generation {
			s.newest[way] = left
			deliver(message)
		}
	})
}

func (s *seat) carryReliably(way int, message []byte, deliver func([]byte)) {
	at := max(s.now, s.darkUntil) + s.delay()
	for s.rand.Float64() < s.loss {
		at += s.rtt + 200*ms
	}
	s.stream[way] = max(s.stream[way], at)
	message, generation := bytes.Clone(message), s.generation
	s.at(s.stream[way], func() {
		if generation == s.generation {
			deliver(message)
		}
	})
}

func (s *seat) Feed(message []byte) { s.carryReliably(0, message, s.receive) }

func (s *seat) Packet(message []byte) {
	s.packets, s.payload = s.packets+1, s.payload+len(message)
	s.carry(0, message, s.receive)
}

func (s *seat) Start(message []byte) {
	if s.core != nil {
		s.Feed(message)
		return
	}
	s.given, s.ran, s.lost, s.next = map[uint64]int64{}, map[int64]uint64{}, map[int64]lockstep.Fate{}, 0
	s.events = map[sim.EventID]rollback.Status{}
	s.options.Poll, s.options.OnConfirmed = func(tick uint64) { s.poll(tick) }, s.confirmed
	var err error
	if s.core, err = player.New(s.game, message, s.options); err != nil {
		s.t.Fatal(err)
	}
}

// restart loses all that is on its way, and with reload the client too.
func (s *seat) restart(reload bool) {
	if s.generation++; reload {
		s.core = nil
	}
	s.relay.Restart(s.peer)
}

func (s *seat) leave() {
	s.generation, s.gone = s.generation+1, true
	s.relay.Detach(s.peer)
}

func (s *seat) receive(message []byte) {
	if err := s.core.Receive(message); err != nil {
		s.t.Fatalf("place %d: %v: %x", s.place, err, message)
	}
}

func (s *seat) confirmed(c rollback.Confirmation) {
	got, want := c.Inputs, s.ticks[c.Inputs.Number]
	if got.Number != s.next && (s.next != 0 || s.config.Snapshot == nil) {
		s.t.Fatalf("place %d confirmed tick %d, not %d", s.place, got.Number, s.next)
	}
	if !bytes.Equal(got.Held, want.Held) || !slices.Equal(got.Presence, want.Presence) || !slices.Equal(got.Commands, want.Commands) {
		s.t.Fatalf("place %d confirmed %v; the server closed %v", s.place, got, want)
	}
	s.next = got.Number + 1
}

func (s *seat) frame() {
	if s.paused || s.gone {
		return
	}
	s.core.Frame(s.now + s.now/1000*s.drift - int64(s.place+1)*7777*ms)
	for report := s.core.TakeReport(); report != nil; report = s.core.TakeReport() {
		s.carryReliably(1, report, s.report)
	}
	if packet := s.core.TakeInput(); packet != nil {
		s.carry(1, packet, func(packet []byte) {
			if err := s.relay.Receive(s.peer, packet, s.now); err != nil {
				s.t.Fatal(err)
			}
		})
	}
	for _, e := range s.core.TakeEvents() {
		if before, seen := s.events[e.ID]; seen == (e.Status == rollback.Predicted) || before != rollback.Predicted {
			s.t.Fatalf("place %d: event %v is %v after %v (seen: %t)", s.place, e.ID, e.Status, before, seen)
		}
		s.events[e.ID] = e.Status
	}
	for _, n := range s.core.TakeNotices() {
		arg, ok := s.given[n.ID]
		if delete(s.given, n.ID); !ok {
			s.t.Fatalf("place %d: a second notice: %+v", s.place, n)
		}
		if n.Fate == lockstep.Ran {
			s.ran[arg] = n.Tick
		} else {
			s.lost[arg] = n.Fate
		}
	}
}

func (s *seat) report(message []byte) {
	var report lockstep.Report
	if err := report.Read(message); err != nil {
		s.t.Fatal(err)
	}
	switch report.Kind {
	case lockstep.KindReady:
		if err := s.relay.Ready(s.peer, &report); err != nil {
			s.t.Fatal(err)
		}
	case lockstep.KindHashes:
		s.referee.Hashes(s.place, report.First, report.Hashes)
	default:
		s.relay.Finished(s.peer)
		s.referee.Claim(s.place, report.Result)
	}
}

func (s *seat) check() {
	s.t.Helper()
	stats := s.core.Stats()
	if err := s.core.Err(); err != nil || len(s.given) > 0 {
		s.t.Errorf("place %d: error %v, and %d commands without a notice", s.place, err, len(s.given))
	}
	if stats.HashTicks != s.verdict.Ticks || (stats.Hash == s.verdict.Hash) == s.altered {
		s.t.Errorf("place %d ended on %x after %d ticks; the verdict is %+v", s.place, stats.Hash, stats.HashTicks, s.verdict)
	}
	for id, status := range s.events {
		if status == rollback.Predicted {
			s.t.Errorf("place %d: event %v stayed predicted", s.place, id)
		}
	}
	if !s.marked {
		return
	}
	runs := map[int64][]uint64{}
	for _, tick := range s.ticks[:s.verdict.Ticks] {
		for _, c := range tick.Commands {
			if int(c.Player) == s.place {
				runs[c.Args[0]] = append(runs[c.Args[0]], tick.Number)
			}
		}
	}
	for arg, tick := range s.ran {
		if !slices.Equal(runs[arg], []uint64{tick}) {
			s.t.Errorf("place %d was told that a command ran on tick %d; it ran on %v", s.place, tick, runs[arg])
		}
	}
	for arg, fate := range s.lost {
		if len(runs[arg]) > 0 {
			s.t.Errorf("place %d was told that a command was dropped (%v); it ran on %v", s.place, fate, runs[arg])
		}
	}
}
