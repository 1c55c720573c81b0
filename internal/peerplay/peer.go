package peerplay

import (
	"crypto/ed25519"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

// A Peer is one player's part in a match. It belongs to one goroutine, which for
// each frame calls Receive and ReceiveState with what has come, then Frame, and
// sends each TakeDatagram and TakeReport.
type Peer struct {
	ledger
	player  player.Direct
	engine  *rollback.Engine
	program sim.Program
	me      int
	key     ed25519.PrivateKey
	views   []view // by place
	pace    pace
	reports reports

	// dirty is the first tick that a ruling has changed since the engine got it.
	dirty  uint64
	told   uint64 // how many ticks OnConfirmed has had
	end    lockstep.End
	closed bool

	own      mark // the newest signature of this player's
	datagram []byte
	gauges   []*gauge
	timed    []lockstep.Timed
	commands []sim.Command
}

// A view is what a peer knows of a place beside the ledger.
type view struct {
	given  uint64 // how much of the stream the engine has
	shared uint64 // how much is known to be in the umpire's ledger too
	length uint64 // of the umpire's copy
	marks  []mark // beyond shared

	gauge
	heard           bool
	acked, sent     uint64 // of this player's own stream
	heardAt, sentAt int64
}

// A mark is a signature of a stream's first so many ticks.
type mark struct {
	ticks     uint64
	signature []byte
}

// NewPeer starts from an offer's start. The key must serve no other Peer. If the
// server runs another build, the player is Over and its Err says why.
func NewPeer(program sim.Program, match string, start []byte, key ed25519.PrivateKey, options player.Options) (_ *Peer, err error) {
	p := &Peer{program: program, key: key, dirty: forever}
	onConfirmed := options.OnConfirmed
	options.OnConfirmed = func(c rollback.Confirmation) {
		tick := c.Inputs.Number
		if lockstep.Hashed(tick, p.rules.HashEvery) {
			p.reports.addHash(tick, c.Hash, p.rules.HashEvery)
		}
		if tick < p.told {
			return
		}
		if p.told = tick + 1; onConfirmed != nil {
			onConfirmed(c)
		}
	}
	if p.player, err = player.NewDirect(program, start, options); err != nil {
		return nil, err
	}
	rules := p.player.Rules()
	if p.me = p.player.Place(); p.me < 0 || rules.Players > MaxPlayers {
		return nil, ErrMalformed
	}
	p.open(match, rules, p.player.Description().Exclusive, p.player.Setup().Seed)
	p.engine, p.views, options = p.player.Engine(), make([]view, rules.Players), p.player.Options()
	p.pace = pace{period: rules.Period(), options: options, position: -countdown, delay: int64(options.MinDelay)}
	return p, nil
}

// Player returns what the game reads, and gives its input to.
func (p *Peer) Player() *player.Player { return p.player.Player }

// Left reports whether the server has said that a place's player is gone.
func (p *Peer) Left(place int) bool { return p.places[place].left }

// Close says that the seat has ended. Further frames play out what is complete.
func (p *Peer) Close() { p.closed = true }

// owns reports whether the present term of this player's place is this Peer's,
// and not that of the app before it was reloaded.
func (p *Peer) owns() bool {
	pl := &p.places[p.me]
	return pl.playing() && slices.Equal(pl.key, ed25519.PublicKey(p.key[ed25519.SeedSize:]))
}

func (p *Peer) ending() bool { return p.closed || p.end.Ending != 0 }

// Frame moves the match to now. Call it at least once a tick.
func (p *Peer) Frame(now int64) {
	if p.player.Phase() == player.Over {
		return
	}
	phase, err := p.play(now)
	p.pace.now = now
	_, finished := p.engine.Result()
	if finished {
		phase = player.Finished
	}
	p.player.Show(now, player.Display{Phase: phase, Position: p.pace.position, Frozen: p.pace.frozen, Delay: p.pace.delay, Head: p.head()})
	played := p.engine.Confirmed() >= p.last() && (p.closed || p.informed())
	if err != nil || p.ending() && (played || finished) {
		p.player.Stop(p.end, err)
	}
}

// last returns how many ticks can be confirmed.
func (p *Peer) last() uint64 {
	if p.end.Ending != 0 {
		return min(p.head(), p.end.Ticks)
	}
	return p.head()
}

// informed reports whether the peer has all that the umpire last said it had.
func (p *Peer) informed() bool {
	for i := range p.views {
		if p.places[i].end < p.views[i].length {
			return false
		}
	}
	return true
}

func (p *Peer) play(now int64) (player.Phase, error) {
	e, pl := p.engine, &p.places[p.me]
	if p.epoch == 0 {
		return player.Waiting, nil
	}
	if p.dirty < e.Confirmed() {
		return player.CatchingUp, p.rebuild()
	}
	if _, finished := e.Result(); finished {
		return player.Finished, e.Advance(0) // which only forgets the last correction
	}
	p.dirty = forever

	phase := player.Playing
	if p.owns() && pl.end >= pl.edge() && !p.ending() {
		p.keepTime(now)
		for pl.end < p.pace.inputGoal() {
			var held []byte
			held, p.timed = p.player.Take(pl.end, pl.room(pl.end), p.timed[:0])
			pl.add(held, p.timed)
		}
	} else if p.pace.show(p.last()); !p.ending() {
		phase = player.CatchingUp
	}
	goal := p.pace.goal()
	if most := e.Displayed() + uint64(p.pace.options.MaxSteps); goal > most {
		goal, phase = most, player.CatchingUp
	}
	again := e.Confirmed() < p.told
	if again {
		goal, phase = min(goal, p.told, p.last()), player.CatchingUp
	}
	if err := p.feed(max(goal, e.Displayed())); err != nil {
		return 0, err
	}
	err := e.Advance(goal)
	if _, finished := e.Result(); again && !finished {
		e.TakeEvents() // the game has counted those of these ticks already
	}
	return phase, err
}

func (p *Peer) keepTime(now int64) {
	others := forever
	p.gauges = p.gauges[:0]
	for i := range p.places {
		pl, v := &p.places[i], &p.views[i]
		if i == p.me {
			continue
		}
		if others = min(others, pl.covers(pl.end)); pl.playing() && v.samples > 0 && now-v.heardAt < longestFrame {
			p.gauges = append(p.gauges, &v.gauge)
		}
	}
	// Only a player who returns may jump, or a peer could rush the others.
	if ticks := min(others, p.places[p.me].edge()); ticks > p.pace.inputGoal() {
		p.pace.show(ticks - min(ticks, uint64(p.pace.delay)))
	}
	if p.pace.advance(now, others+uint64(p.pace.options.MaxPrediction), p.gauges) {
		p.reports.starved = true
	}
}

// feed gives the engine what there is of the ticks before goal. It confirms
// none that will not be simulated at once, since a ruling may yet change them.
func (p *Peer) feed(goal uint64) error {
	e := p.engine
	for i := range p.places {
		pl, v := &p.places[i], &p.views[i]
		for v.given = max(v.given, e.Buffered()); v.given < min(goal, pl.covers(pl.end)); v.given++ {
			var in rollback.Input
			in.Held, in.Presence, in.Commands = pl.at(v.given, i, p.commands[:0])
			p.commands = in.Commands
			if err := e.SetInput(v.given, int32(i), in); err != nil {
				return err
			}
		}
	}
	return e.ConfirmUpTo(min(goal, p.last()))
}
