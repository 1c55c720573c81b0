package p2p

import (
	"crypto/rand"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// What one player may have passed on to another.
var (
	signalRate   = ratelimit.NewRule(wire.Rate{PerSecond: 2, Burst: 100})
	datagramRate = ratelimit.NewRule(wire.Rate{PerSecond: 100, Burst: 100})
)

var pathNames = [...]string{"server", "turn", "direct"}

// A link is one player's end of a pair.
type link struct {
	secret             [32]byte
	signals, datagrams ratelimit.Bucket

	// By the player's own word.
	reported bool
	path     uint32
	timed    [len(pathNames)]bool
}

func (r *room) drawSecrets() {
	for a := range r.seats {
		for b := range a {
			_, _ = rand.Read(r.seats[a].links[b].secret[:]) // never fails
			r.seats[b].links[a].secret = r.seats[a].links[b].secret
		}
	}
}

// introduce gives a player who has answered the offer their links and the state.
func (r *room) introduce(place int) {
	s, servers := &r.seats[place], r.kind.config.servers(r.match.id, place)
	for peer := range r.seats {
		if peer != place && !r.seats[peer].left && !r.ended {
			r.send(place, &syspb.PeerLink{Peer: uint32(peer), Secret: s.links[peer].secret[:], Servers: servers})
		}
	}
	if r.umpire.Hello(place, s.key) != nil {
		_ = r.refuse("malformed", nil)
	}
}

// receiver returns a peer of the sender's who can be reached now, or nil.
func (r *room) receiver(from int, peer uint32) *evenstep.Member {
	if r.umpire == nil || peer >= uint32(len(r.seats)) || int(peer) == from {
		_ = r.refuse("malformed", nil)
		return nil
	}
	if s := &r.seats[peer]; s.member != nil && !s.member.Away() && !s.offered {
		return s.member
	}
	_ = r.refuse("peer_away", nil)
	return nil
}

func (r *room) signal(m *evenstep.Member, msg *syspb.PeerSignal) error {
	from := r.place(m)
	if r.receiver(from, msg.Peer) == nil {
		return nil
	}
	if !r.seats[from].links[msg.Peer].signals.Allow(&signalRate, time.Since(r.began)) {
		return r.refuse("signals", nil)
	}
	r.send(int(msg.Peer), &syspb.PeerSignal{Peer: uint32(from), Data: msg.Data})
	return nil
}

// forward sends with a key for each sender, where SendPacket would let one
// peer's datagram replace another's.
func forward(state, member any, body []byte, _ time.Duration) {
	r := state.(*room)
	from := r.place(member.(*evenstep.Member))
	var msg syspb.PeerDatagram
	if msg.UnmarshalVT(body) != nil || len(msg.Data) > maxDatagram {
		_ = r.refuse("malformed", nil)
		return
	}
	switch to := r.receiver(from, msg.Peer); {
	case to == nil:
	case !r.seats[from].links[msg.Peer].datagrams.Allow(&datagramRate, time.Since(r.began)):
		_ = r.refuse("datagrams", nil)
	case to.SendNow(&syspb.PeerDatagram{Peer: uint32(from), Data: msg.Data}) == nil:
		r.kind.series.forwarded.Add(float64(len(msg.Data)))
	}
}

// maxDatagram is the schema's, which a packet gets past.
const maxDatagram = 1000

func (r *room) notePaths(place int, paths []*syspb.PeerPath) {
	for _, p := range paths {
		if p.Peer >= uint32(len(r.seats)) || int(p.Peer) == place || r.seats[p.Peer].left || r.ended {
			continue
		}
		l := &r.seats[place].links[p.Peer]
		if l.reported, l.path = true, p.Path; p.Path > 0 && !l.timed[p.Path] {
			l.timed[p.Path] = true
			took := min(time.Duration(p.ConnectMs)*time.Millisecond, time.Since(r.began))
			r.kind.series.connect.WithLabelValues(r.kind.config.Name, pathNames[p.Path]).Observe(took.Seconds())
		}
	}
}

// release counts the links by their last path, and ends the match's allocations.
func (r *room) release() {
	for i := range r.seats {
		for _, l := range r.seats[i].links {
			if l.reported {
				r.kind.series.count(r.kind.series.links, pathNames[l.path])
			}
		}
	}
	if relay := r.kind.config.TURN; relay != nil {
		relay.relay.Revoke(r.match.id)
	}
}
