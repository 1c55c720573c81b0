package world

import (
	"log/slog"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
)

// A Signal is a claim that the server did not believe. One proves little, and
// TooOld and StaleSight come of bad links too: act on how many a player raises.
type Signal struct {
	Reason Reason
	// Distance is how far a refused move was from where the server has the player, in cells.
	Distance float64
}

// A Reason is why a claim was refused. It is also a label in the metrics.
type Reason string

// A move that is refused for one of these gets a correction.
const (
	TooOld     = Reason(motion.TooOld)     // stamped before the back-dating window
	TooEarly   = Reason(motion.TooEarly)   // stamped before a spawn, a stun's end or its epoch
	TooOften   = Reason(motion.TooOften)   // not stamped the least interval after the last
	TooFast    = Reason(motion.TooFast)    // further than the speed allows
	TooLong    = Reason(motion.TooLong)    // a path of over 8,192 cells
	TooHigh    = Reason(motion.TooHigh)    // over Movement.MaxHeight, or under the ground
	WrongStart = Reason(motion.WrongStart) // not from where the player was at that time
	InWall     = Reason(motion.InWall)     // through a wall
)

// The other reasons.
const (
	Malformed  = Reason(realm.Malformed)  // a packet that no client of ours sends
	Unseen     = Reason(realm.Unseen)     // [Entity.Saw] of a target that is not in view
	StaleSight = Reason(realm.StaleSight) // [Entity.Saw] beyond Movement.Rewind
)

func (k *kind) noteRefusal(m *evenstep.Member, s Signal) {
	k.series.refusals.WithLabelValues(k.name, string(s.Reason)).Inc()
	if s.Reason != Malformed && s.Reason != Unseen && s.Reason != StaleSight {
		k.series.corrections.Observe(s.Distance / k.bodyLength)
	}
	k.log.SampleAside(slog.LevelWarn, "a claim was refused", "kind", k.name, "user", m.UserID(), "reason", s.Reason, "cells", s.Distance)
}
