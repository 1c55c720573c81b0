package battle

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/moments"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// linger is how long an ended match waits for clients to get its last ticks.
const linger = 10 * time.Second

// A room is a match's state. It belongs to the loop of its evenstep.Room.
type room struct {
	*evenstep.Room
	match   *Match
	kind    *Kind
	build   *build
	options Options

	relay   *relay.Relay
	referee *referee.Referee
	program sim.Program // the build's, with the game's Check
	rules   lockstep.Rules
	machine sim.Machine // nil unless the server simulates live
	guests  map[string]*guest
	members map[*evenstep.Member]*guest
	players []Player
	places  []int // the newest of players for each place, or -1

	claims map[int]lockstep.Result // by index in players
	docket docket
	record recording

	ending  Ending // what it ends as, unless a re-simulation finds a result
	age     int    // ticks since the start, then since the end
	ended   bool
	closing bool // the Close hook runs

	input    syspb.BattleInput
	reported lockstep.Report
	packet   []byte
}

func (r *room) prepare() (err error) {
	c, o := &r.kind.config, &r.options
	rules := c.rules(r.build.Description, len(o.Roster))
	config := relay.Config{
		Identity: r.build.Identity, Rules: rules, Exclusive: r.build.Exclusive, Seed: o.Seed, Data: o.Data,
		Repeat: c.ticks(c.Repeat), LoadTimeout: c.ticks(c.LoadTimeout), StrictTimeout: c.ticks(c.StrictTimeout),
		SpectatorDelay: c.ticks(c.SpectatorDelay), CommandBytes: c.CommandBytes, OnTick: r.closed,
		OnRollback: func(ticks int) { r.kind.series.rollbacks.Observe(float64(ticks)) },
	}
	r.rules, r.program = rules, r.kind.checked(r.build, r.match.id)
	if c.Trust == Live {
		if r.machine, err = r.program.Open(r.setup()); err != nil {
			return fmt.Errorf("battle: starting the simulation: %w", err)
		}
		config.Snapshot = r.snapshot
	}
	r.guests, r.members = make(map[string]*guest), make(map[*evenstep.Member]*guest)
	r.places = slices.Repeat([]int{-1}, rules.Players)
	for place, user := range o.Roster {
		if config.Taken = append(config.Taken, user != ""); user != "" {
			r.expect(user, place)
		}
	}
	r.relay, r.referee = relay.New(config), referee.New(rules, r.machine, r.accuse)
	r.referee.Provisional, r.referee.Thorough = c.Trust == Deferred, c.Check != nil
	r.claims = make(map[int]lockstep.Result)
	return nil
}

// checked returns a program for one match, whose events go to the game's Check.
func (k *Kind) checked(b *build, match string) sim.Program {
	if k.config.Check == nil {
		return b.Program
	}
	return moments.Watch(b.Program, func(e sim.Event, m sim.Machine) error {
		return k.config.Check(replay.Moment{Match: match, Event: e, Machine: m})
	})
}

func (r *room) setup() sim.Setup {
	return sim.Setup{Seed: r.options.Seed, Players: int32(r.rules.Players), Data: r.options.Data}
}

// snapshot refuses once the machine has stopped, while ticks still close.
func (r *room) snapshot(buf []byte) ([]byte, error) {
	if _, finished := r.referee.Known(); finished {
		return nil, ErrEnded
	}
	return r.machine.Encode(buf)
}

func (r *room) tick(time.Duration) {
	defer r.guard()
	c := &r.kind.config
	r.relay.Advance(r.Now().UnixNano())
	r.kind.series.add(r.relay.Stats())
	switch r.age++; {
	case r.ended:
		if len(r.docket.inquiries) > 0 {
			break
		}
		if r.endRecording(); r.relay.Drained() && !r.inSuspense() || r.age > c.ticks(linger) {
			r.Close()
		}
	case r.age >= c.ticks(c.MaxDuration) || r.relay.HistorySize() > c.MaxHistory:
		r.giveUp(TooLong)
	}
	r.sendCures()
	r.rerunIfDue()
}

// gatewayNews is how long a room may take to hear that a player's gateway has gone.
const gatewayNews = 3 * time.Second

// inSuspense reports whether someone may have missed the outcome, which unlike the
// ticks is not acknowledged, and would be sent it on coming back.
func (r *room) inSuspense() bool {
	if r.kind.self() != 0 && len(r.members) > 0 && r.age < r.kind.config.ticks(gatewayNews) {
		return true
	}
	for m := range r.members {
		if m.Away() {
			return true
		}
	}
	return false
}

// closed is the one place that each confirmed tick passes on the server.
func (r *room) closed(in *sim.Inputs) {
	r.recordTick(in)
	if err := r.referee.Tick(in); err != nil {
		r.fail(err)
		return
	}
	r.recordLiveState(in.Number)
	r.settle()
}

func (r *room) fail(err error) { r.conclude(Outcome{Ending: failure(err), Err: err}) }

// shutDown leaves a match that may be over to a later look at its ticks.
func (r *room) shutDown() {
	if _, finished := r.referee.Known(); finished {
		r.giveUp(Shutdown)
	}
	r.conclude(Outcome{Ending: cmp.Or(r.ending, Shutdown), Provisional: r.machine == nil && (len(r.claims) > 0 || r.ending != 0)})
}

// giveUp stops waiting for the players, who may be hiding that the match is over.
func (r *room) giveUp(ending Ending) {
	r.ending = cmp.Or(r.ending, ending)
	r.settle()
}

func (r *room) settle() {
	if r.ended {
		return
	}
	v, settled := r.referee.Settle(r.ending != 0)
	o := Outcome{Ending: r.ending, Provisional: r.referee.Provisional}
	switch {
	case !settled:
		return
	case v.Tied:
		o.Ending = Disputed
	case v.Basis != 0:
		o.finish(r.build.Description, v.Result, Basis(v.Basis))
	}
	r.conclude(o)
}

// conclude gives the match its outcome, unless it has one.
func (r *room) conclude(o Outcome) {
	if r.ended {
		return
	}
	r.ended, r.age = true, 0
	if o.Seed, o.Players = r.options.Seed, slices.Clone(r.players); o.Ending != Finished {
		o.Ticks = r.relay.Ticks()
	}
	m := r.match
	if m.outcome = o; r.kind.self() != 0 {
		m.saga.end.Store(r.pending(o))
	}
	r.kind.matches.Delete(m.id)
	r.postOutcome(o)
	close(m.done)
	r.kind.series.ended.WithLabelValues(r.Kind(), o.Ending.String()).Inc()
	if o.Err != nil {
		r.log("a battle failed, or was rejected", "error", o.Err)
	}
	r.adjourn()
	r.deliver(o)
	r.aside(func() {
		if onEnd := r.kind.config.OnEnd; onEnd != nil {
			defer onEnd(m, o) // even if the other panics
		}
		if r.options.OnEnd != nil {
			r.options.OnEnd(m, o)
		}
	})
	if !r.closing {
		r.relay.End(lockstep.End{Ending: lockstep.Ending(o.Ending), Result: o.result()})
	}
}

// aside runs the game's callback off the loop.
func (r *room) aside(fn func()) {
	if r.closing {
		fn()
		return
	}
	r.Go(func(context.Context) error { fn(); return nil }, nil)
}

// guard keeps the promise of an outcome through a panic, after which the room
// runs no hook.
func (r *room) guard() {
	if v := recover(); v != nil {
		r.conclude(Outcome{Ending: Failed, Err: fmt.Errorf("battle: the room panicked: %v", v)})
		r.endRecording()
		r.closeMachine()
		panic(v)
	}
}

func (r *room) close(context.Context) error {
	r.closing = true
	defer r.closeMachine()
	defer r.endRecording()
	r.shutDown()
	r.dropInquiries()
	return nil
}

func (r *room) closeMachine() {
	if r.machine != nil {
		r.machine.Close()
	}
}

func (r *room) log(message string, args ...any) {
	r.kind.log(slog.LevelWarn, message, append(args, "match", r.match.id)...)
}
