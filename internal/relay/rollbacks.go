package relay

import (
	"bytes"

	"github.com/evenstep/evenstep/internal/lockstep"
)

// Clients do not report their rollbacks, but the relay can infer them. A client
// guesses that the others repeat their held input and give no command, so it goes
// back when it gets a tick in which one of them did otherwise. Its own inputs show
// how far it had run by then.

// A surprise says who did something in a tick that nobody else could guess: none,
// several, or one place plus 1.
type surprise int16

const (
	none    surprise = 0
	several surprise = -1
)

func (s *surprise) add(by surprise) {
	if *s != none && *s != by {
		by = several
	}
	*s = by
}

func (r *Relay) noteSurprises(t *lockstep.Tick) {
	var s surprise
	for i := range r.places {
		if t.Presence[i] != r.before.Presence[i] {
			s = several
		} else if !bytes.Equal(r.rules.HeldOf(t.Held, i), r.rules.HeldOf(r.before.Held, i)) {
			s.add(surprise(i + 1))
		}
	}
	for _, c := range t.Commands {
		if c.Player < 0 {
			s = several
		} else {
			s.add(surprise(c.Player + 1))
		}
	}
	r.surprises[t.Number%lockstep.MaxAhead] = s
}

// inferRollback looks at the ticks that a packet acknowledges for the first time.
func (r *Relay) inferRollback(p *Peer, in *lockstep.Input) {
	if p.place == lockstep.Spectator || r.config.OnRollback == nil {
		return
	}
	open := r.Ticks()
	remembered := open - min(open, lockstep.MaxAhead)
	for tick := max(p.acked, remembered); tick < min(in.Ack, open, p.reached); tick++ {
		if s := r.surprises[tick%lockstep.MaxAhead]; s != none && s != surprise(p.place+1) {
			r.config.OnRollback(int(p.reached - tick))
			break
		}
	}
	if in.Count > 0 {
		p.reached = max(p.reached, min(in.First+uint64(in.Count), open+lockstep.MaxAhead))
	}
}
