package battle

import (
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/wire"
)

const (
	// evidenceWait is how long a report waits for the client's state.
	evidenceWait = 3 * time.Second
	maxCures     = 3
	// cureSize is how much of a true state is sent on each tick.
	cureSize = 8 << 10
)

// An inquiry finds the fields in which one player's state is wrong.
type inquiry struct {
	guest    *guest
	report   Desync
	evidence lockstep.Piece
	deadline time.Time
	heard    bool // the evidence is whole, or will not come
}

// curing is how far a player's resynchronisation has got.
type curing uint8

const (
	cureWanted curing = iota + 1
	cureOffered
)

// accuse asks each player whom the referee names for their state.
func (r *room) accuse(d referee.Desync) {
	for _, place := range d.Named {
		p := &r.players[r.places[place]]
		p.Desynced = true
		r.kind.series.desyncs.Inc()
		q := &inquiry{evidence: lockstep.Piece{Tick: d.Tick}, deadline: r.Now().Add(evidenceWait), heard: true}
		q.report = Desync{*p, replay.Divergence{What: replay.InState, From: min(r.referee.Right(place), d.Tick), To: d.Tick, At: d.Tick}}
		if g := r.guests[p.UserID]; g != nil && g.member != nil && g.index == r.places[place] {
			q.guest, q.heard, g.wrong = g, false, true
			g.dispute(lockstep.Accuse, q.evidence)
		}
		r.docket.inquiries = append(r.docket.inquiries, q)
	}
}

func (g *guest) dispute(step lockstep.Step, piece lockstep.Piece) {
	var w lockstep.Writer
	lockstep.Dispute{Step: step, Piece: piece}.Write(&w)
	g.send(&syspb.BattleFeed{Data: w.Bytes()})
}

func (g *guest) seated() bool { return g != nil && g.room.members[g.member] == g }

// hear takes a client's step in a dispute, and reports whether it is well formed.
// One that nobody waits for any more is ignored.
func (r *room) hear(g *guest, message []byte) bool {
	d, err := lockstep.ReadDispute(message)
	switch {
	case err != nil || d.Step == lockstep.Accuse || d.Step == lockstep.Cure || d.Tick >= r.relay.Ticks():
		return false
	case d.Step == lockstep.Evidence:
		for _, q := range r.docket.inquiries {
			if q.guest == g && !q.heard && d.Tick >= q.report.To && q.evidence.Gather(d.Piece) {
				q.heard = len(q.evidence.Data) == q.evidence.Total
			}
		}
	case g.curing == cureOffered && !r.ended:
		g.wrong, g.curing, g.cure, g.unsent = false, 0, lockstep.Piece{}, lockstep.Piece{}
		delete(r.claims, g.index)
		if r.referee.Reset(g.place, d.Tick+1); d.Step == lockstep.Revived {
			r.relay.Restart(g.peer)
		}
	}
	return true
}

// closeInquiry tells the game, and applies its remedy.
func (r *room) closeInquiry(q *inquiry) {
	r.docket.inquiries = slices.DeleteFunc(r.docket.inquiries, func(other *inquiry) bool { return other == q })
	r.log("a player is out of step", "user", q.report.Player.UserID, "difference", q.report.Divergence.String())
	r.postDesync(&q.report)
	if onDesync := r.kind.config.OnDesync; onDesync != nil {
		r.aside(func() { onDesync(r.match, q.report) })
	}
	if r.ended || !q.guest.seated() {
		return
	}
	switch r.kind.config.Remedy {
	case Resync:
		r.resync(q.guest)
	case Remove:
		q.guest.member.Kick(wire.ErrOutOfStep)
	}
}

// dropInquiries reports what is known, when there will be no re-simulation.
func (r *room) dropInquiries() {
	for len(r.docket.inquiries) > 0 {
		r.closeInquiry(r.docket.inquiries[0])
	}
}

func (r *room) resync(g *guest) {
	switch {
	case g.curing != 0 || !g.wrong:
	case g.cures == maxCures:
		g.member.Kick(wire.ErrOutOfStep)
	default:
		g.cures, g.curing = g.cures+1, cureWanted
		r.docket.patients = append(r.docket.patients, g)
	}
}

// offerCures takes the newest true state, or nil if the match is over.
func (r *room) offerCures(truth *referee.State) {
	for _, g := range r.docket.patients {
		switch {
		case g.curing != cureWanted || !g.seated():
		case truth == nil:
			g.curing = 0
		case len(truth.Data) > lockstep.MaxSnapshot:
			g.member.Kick(wire.ErrOutOfStep)
		default:
			g.cure = lockstep.Piece{Tick: truth.Tick, Total: len(truth.Data), Data: truth.Data}
			g.curing, g.unsent = cureOffered, g.cure
			r.kind.series.resyncs.Inc()
		}
	}
}

func (r *room) sendCures() {
	d := &r.docket
	d.patients = slices.DeleteFunc(d.patients, func(g *guest) bool { return g.curing == 0 || !g.seated() || r.ended })
	for _, g := range d.patients {
		if len(g.unsent.Data) > 0 && g.seated() && !g.member.Away() {
			g.dispute(lockstep.Cure, g.unsent.Cut(cureSize))
		}
	}
}
