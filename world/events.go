package world

import (
	"errors"
	"iter"

	"github.com/evenstep/evenstep/wire"
)

// eventOverhead is about what a message takes beside its body.
const eventOverhead = 14

// Announce sends a notify to the players within radius cells of p.
//
// The message's class says whether it is critical. A control, notice or soft
// one reaches them all. A realtime one is droppable: it is paid from each
// player's budget, and left out for one who is short of that, away or busy.
func (w *World[S]) Announce(p Point, radius float64, msg wire.Message) error {
	return w.announce(w.Near(p, radius), nil, msg)
}

// Announce is [World.Announce] to the players who have the entity in view, so
// it gives away nobody who is hidden. A player's own client is among them.
func (e *Entity[S]) Announce(msg wire.Message) error {
	w := e.world
	return w.announce(w.Near(e.Pose().Point, w.realm.Reach()), e, msg)
}

func (w *World[S]) announce(near iter.Seq[*Entity[S]], subject *Entity[S], msg wire.Message) (failure error) {
	cost := 0
	if msg.WireType().Class == wire.Realtime {
		var err error
		if w.body, err = wire.CodecOf(msg).Encode(w.body[:0], msg); err != nil {
			return err
		}
		cost = len(w.body) + eventOverhead
	}
	for e := range near {
		switch {
		case e.member == nil || subject != nil && e != subject && !w.realm.Shows(e.core.Viewer, &subject.core):
		case cost > 0 && !w.realm.Afford(e.core.Viewer, cost):
			w.kind.series.droppedEvents.Inc()
		default:
			// One member's refusal, such as for want of sealing, must not cost the others theirs.
			if err := e.member.Send(msg); failure == nil && !errors.Is(err, wire.ErrNoSeat) {
				failure = err
			}
		}
	}
	return failure
}
