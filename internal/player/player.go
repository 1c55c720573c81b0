// Package player is the client's side of a battle, as a state machine: the
// protocol, the clock, input delay and reports, around a rollback.Engine.
//
// Its surface is bytes and integers, so that an SDK in any language only
// ferries them. For each seat:
//
//	BattleStart              New, or Receive if the seat has a Player
//	BattleTicks, BattleFeed  Receive
//	the seat ends            Close
//	each frame               SetHeld, Command, Frame; then send TakeInput as
//	                         BattleInput and each TakeReport as BattleReport,
//	                         and drain TakeEvents and TakeNotices
//
// Times are nanoseconds from any origin. The package goes into WebAssembly, so
// it imports no fmt, clock, lock or protobuf.
package player

import (
	"cmp"
	"errors"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

const maxDelay = 60

// Options are a client's own choices. Counts are ticks, and 0 is the default.
type Options struct {
	MaxPrediction int // a third of a second, and at least 8
	MaxSteps      int // rollback's
	MinDelay      int // 1; negative for none
	MaxDelay      int // a fifth of a second, and at least 4

	// Poll runs within Frame just before the input of a tick is taken. It may
	// call SetHeld and Command.
	Poll func(tick uint64)
	// OnConfirmed is rollback's: the one place that each confirmed tick passes.
	OnConfirmed func(rollback.Confirmation)
}

// A Phase is where a player stands.
type Phase uint8

// The phases.
const (
	Waiting    Phase = iota // for the others to load
	CatchingUp              // see Progress
	Playing
	Finished // the final tick is confirmed; the server has yet to say so
	Over     // see End and Err
)

// A Player is one seat's part in a match. It belongs to one goroutine.
type Player struct {
	options Options
	start   lockstep.Start
	rules   *lockstep.Rules
	program sim.Program
	game    *sim.Description
	engine  *rollback.Engine // nil if the builds differ
	offline bool

	phase Phase
	end   lockstep.End
	last  uint64 // how many ticks there will ever be, once that is known
	err   error

	history  *lockstep.History
	tick     *lockstep.Tick // the newest that the engine has
	head     uint64         // how many ticks the server has for us
	snapshot []byte
	total    int // of the snapshot
	skews    []uint16
	moved    bool // head has, since the last frame

	clock   clock
	local   local
	outbox  outbox
	dispute dispute
	stats   Stats
}

const unknown = 1 << 62

// New starts from the bytes of a BattleStart. The first Frame tells the server
// that the client has loaded.
//
// If the server runs another build, that is not yet an error: the player is
// Over, Err says why, and it has a report that makes the server refuse it.
func New(program sim.Program, start []byte, options Options) (*Player, error) {
	s, err := lockstep.ReadStart(start)
	if err != nil {
		return nil, err
	}
	s.Data = append([]byte(nil), s.Data...)
	return open(program, s, options, false)
}

// NewOffline starts a match without a server, in which this player has place 0
// and the others stay neutral. A rate of 0 is 30.
func NewOffline(program sim.Program, setup sim.Setup, rate int, options Options) (*Player, error) {
	if rate < 0 || rate > lockstep.MaxRate || setup.Players < 1 || setup.Players > lockstep.MaxPlayers {
		return nil, errors.New("battle: a match has 1 to 64 players and at most 120 ticks a second")
	}
	rules := lockstep.Rules{Players: int(setup.Players), Rate: cmp.Or(rate, 30), Slots: 3, Commands: 4, Tolerance: lockstep.MaxAhead}
	return open(program, lockstep.Start{Rules: rules, Seed: setup.Seed, Data: setup.Data}, options, true)
}

func open(program sim.Program, s lockstep.Start, o Options, offline bool) (*Player, error) {
	d, err := program.Describe()
	if err != nil {
		return nil, err
	}
	if offline {
		s.Identity, s.Rules.InputSize = d.Identity, d.InputSize
	}
	o.MaxPrediction = cmp.Or(o.MaxPrediction, max(8, s.Rules.Rate/3))
	o.MaxSteps = cmp.Or(o.MaxSteps, 32)
	o.MinDelay = max(0, cmp.Or(o.MinDelay, 1))
	o.MaxDelay = cmp.Or(o.MaxDelay, max(4, s.Rules.Rate/5, o.MinDelay))
	if o.MaxDelay < o.MinDelay || o.MaxDelay > maxDelay {
		return nil, errors.New("battle: MaxDelay must be from MinDelay to 60")
	}
	p := &Player{options: o, start: s, program: program, game: d, offline: offline, last: unknown}
	p.rules = &p.start.Rules
	p.history, p.tick = lockstep.NewHistory(p.rules, 0), p.rules.NewTick()
	p.clock = newClock(p.rules.Period(), o, s.Place == lockstep.Spectator)
	p.local = local{held: make([]byte, d.InputSize), ring: make([]byte, ringSize*d.InputSize), seq: s.Seq}
	p.outbox.ready = true
	p.startRecord(0, nil)
	if p.err = d.Identity.Check(s.Identity); p.err != nil {
		p.phase = Over
		return p, nil
	}
	if d.InputSize != p.rules.InputSize {
		return nil, lockstep.ErrMalformed
	}
	p.engine, err = rollback.New(program, p.Setup(), rollback.Config{
		MaxPrediction: o.MaxPrediction, MaxSteps: o.MaxSteps, HashEvery: p.rules.HashEvery, OnConfirmed: p.confirmed, OnHashed: p.keep,
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Setup returns what the match started from.
func (p *Player) Setup() sim.Setup {
	return sim.Setup{Seed: p.start.Seed, Players: int32(p.rules.Players), Data: p.start.Data}
}

// Description returns that of the program.
func (p *Player) Description() *sim.Description { return p.game }

// Rules returns the match's rules.
func (p *Player) Rules() lockstep.Rules { return *p.rules }

// Place returns the player's index in the match, or -1 for a spectator.
func (p *Player) Place() int { return p.start.Place }

// Phase returns where the player stood after the last Frame.
func (p *Player) Phase() Phase { return p.phase }

// Engine is for reading states, with rollback.StateAt or Encode. It is nil if
// the builds differ.
func (p *Player) Engine() *rollback.Engine { return p.engine }

// Blend returns how far to draw from the previous state to the current, 0 to 1.
func (p *Player) Blend() float64 {
	if p.phase != Playing || p.engine.Displayed() != p.clock.goal() {
		return 1
	}
	return float64(p.clock.phase()) / float64(p.clock.period)
}

// Progress returns how much of catching up is done, from 0 to 1.
func (p *Player) Progress() float64 {
	switch {
	case p.phase != CatchingUp:
		return 1
	case len(p.snapshot) > 0:
		return float64(len(p.snapshot)) / float64(p.total)
	}
	return min(1, float64(p.engine.Confirmed())/float64(max(1, p.head)))
}

// TakeEvents is the engine's. They are valid until the next Frame or Receive.
func (p *Player) TakeEvents() []rollback.Event {
	if p.engine == nil {
		return nil
	}
	return p.engine.TakeEvents()
}

// End returns the server's word on the match. Its Ending is 0 until that has come.
func (p *Player) End() lockstep.End { return p.end }

// Err returns why the player could not go on, or nil.
func (p *Player) Err() error { return p.err }

// Close says that the seat has ended. Further frames play out the ticks that
// have come, and then the player is Over.
func (p *Player) Close() {
	p.last, p.outbox.closed = min(p.last, p.history.End()), true
}

// Stats are a player's figures. Counts are of ticks unless they say otherwise.
type Stats struct {
	rollback.Stats
	Confirmed, Displayed uint64
	// Hash is that of the state after HashTicks ticks: the newest confirmed one.
	Hash, HashTicks uint64
	// Frozen is for how long the display stood still for want of confirmed ticks.
	Frozen uint64
	// Inputs is how many were given, and Late how many ticks closed without one.
	Inputs, Late uint64
	// Lead is the mean time by which inputs came early to the server, in ticks.
	Lead float64
	// Prediction and Delay are the present depth of prediction and input delay.
	Prediction, Delay int
	// CommandsRun and CommandsDropped count commands by their fate.
	CommandsRun, CommandsDropped uint64
	// Malformed counts messages that Receive refused.
	Malformed uint64
	// Resyncs counts the times that the server replaced a wrong state.
	Resyncs uint64
}

// Stats returns the figures so far.
func (p *Player) Stats() Stats {
	s := p.stats
	if e := p.engine; e != nil {
		s.Stats, s.Confirmed, s.Displayed = e.Stats(), e.Confirmed(), e.Displayed()
	}
	s.Prediction, s.Delay = int(s.Displayed-s.Confirmed), int(p.clock.delay)
	s.Frozen = uint64((p.clock.frozen + p.clock.period - 1) / p.clock.period)
	s.Lead = float64(p.local.leads) / float64(p.clock.period) / float64(max(1, s.Inputs))
	return s
}
