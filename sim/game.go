package sim

import (
	"errors"
	"reflect"
	"strconv"

	"github.com/evenstep/evenstep/sim/internal/plan"
)

// MaxPlayers is the most players in a match.
const MaxPlayers = 256

// A Game defines a simulation. State and Input are plain types (see [NewPlan]).
type Game[State, Input any] struct {
	// Name tells this game from others. It is required.
	Name string
	// Version must change whenever a change of the code changes a result.
	Version string
	// Start fills in the state of a new match, which begins as the zero value.
	// It may be nil.
	Start func(*State, Setup)
	// Step advances the state by one tick. It is required.
	Step func(*State, *Tick[Input])
	// Assets is nil or a pointer to a plain struct that never changes, such as
	// level geometry and skill tables. All matches share it.
	Assets any
	// NewScratch, if set, returns working memory of any type for one Match.
	// What an earlier tick left in it must never change a result.
	NewScratch func() any
	// Events lists a value of each plain type that Step passes to Emit or Finish.
	Events []any
	// Exclusive lists groups of command kinds. In a battle a player gets at
	// most one command of each group into a tick: attack or ultimate, say, but
	// a potion, which is in no group or another, beside either.
	Exclusive [][]uint16
}

// A Setup is what a match starts from, the same on every machine.
type Setup struct {
	Seed    uint64
	Players int32  // from 0 to MaxPlayers
	Data    []byte // defined by the game; valid only during Start
	Assets  any    // the game's Assets; NewMatch sets it
}

// compiled holds the plans of a game's types, but for its state.
type compiled struct {
	input  *plan.Node
	assets *plan.Node // nil without assets
	events []*plan.Node
}

func (g Game[State, Input]) compile() (state *Plan[State], c compiled, err error) {
	if g.Name == "" || g.Step == nil {
		return nil, c, errors.New("sim: a Game needs a Name and a Step")
	}
	if state, err = NewPlan[State](); err != nil {
		return nil, c, err
	}
	if c.input, err = plan.Compile(reflect.TypeFor[Input]()); err != nil {
		return nil, c, err
	}
	if c.assets, err = compileAssets(g.Assets); err != nil {
		return nil, c, err
	}
	c.events, err = compileEvents(g.Events)
	return state, c, err
}

func compileAssets(assets any) (*plan.Node, error) {
	if assets == nil {
		return nil, nil
	}
	v := reflect.ValueOf(assets)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return nil, errors.New("sim: the game's Assets (" + v.Type().String() + ") must point to a plain struct")
	}
	return plan.Compile(v.Type().Elem())
}

func compileEvents(events []any) ([]*plan.Node, error) {
	if len(events) > maxKinds {
		return nil, errors.New("sim: a game may list at most " + strconv.Itoa(maxKinds) + " Events")
	}
	var log eventLog
	for i, e := range events {
		if e == nil || log.kindOf(reflect.TypeOf(e)) >= 0 {
			return nil, errors.New("sim: the game's Events[" + strconv.Itoa(i) + "] is nil or repeats a type")
		}
		n, err := plan.Compile(reflect.TypeOf(e))
		if err != nil {
			return nil, err
		}
		log.kinds = append(log.kinds, n)
	}
	return log.kinds, nil
}
