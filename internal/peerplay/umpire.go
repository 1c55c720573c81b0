package peerplay

import (
	"crypto/ed25519"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/syspb"
)

const (
	// maxReturns is how often a player may start again, or reload the app.
	maxReturns = 8
	// maxFeed is about how many bytes of one stream a state holds.
	maxFeed = 16 << 10
)

// An Offence is why the umpire has named a player.
type Offence uint8

// The offences.
const (
	WrongState   Offence = iota + 1 // a hash or a result that the inputs do not lead to
	Forgery                         // inputs that their owner did not sign
	TwoHistories                    // signatures of different inputs for one tick
	Unsteady                        // beyond maxReturns, which is no proof of ill will
)

// Config describes a match to its umpire.
type Config struct {
	Match     string
	Rules     lockstep.Rules
	Exclusive [][]uint16
	Seed      uint64

	LoadTimeout, StallTimeout, MaxDuration int64

	// Send must be reliable and in order, until the next Mute.
	Send func(place int, state *syspb.PeerState)
	// OnOffence hears of each player's first. If expelled, they count as having left.
	OnOffence func(place int, offence Offence, tick uint64, expelled bool)
	// OnStall hears of each player whom the others will no longer wait for.
	OnStall func(place int)
}

// An Umpire is the server's part in a match. It belongs to one goroutine.
type Umpire struct {
	ledger
	config  Config
	seats   []seat // by place
	now     int64  // since the umpire was made
	startAt int64
	docket  docket
	end     []byte
}

// A seat is what the umpire knows of a player, beside the ledger.
type seat struct {
	key              ed25519.PublicKey // of the app as it runs now
	keys             int
	listening, ready bool
	gone, named      bool
	epoch            uint32 // in their newest report

	// By place: how much of its stream they have shown to have, and may have.
	matched, known [MaxPlayers]uint64

	starvedUntil int64
	debt         int64  // for how long the others have waited for them
	goal         uint64 // the length of stream at which this wait ends
	heldAt       int64
	heldEpoch    uint32

	hashes []uint64 // one for each hashed tick, or 0
	result lockstep.Result
}

// NewUmpire returns one that waits for the players to load. Its clock starts at 0.
func NewUmpire(config Config) *Umpire {
	u := &Umpire{config: config, seats: make([]seat, config.Rules.Players)}
	u.open(config.Match, config.Rules, config.Exclusive, config.Seed)
	return u
}

// Mute stops all traffic with a player who may have missed some, until their Hello.
func (u *Umpire) Mute(place int) { u.seats[place].listening = false }

// Hello takes a player's key. A new one means that the app was reloaded and has
// lost its inputs, so its term must end before it can play again.
func (u *Umpire) Hello(place int, key []byte) error {
	s := &u.seats[place]
	if len(key) != ed25519.PublicKeySize || s.listening {
		return ErrMalformed
	}
	if !slices.Equal(key, s.key) {
		s.key, s.ready, s.matched, s.known = slices.Clone(key), false, [MaxPlayers]uint64{}, [MaxPlayers]uint64{}
		if s.keys++; s.keys > 1+maxReturns {
			u.name(place, Unsteady, u.head())
		}
		u.hold(place)
	}
	s.listening = !s.gone
	u.tell(place)
	return nil
}

// Report takes the next part of a player's replay, and answers it.
func (u *Umpire) Report(place int, report *syspb.PeerReport) error {
	s := &u.seats[place]
	if !s.listening {
		return nil
	}
	if len(report.Inputs) != len(u.places) || report.Epoch > u.epoch || len(report.Hashes) > lockstep.MaxHashes {
		return ErrMalformed
	}
	before := u.epoch
	for owner, inputs := range report.Inputs {
		if !s.gone && !u.takeInputs(place, owner, inputs) {
			return ErrMalformed
		}
	}
	if s.epoch, s.ready = report.Epoch, report.Ready && report.Epoch == u.epoch; report.Starved {
		s.starvedUntil = u.now + 3*hurryEvery
	}
	// A ruling that the player has yet to hear of may have changed those ticks.
	if report.Epoch == u.epoch && u.epoch > 0 && u.end == nil {
		u.takeClaims(place, report)
	}
	if u.rule(); u.epoch == before {
		u.tell(place)
	}
	return nil
}

// takeInputs adds to the ledger what a witness holds of an owner's stream.
func (u *Umpire) takeInputs(witness, owner int, inputs *syspb.PeerInputs) bool {
	pl, w := &u.places[owner], &u.seats[witness]
	if inputs.GetTerm() != pl.term() {
		return true
	}
	s := u.codec.read(uint64(inputs.GetFirst()), inputs.GetChunks())
	if s == nil || s.first > pl.end || s.end > s.first+maxUpload {
		return false
	}
	fork, differ := pl.fork(s)
	switch {
	case !differ && s.end <= pl.end:
	case u.end != nil || s.end > u.mostTicks() || witness == owner && !differ && s.end > u.horizon(owner):
		return true
	case !u.lawful(owner, s, fork) || !u.signed(owner, s, fork, inputs.GetSignature()):
		u.name(witness, Forgery, fork)
		return true
	case !differ:
		u.credit(owner, s.end)
		pl.graft(s, fork)
	default:
		// What the owner told the others counts for more than what they tell us.
		if witness == owner || fork < max(pl.edge(), w.matched[owner]) || u.witnessed(owner, witness) > fork {
			s.end = fork
		} else {
			pl.graft(s, fork)
			w.known[owner] = 0
			u.revise(fork)
		}
		u.name(owner, TwoHistories, fork)
	}
	w.matched[owner] = max(w.matched[owner], s.end)
	w.known[owner] = max(w.known[owner], s.end)
	return true
}

// witnessed returns how much of the ledger's copy of a stream third players may have.
func (u *Umpire) witnessed(owner, except int) (ticks uint64) {
	for i := range u.seats {
		if i != owner && i != except {
			ticks = max(ticks, u.seats[i].known[owner])
		}
	}
	return ticks
}

// tell sends a player the state, with the inputs that they have not shown to
// have. So nobody can be starved by a peer who talks only to the server.
func (u *Umpire) tell(place int) {
	s := &u.seats[place]
	if !s.listening {
		return
	}
	state := &syspb.PeerState{Epoch: u.epoch, End: u.end}
	for i := range u.places {
		pl := &u.places[i]
		chunks, end := u.codec.chunks(&pl.stream, s.matched[i], pl.end, maxFeed)
		s.known[i] = max(s.known[i], end)
		state.Places = append(state.Places, &syspb.PeerPlace{
			Edges: slices.Clone(pl.edges), Key: pl.key, Held: pl.held, Left: pl.left, LeftAt: uint32(pl.leftAt), Length: uint32(pl.end),
			Inputs: &syspb.PeerInputs{Term: pl.term(), First: uint32(s.matched[i]), Chunks: chunks},
		})
	}
	u.config.Send(place, state)
}

func (u *Umpire) tellAll() {
	for i := range u.seats {
		u.tell(i)
	}
}

// End stops the ledger and tells everyone. Reports are still answered.
func (u *Umpire) End(end lockstep.End) {
	var w lockstep.Writer
	end.Write(&w)
	u.end = w.Bytes()
	u.tellAll()
}

// Drained reports whether everyone who is left has been sent the end and all inputs.
func (u *Umpire) Drained() bool {
	for i := range u.seats {
		for owner := range u.places {
			if s := &u.seats[i]; !s.gone && (!s.listening || s.known[owner] < u.places[owner].end) {
				return false
			}
		}
	}
	return u.end != nil
}
