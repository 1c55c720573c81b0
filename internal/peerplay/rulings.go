package peerplay

import (
	"cmp"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
)

const (
	// holdFor is the longest wait for what the others have of a term that ends.
	holdFor = lockstep.Second
	// notice is how far ahead a change is put while play goes on. It allows for
	// the age of the reports, and for the ruling's trip.
	notice = 2 * lockstep.Second
)

// Advance moves the clock on. Call it about ten times a second.
func (u *Umpire) Advance(now int64) {
	elapsed := min(now-u.now, longestFrame) // the server's own stall is nobody's fault
	if u.now = now; u.end != nil {
		return
	}
	if now >= u.config.MaxDuration {
		u.GiveUp(lockstep.TooLong)
	}
	for i := range u.seats {
		if u.charge(i, elapsed) {
			u.config.OnStall(i)
			u.hold(i)
		}
	}
	u.rule()
}

// Leave takes a player out for good.
func (u *Umpire) Leave(place int) {
	s, pl := &u.seats[place], &u.places[place]
	if s.gone {
		return
	}
	s.gone, s.listening, s.ready = true, false, false
	switch {
	case u.end != nil:
	case pl.playing():
		u.hold(place)
	case u.epoch == 0:
		pl.left = true
	default:
		pl.left, pl.leftAt = true, u.soon(pl)
		u.revise(pl.leftAt)
		u.announce()
	}
	if !slices.ContainsFunc(u.seats, func(s seat) bool { return !s.gone }) {
		u.GiveUp(lockstep.Abandoned)
		u.rule() // there is nobody to wait for
	}
}

// GiveUp stops waiting for the players, who may be hiding that the match is over.
func (u *Umpire) GiveUp(ending lockstep.Ending) { u.docket.ending = cmp.Or(u.docket.ending, ending) }

// hold starts to end a term. The others may have confirmed different amounts of
// it, so they must stop taking more and say what they have.
func (u *Umpire) hold(place int) {
	if s, pl := &u.seats[place], &u.places[place]; pl.playing() && !pl.held && u.end == nil {
		pl.held, s.heldAt, s.heldEpoch = true, u.now, u.epoch+1
		u.announce()
	}
}

func (u *Umpire) announce() {
	u.epoch++
	u.tellAll()
}

// soon returns the first tick on which a player who is away can return or leave.
func (u *Umpire) soon(pl *place) uint64 {
	tick := u.head()
	for i := range u.places {
		if u.places[i].playing() {
			tick += uint64(u.rules.Ticks(notice))
			break
		}
	}
	return min(max(tick, pl.end), lockstep.MaxTicks)
}

// rule makes the rulings that are due.
func (u *Umpire) rule() {
	switch {
	case u.end != nil:
	case u.epoch > 0:
		for i := range u.seats {
			u.ruleOn(i)
		}
	case u.now >= u.config.LoadTimeout || !slices.ContainsFunc(u.seats, func(s seat) bool { return !s.gone && !s.ready }):
		for i := range u.seats {
			if u.seats[i].ready {
				u.admit(i, 0)
			}
		}
		u.startAt = u.now
		u.announce()
	}
}

func (u *Umpire) ruleOn(place int) {
	s, pl := &u.seats[place], &u.places[place]
	switch {
	case pl.held && (u.now-s.heldAt >= holdFor || u.answered(s.heldEpoch)):
		pl.held, pl.edges, s.ready = false, append(pl.edges, uint32(pl.end)), false
		if s.gone {
			pl.left, pl.leftAt = true, pl.end
		}
		u.announce()
	case !s.ready || pl.playing():
	case pl.term() > 2*maxReturns:
		u.name(place, Unsteady, u.head())
	default:
		tick := u.soon(pl)
		u.admit(place, tick)
		u.revise(tick)
		u.announce()
	}
}

// answered reports whether all who can be expected to have reported since an epoch.
func (u *Umpire) answered(epoch uint32) bool {
	for i := range u.seats {
		if s := &u.seats[i]; s.listening && !u.places[i].held && s.epoch < epoch {
			return false
		}
	}
	return true
}

func (u *Umpire) admit(place int, tick uint64) {
	s, pl := &u.seats[place], &u.places[place]
	for pl.end < tick {
		pl.add(neutral[:pl.size], nil)
	}
	pl.edges, pl.key, s.ready, s.debt = append(pl.edges, uint32(tick)), s.key, false, 0
}

// name disregards a player's word from now on, and expels them unless the match is over.
func (u *Umpire) name(place int, offence Offence, tick uint64) {
	s := &u.seats[place]
	expelled := !s.gone && (offence != WrongState || u.docket.result() == nil)
	if !s.named {
		s.named, s.hashes, s.result = true, nil, lockstep.Result{}
		u.config.OnOffence(place, offence, tick, expelled)
	}
	if expelled {
		u.Leave(place)
	}
}
