package p2p

import (
	"fmt"
	"slices"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/peerplay"
	"github.com/evenstep/evenstep/wire"
)

// A Match is one battle, among peers or relayed. It is safe for concurrent use.
type Match struct {
	id      string
	started time.Time
	roster  []string
	relayed *battle.Match // if set, nothing below is

	room    *room
	done    chan struct{}
	outcome battle.Outcome // set before done closes, as are faults
	faults  []Fault
}

// ID returns the match's id, which is also that of its room and its replay.
func (m *Match) ID() string { return m.id }

// Started returns when the match was opened.
func (m *Match) Started() time.Time { return m.started }

// Roster returns the roster that the match started with.
func (m *Match) Roster() []string { return slices.Clone(m.roster) }

// Relayed reports whether the match is an ordinary one of package battle.
func (m *Match) Relayed() bool { return m.relayed != nil }

// Done is closed when the match has its outcome.
func (m *Match) Done() <-chan struct{} {
	if m.relayed != nil {
		return m.relayed.Done()
	}
	return m.done
}

func (m *Match) ended() bool {
	select {
	case <-m.Done():
		return true
	default:
		return false
	}
}

// Outcome returns the outcome. Until Done is closed, that is the zero value.
// A player with a [Fault] is Desynced in it.
func (m *Match) Outcome() battle.Outcome {
	switch {
	case m.relayed != nil:
		return m.relayed.Outcome()
	case m.ended():
		return m.outcome
	}
	return battle.Outcome{}
}

// Faults returns what the server has proved against the players of a match among
// peers, at most one thing each. Until Done is closed, that is nil.
func (m *Match) Faults() []Fault {
	if !m.ended() {
		return nil
	}
	return slices.Clone(m.faults)
}

// Remove takes a player's seat away, if they have one. Their client is told
// reason, or wire.ErrKicked if that is nil.
func (m *Match) Remove(userID string, reason *wire.Error) {
	if m.relayed != nil {
		m.relayed.Remove(userID, reason)
	} else if place := slices.Index(m.roster, userID); place >= 0 {
		m.room.post(func() { m.room.kick(place, reason) })
	}
}

// Abort ends the match as battle.Aborted, unless it has ended.
func (m *Match) Abort() {
	if m.relayed != nil {
		m.relayed.Abort()
		return
	}
	m.room.post(func() { m.room.breakOff(battle.Aborted, nil) })
}

// A Fault is what the server has proved against a player.
type Fault struct {
	UserID  string
	Place   int
	Offence Offence
	// Tick is the first on which it showed.
	Tick uint64
}

// An Offence is a kind of [Fault].
type Offence uint8

// The offences. Only a modified client commits any but the first.
const (
	// WrongState is a hash or a result that the inputs do not lead to. It may be
	// cheating, or a simulation that is not deterministic.
	WrongState = Offence(peerplay.WrongState)
	// Forgery is uploading inputs that their owner did not sign.
	Forgery = Offence(peerplay.Forgery)
	// TwoHistories is signing different inputs for one tick.
	TwoHistories = Offence(peerplay.TwoHistories)
)

func (o Offence) String() string {
	if o > TwoHistories {
		return fmt.Sprintf("offence(%d)", uint8(o))
	}
	return [...]string{"none", "wrong_state", "forgery", "two_histories"}[o]
}
