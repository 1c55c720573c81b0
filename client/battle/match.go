package battle

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/bytematch"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// Why [Match.Command] refused.
var (
	ErrNotPlaying = player.ErrNotPlaying
	ErrExcluded   = player.ErrExcluded
	ErrTooMany    = player.ErrTooMany
)

// A Match is this client's part in one battle. It belongs to the goroutine that
// calls Frame or Play, and lasts through reconnects.
type Match[State, Input any] struct {
	// Poll, if set, runs within Frame just before the input of each tick is
	// taken, with the state on display. It returns what is held, in place of
	// SetHeld, and may call Command.
	Poll func(tick uint64, state *State) Input
	// OnConfirmed, if set, gets each confirmed tick within Frame, once and in order.
	OnConfirmed func(rollback.Confirmation)

	core    *player.Player
	driver  bytematch.Driver // nil unless the match is among peers
	seat    *client.Seat     // nil offline
	client  *client.Client
	inbox   *inbox
	options Options
	module  [32]byte
	born    time.Time
	left    error

	plan    *sim.Plan[Input]
	states  views[State]
	held    Input
	encoded []byte
	frame   Frame[State]
	input   syspb.BattleInput
	unsent  []byte // a report that found the queue full
}

func newMatch[State, Input any](o Options, open func(player.Options) (*player.Player, error)) (_ *Match[State, Input], err error) {
	m := &Match[State, Input]{born: time.Now(), inbox: new(inbox), options: o}
	if m.plan, err = sim.NewPlan[Input](); err != nil {
		return nil, err
	}
	m.core, err = open(player.Options{
		MaxPrediction: o.MaxPrediction, MaxSteps: o.MaxSteps, MinDelay: o.MinDelay, MaxDelay: o.MaxDelay,
		Poll: func(tick uint64) {
			if m.Poll != nil {
				m.SetHeld(m.Poll(tick, m.state(rollback.Current)))
			}
		},
		OnConfirmed: func(c rollback.Confirmation) {
			if m.OnConfirmed != nil {
				m.OnConfirmed(c)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Seat returns the seat, whose room's id is the match's and whose Leave gives
// the match up. It is nil offline.
func (m *Match[State, Input]) Seat() *client.Seat { return m.seat }

// Place returns this player's index among the simulation's, or -1 for a spectator.
func (m *Match[State, Input]) Place() int { return m.core.Place() }

// Setup returns what the match starts from, to load what it needs.
func (m *Match[State, Input]) Setup() sim.Setup { return m.core.Setup() }

// TickRate returns the ticks in a second.
func (m *Match[State, Input]) TickRate() int { return m.core.Rules().Rate }

// SetHeld sets the stick and the buttons for the coming ticks. A press that may
// be over before a tick takes it should be a command.
func (m *Match[State, Input]) SetHeld(held Input) {
	m.held = held
	m.encoded = m.plan.Encode(m.encoded[:0], &m.held)
	_ = m.core.SetHeld(m.encoded[len(m.encoded)-m.core.Rules().InputSize:]) // without the header, it has the right size
}

// Command gives a command, with up to 4 arguments, for the next tick. Unless it
// is refused here, exactly one [Notice] with that id will tell its fate.
func (m *Match[State, Input]) Command(kind uint16, args ...int64) (id uint64, _ error) {
	var all [4]int64
	if copy(all[:], args) < len(args) {
		return 0, errors.New("battle: a command has at most 4 arguments")
	}
	return m.core.Command(kind, all)
}

func (m *Match[State, Input]) state(at rollback.Moment) *State {
	if _, opaque := any((*State)(nil)).(*bytematch.Opaque); opaque {
		return nil
	}
	return m.states.at(m.core.Engine(), at)
}

// Frame moves the match to the present and returns what to draw, which is valid
// until the next call. Call it at least once a tick, until the phase is Over.
// The first call tells the server that this client has loaded.
func (m *Match[State, Input]) Frame() *Frame[State] {
	core, f := m.core, &m.frame
	if m.driver != nil {
		m.left = m.driver.Frame()
	} else {
		m.left = m.inbox.drain(core)
		core.Frame(int64(time.Since(m.born)))
	}
	if m.seat != nil && m.driver == nil && f.Phase != Over {
		if m.send(); core.Err() != nil {
			go leave(m.seat)
		}
		if core.Phase() == player.Over {
			m.uploadIfWrong()
		}
	}
	*f = Frame[State]{
		Phase: Phase(core.Phase()), Progress: core.Progress(), Tick: core.Engine().Displayed(),
		Previous: m.state(rollback.Previous), Current: m.state(rollback.Current), Blend: core.Blend(),
		Mispredicted: m.state(rollback.Mispredicted), Corrected: m.state(rollback.Corrected),
		Events: core.TakeEvents(), Notices: f.Notices[:0],
	}
	for _, n := range core.TakeNotices() {
		f.Notices = append(f.Notices, Notice{n.ID, n.Kind, Fate(n.Fate), n.Tick})
	}
	if f.Phase == Over {
		m.states.close(core.Engine())
	}
	return f
}

// send ignores a lost seat, which the inbox hears of, and a lost session, which
// leads to that or to a new start.
func (m *Match[State, Input]) send() {
	for {
		report := m.unsent
		if m.unsent = nil; report == nil {
			report = m.core.TakeReport()
		}
		if report == nil {
			break
		}
		if errors.Is(m.seat.Send(&syspb.BattleReport{Data: report}), wire.ErrQueueFull) {
			m.unsent = bytes.Clone(report)
			break
		}
	}
	if m.input.Data = m.core.TakeInput(); m.input.Data != nil {
		_ = m.seat.Send(&m.input)
	}
}

// Play calls Frame twice a tick until the match is over, gives each to onFrame
// unless that is nil, and returns as [Match.Outcome] does. Set Poll first. If ctx
// ends, the seat is kept and Play may be called again.
func (m *Match[State, Input]) Play(ctx context.Context, onFrame func(*Frame[State])) (Outcome, error) {
	ticker := time.NewTicker(time.Second / time.Duration(2*m.TickRate()))
	defer ticker.Stop()
	for {
		f := m.Frame()
		if onFrame != nil {
			onFrame(f)
		}
		if f.Phase == Over {
			return m.Outcome()
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return Outcome{}, ctx.Err()
		}
	}
}

// Outcome returns the server's word on a match that is Over. The error is the
// simulation's, or why the seat ended before that word came.
func (m *Match[State, Input]) Outcome() (Outcome, error) {
	end := m.core.End()
	o := Outcome{Ending: Ending(end.Ending), Ticks: end.Ticks, Hash: end.Hash}
	if o.Ending == Finished {
		o.Result = m.core.Description().Event(end.Kind, []byte(end.Data))
		o.Result.ID.Tick, o.Result.Final = end.Ticks-1, true
	}
	if err := m.core.Err(); err != nil || o.Ending != 0 {
		return o, err
	}
	return o, m.left
}

// Stats returns the figures so far.
func (m *Match[State, Input]) Stats() Stats { return Stats(m.core.Stats()) }
