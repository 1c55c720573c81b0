package battle

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

var ticksID = (*syspb.BattleTicks)(nil).WireType().ID

// A guest is a player or a spectator, from their reservation on. It is the
// relay's connection to them.
type guest struct {
	room   *room
	place  int
	member *evenstep.Member // nil until seated, as is peer
	peer   *relay.Peer
	index  int // of a player, in the room's

	wrong        bool // found out of step, and not cured since
	cures        int
	curing       curing
	cure, unsent lockstep.Piece
	fetching     bool
	fetches      int
}

func (r *room) expect(user string, place int) {
	r.guests[user] = &guest{room: r, place: place, index: len(r.players)}
	if place != lockstep.Spectator {
		r.places[place] = len(r.players)
		r.players = append(r.players, Player{UserID: user, Place: place})
	}
}

func (r *room) taken(player int) bool { return player >= 0 && !r.players[player].Left }

// vacancy returns the first vacant place, among some unless that is nil, or else -1.
func (r *room) vacancy(among []int) int {
	if among == nil {
		return slices.IndexFunc(r.places, func(player int) bool { return !r.taken(player) })
	}
	for _, place := range among {
		if !r.taken(r.places[place]) {
			return place
		}
	}
	return -1
}

func (r *room) reserve(user string, playing bool, among []int) (place int, _ error) {
	if r.guests[user] != nil {
		return 0, fmt.Errorf("battle: the user %q is in the match already", user)
	}
	if playing {
		if place = r.vacancy(among); place < 0 {
			return 0, wire.ErrRoomFull
		}
		r.relay.Take(place)
		r.referee.Admit(place)
	} else {
		place = lockstep.Spectator
		watching := 0
		for _, g := range r.guests {
			if g.place == lockstep.Spectator {
				watching++
			}
		}
		if watching >= r.kind.config.Spectators {
			return 0, wire.ErrRoomFull
		}
	}
	r.expect(user, place)
	return place, nil
}

func (r *room) join(m *evenstep.Member) error {
	defer r.guard()
	g := r.guests[m.UserID()]
	if g == nil {
		return wire.ErrRoomLocked // every member knows the invite code
	}
	g.member, r.members[m] = m, g
	if g.peer = r.relay.Attach(g.place, g); g.place != lockstep.Spectator {
		r.kind.allowUpload(r.match.id, m.UserID(), g.index)
	}
	return nil
}

func (r *room) back(m *evenstep.Member, fresh bool) {
	defer r.guard()
	if g := r.members[m]; fresh {
		r.relay.Restart(g.peer)
		g.unsent = g.cure
	}
}

func (r *room) leave(m *evenstep.Member, reason error) {
	defer r.guard()
	g := r.members[m]
	delete(r.members, m)
	r.relay.Detach(g.peer)
	if errors.Is(reason, wire.ErrShutdown) {
		r.shutDown()
	}
	r.forget(m.UserID())
}

// withdraw ends a reservation that has led to no seat.
func (r *room) withdraw(user string) {
	if g := r.guests[user]; g != nil && g.member == nil {
		if g.place != lockstep.Spectator {
			r.relay.Vacate(g.place)
		}
		r.forget(user)
	}
}

func (r *room) forget(user string) {
	place := r.guests[user].place
	delete(r.guests, user)
	if place == lockstep.Spectator {
		return
	}
	r.players[r.places[place]].Left = true
	if onLeave, p := r.options.OnLeave, r.players[r.places[place]]; !r.ended {
		if r.match.saga.leave(p); onLeave != nil {
			r.aside(func() { onLeave(r.match, p) })
		}
	}
	if !slices.ContainsFunc(r.places, r.taken) {
		r.giveUp(Abandoned)
	}
}

func receiveInput(state, member any, body []byte, arrived time.Duration) {
	r := state.(*room)
	defer r.guard()
	r.input = syspb.BattleInput{Data: r.input.Data[:0]}
	if r.input.UnmarshalVT(body) != nil || r.relay.Receive(r.members[member.(*evenstep.Member)].peer, r.input.Data, int64(arrived)) != nil {
		r.kind.series.malformed.Inc()
	}
}

func (r *room) report(m *evenstep.Member, msg *syspb.BattleReport) error {
	defer r.guard()
	g, report := r.members[m], &r.reported
	switch {
	case lockstep.IsDispute(msg.Data) && r.hear(g, msg.Data):
	case report.Read(msg.Data) != nil:
		r.kind.series.malformed.Inc()
		return wire.ErrBadBody
	case report.Kind == lockstep.KindReady:
		if err := r.relay.Ready(g.peer, report); err != nil {
			r.kind.series.wrongBuilds.Inc()
			r.log("a client was refused a battle", "user", m.UserID(), "error", err)
			m.Kick(wire.ErrWrongBuild.With("cause", err))
		}
	case g.place == lockstep.Spectator || r.ended:
	case report.Kind == lockstep.KindHashes:
		r.referee.Hashes(g.place, report.First, report.Hashes)
	default:
		r.relay.Finished(g.peer)
		if _, again := r.claims[g.index]; !again {
			r.claims[g.index] = report.Result
			r.record.recorder.Flush() // so that a crash leaves the end
		}
		r.referee.Claim(g.place, report.Result)
		r.settle()
	}
	return nil
}

func (g *guest) Start(message []byte) {
	start := &syspb.BattleStart{Data: message}
	if b := g.room.build; b.module != nil {
		start.Module = b.sum[:]
	}
	g.send(start)
}

func (g *guest) Feed(message []byte) { g.send(&syspb.BattleFeed{Data: message}) }

// send fails only if the server's limit on a message is below the battle's needs.
func (g *guest) send(msg wire.Message) {
	var reason *wire.Error
	if err := g.member.Send(msg); errors.As(err, &reason) {
		g.room.log("a battle's message cannot be sent", "user", g.member.UserID(), "error", err)
		g.member.Kick(reason)
	}
}

func (g *guest) Packet(message []byte) {
	r, ticks := g.room, syspb.BattleTicks{Data: message}
	size := ticks.SizeVT()
	r.packet = slices.Grow(r.packet[:0], size)[:size]
	_, _ = ticks.MarshalToSizedBufferVT(r.packet) // cannot fail for bytes
	inside.MemberOf(g.member).SendPacket(ticksID, r.packet)
}
