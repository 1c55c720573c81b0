package battle

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
)

// linger is how long an ended match waits for clients to get its last ticks.
const linger = 10 * time.Second

// A room is a match's state. It belongs to the loop of its evenstep.Room.
type room struct {
	*evenstep.Room
	match   *Match
	kind    *Kind
	build   build
	options Options

	relay   *relay.Relay
	referee *referee.Referee
	machine sim.Machine // nil unless the server simulates
	guests  map[string]*guest
	members map[*evenstep.Member]*guest
	players []Player
	places  []int // the newest of players for each place, or -1

	age     int // ticks since the start, then since the end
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
	}
	if c.Trust == Live {
		if r.machine, err = r.build.Open(sim.Setup{Seed: o.Seed, Players: int32(rules.Players), Data: o.Data}); err != nil {
			return fmt.Errorf("battle: starting the simulation: %w", err)
		}
		config.Snapshot = r.machine.Encode
	}
	r.guests, r.members = make(map[string]*guest), make(map[*evenstep.Member]*guest)
	r.places = slices.Repeat([]int{-1}, rules.Players)
	for place, user := range o.Roster {
		if config.Taken = append(config.Taken, user != ""); user != "" {
			r.expect(user, place)
		}
	}
	r.relay, r.referee = relay.New(config), referee.New(rules, r.machine, r.desync)
	return nil
}

func (r *room) tick(time.Duration) {
	defer r.guard()
	c := &r.kind.config
	r.relay.Advance(r.Now().UnixNano())
	r.kind.series.add(r.relay.Stats())
	switch r.age++; {
	case r.ended:
		if r.relay.Drained() || r.age > c.ticks(linger) {
			r.Close()
		}
	case r.age >= c.ticks(c.MaxDuration) || r.relay.HistorySize() > c.MaxHistory:
		r.conclude(Outcome{Ending: TooLong})
	}
}

// closed is the one place that each confirmed tick passes on the server.
func (r *room) closed(in *sim.Inputs) {
	if err := r.referee.Tick(in); err != nil {
		r.conclude(Outcome{Ending: Failed, Err: err})
		return
	}
	r.settle(false)
}

func (r *room) settle(last bool) {
	if r.ended {
		return
	}
	switch v, settled := r.referee.Settle(last); {
	case !settled:
	case v.Basis == 0:
		r.conclude(Outcome{Ending: Disputed})
	default:
		result := r.build.Event(v.Kind, []byte(v.Data))
		result.ID.Tick, result.Final = v.Ticks-1, true
		r.conclude(Outcome{Ending: Finished, Result: result, Hash: v.Hash, Basis: Basis(v.Basis), Ticks: v.Ticks})
	}
}

func (r *room) desync(d referee.Desync) {
	report := Desync{Tick: d.Tick}
	for _, place := range d.Named {
		p := &r.players[r.places[place]]
		p.Desynced = true
		report.Players = append(report.Players, *p)
	}
	r.kind.series.desyncs.Inc()
	r.log("a battle is out of step", "tick", d.Tick, "places", d.Named)
	if onDesync := r.kind.config.OnDesync; onDesync != nil {
		r.aside(func() { onDesync(r.match, report) })
	}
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
	m.outcome = o
	r.kind.matches.Delete(m.id)
	close(m.done)
	r.kind.series.ended.WithLabelValues(r.Kind(), o.Ending.String()).Inc()
	if o.Err != nil {
		r.log("a battle failed", "error", o.Err)
	}
	r.aside(func() {
		if onEnd := r.kind.config.OnEnd; onEnd != nil {
			defer onEnd(m, o) // even if the other panics
		}
		if r.options.OnEnd != nil {
			r.options.OnEnd(m, o)
		}
	})
	if !r.closing {
		result := lockstep.Result{Ticks: o.Ticks, Hash: o.Hash, Kind: o.Result.Kind, Data: string(o.Result.Data)}
		r.relay.End(lockstep.End{Ending: lockstep.Ending(o.Ending), Result: result})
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
		r.closeMachine()
		panic(v)
	}
}

func (r *room) close(context.Context) error {
	r.closing = true
	defer r.closeMachine()
	r.conclude(Outcome{Ending: Shutdown})
	return nil
}

func (r *room) closeMachine() {
	if r.machine != nil {
		r.machine.Close()
	}
}

func (r *room) log(message string, args ...any) {
	inside.ServerOf(r.kind.srv).Log().Sample(slog.LevelWarn, message, append(args, "kind", r.kind.config.Name, "match", r.match.id)...)
}
