package sim

import (
	"errors"
	"strconv"
)

// A Match is one machine's run of a game. It belongs to one goroutine.
type Match[State, Input any] struct {
	// State is the live state. Outside Step only read it, or replace it with
	// the plan's Restore or Decode.
	State State

	game    Game[State, Input]
	plan    *Plan[State]
	players int
	scratch any
	tick    Tick[Input] // here, so that passing it to the game allocates nothing
	log     eventLog
}

// NewMatch checks the game's definition and starts a match.
func NewMatch[State, Input any](game Game[State, Input], setup Setup) (*Match[State, Input], error) {
	m, _, err := newMatch(game, setup)
	return m, err
}

func newMatch[State, Input any](game Game[State, Input], setup Setup) (*Match[State, Input], compiled, error) {
	state, c, err := game.compile()
	if err != nil {
		return nil, c, err
	}
	if setup.Players < 0 || setup.Players > MaxPlayers {
		return nil, c, errors.New("sim: a match has from 0 to " + strconv.Itoa(MaxPlayers) + " players, not " + strconv.Itoa(int(setup.Players)))
	}
	m := &Match[State, Input]{game: game, plan: state, players: int(setup.Players), log: eventLog{kinds: c.events, equals: map[uint64]uint32{}}}
	if game.NewScratch != nil {
		m.scratch = game.NewScratch()
	}
	if game.Start != nil {
		setup.Assets = game.Assets
		game.Start(&m.State, setup)
	}
	return m, c, nil
}

// Plan returns the plan of the match's state.
func (m *Match[State, Input]) Plan() *Plan[State] { return m.plan }

// Step simulates the tick with t's Number, Players and Commands, and returns
// its events, which are valid until the next Step.
//
// If Players is not as long as the setup said, or a command is from a player
// outside it, that is an error and nothing runs. A dropped event (see [Emit]) is
// an error too, but the tick has run and the other events are returned.
func (m *Match[State, Input]) Step(t Tick[Input]) ([]Event, error) {
	if len(t.Players) != m.players {
		return nil, errors.New("sim: tick " + strconv.FormatUint(t.Number, 10) + " has " + strconv.Itoa(len(t.Players)) +
			" Players, but the match has " + strconv.Itoa(m.players) + "; keep one who has left, and set Vacant")
	}
	for _, c := range t.Commands {
		if c.Player < Server || int(c.Player) >= len(t.Players) {
			return nil, errors.New("sim: tick " + strconv.FormatUint(t.Number, 10) + " has a command from player " +
				strconv.Itoa(int(c.Player)) + ", who is not among its Players")
		}
	}
	m.log.reset()
	t.Assets, t.Scratch, t.events = m.game.Assets, m.scratch, &m.log
	m.tick = t
	m.game.Step(&m.State, &m.tick)
	return m.log.events, m.log.err
}
