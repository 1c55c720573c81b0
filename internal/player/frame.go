package player

import (
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/rollback"
)

// Frame moves the match to now: it confirms what has come, takes the local
// input of the ticks that are due, and simulates. Call it at least once a tick.
func (p *Player) Frame(now int64) {
	if p.phase == Over {
		return
	}
	p.outbox.now, p.outbox.started = now, true
	if err := p.play(now); err != nil {
		p.stop(err)
		return
	}
	p.tellFates()
	_, finished := p.engine.Result()
	switch {
	case p.engine.Confirmed() >= p.last, finished && (p.last != unknown || p.offline):
		p.stop(nil)
	case finished && p.phase != Finished:
		p.phase = Finished
		p.dropCommands()
	}
}

func (p *Player) play(now int64) error {
	e, c := p.engine, &p.clock
	if err := p.takeCure(); err != nil {
		return err
	}
	if p.phase == Finished {
		return e.Advance(0) // which only forgets the last correction
	}
	for e.Buffered() < min(p.history.End(), e.Horizon(), p.last) {
		p.history.Read(e.Buffered(), p.tick)
		if err := e.Confirm(&p.tick.Inputs); err != nil {
			return err
		}
		if p.tick.Number >= p.dispute.resolved { // a cure goes back to the confirmed tick
			p.resolve(p.tick)
			p.dispute.resolved = p.tick.Number + 1
		}
	}
	if !p.records() {
		p.history.Forget(e.Buffered())
	}

	goal := p.keepTime(now)
	slack := uint64(p.options.MaxPrediction)
	switch behind := p.last == unknown && p.head > p.history.End()+slack; {
	case behind || goal > e.Displayed()+uint64(p.options.MaxSteps):
		p.phase = CatchingUp
	case c.running || p.last != unknown:
		p.phase = Playing
	}

	if p.start.Place != lockstep.Spectator {
		p.expire(now)
		if err := p.predictLate(); err != nil {
			return err
		}
		if p.phase == Playing && p.last == unknown {
			if err := p.sample(min(c.inputGoal(), e.Horizon(), lockstep.MaxTicks)); err != nil {
				return err
			}
		}
	}
	if p.offline {
		if err := e.ConfirmUpTo(min(goal, e.Horizon())); err != nil {
			return err
		}
	}
	return e.Advance(goal)
}

// keepTime moves the clock, and returns how many ticks should be on display.
func (p *Player) keepTime(now int64) uint64 {
	c, have := &p.clock, p.history.End()
	for _, skew := range p.skews {
		if !c.watching {
			c.hearSkew(skew, p.head, now)
		}
	}
	if p.moved && p.last == unknown {
		c.hearHead(p.head, now)
	}
	p.skews, p.moved = p.skews[:0], false

	limit := have
	switch {
	case p.offline:
		c.coast(now, p.engine.Displayed()+uint64(p.options.MaxSteps))
		return min(c.goal(), p.last)
	case p.last != unknown && c.watching:
		c.coast(now, min(have, p.last)) // a delayed spectator sees the rest at its usual pace
		return c.goal()
	case p.last != unknown:
		return min(have, p.last)
	case !c.watching && p.head <= have+uint64(p.options.MaxPrediction):
		limit += uint64(p.options.MaxPrediction)
	}
	if c.advance(now, limit, p.phase == Playing); !c.running {
		return have
	}
	return c.goal()
}

func (p *Player) confirmed(c rollback.Confirmation) {
	if tick := c.Inputs.Number; c.Hashed {
		p.stats.Hash, p.stats.HashTicks = c.Hash, tick+1
		if r := &p.dispute.record; p.records() {
			r.Hashes = append(r.Hashes, Hash{tick, c.Hash})
		}
		if p.start.Place != lockstep.Spectator && lockstep.Hashed(tick, p.rules.HashEvery) {
			p.outbox.addHash(tick, c.Hash, p.rules.HashEvery)
		}
	}
	if p.options.OnConfirmed != nil {
		p.options.OnConfirmed(c)
	}
}

func (p *Player) stop(err error) {
	if result, finished := p.result(); finished && p.offline {
		p.end = lockstep.End{Ending: lockstep.Finished, Result: result}
	}
	p.phase, p.err = Over, err
	p.engine.Stop()
	p.tellFates()
	p.dropCommands()
}

func (p *Player) result() (lockstep.Result, bool) {
	event, finished := p.engine.Result()
	return lockstep.Result{Ticks: p.stats.HashTicks, Hash: p.stats.Hash, Kind: event.Kind, Data: string(event.Data)}, finished
}
