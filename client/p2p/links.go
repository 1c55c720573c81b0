package p2p

import (
	"fmt"
	"time"

	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/internal/bytematch"
	"github.com/evenstep/evenstep/internal/peerlink"
	"github.com/evenstep/evenstep/internal/syspb"
)

// A Path is a way to a peer. A greater one is better.
type Path uint8

// The paths.
const (
	ViaServer = Path(peerlink.ViaServer) // the two players' own connections
	ViaTURN   = Path(peerlink.Relayed)
	Direct    = Path(peerlink.Direct)
)

func (p Path) String() string {
	if p > Direct {
		return fmt.Sprintf("path(%d)", uint8(p))
	}
	return [...]string{"server", "turn", "direct"}[p]
}

// A Peer is another player, as this one reaches them.
type Peer struct {
	Place int
	Path  Path
	// RTT is the round trip on that path, or 0 until it is measured.
	RTT time.Duration
	// ConnectTime is how long it took until that path first worked.
	ConnectTime time.Duration
	// Sent is the bytes of inputs that have gone to them, sealed, on all paths.
	Sent uint64
}

// Peers returns the other players of a match, or nil if the server relays it.
// It may be called from any goroutine, also after the match.
func Peers[State, Input any](of *battle.Match[State, Input]) []Peer {
	if m, ok := bytematch.DriverOf(of).(*match); ok {
		return m.peers()
	}
	return nil
}

func (m *match) peers() (peers []Peer) {
	for place := range m.players {
		if place == m.place {
			continue
		}
		var s peerlink.Stats
		if link := m.linkTo(uint32(place)); link != nil {
			s = link.Stats()
		}
		connected := [...]time.Duration{ViaTURN: s.TimeToRelay, Direct: s.TimeToDirect}[s.Path]
		peers = append(peers, Peer{place, Path(s.Path), s.RTT, connected, s.Sent[ViaServer] + s.Sent[ViaTURN] + s.Sent[Direct]})
	}
	return peers
}

func (m *match) paths() (paths []*syspb.PeerPath) {
	for _, p := range m.peers() {
		paths = append(paths, &syspb.PeerPath{Peer: uint32(p.Place), Path: uint32(p.Path), ConnectMs: uint32(p.ConnectTime.Milliseconds())})
	}
	return paths
}

func (m *match) linkTo(peer uint32) *peerlink.Link {
	m.mu.Lock()
	defer m.mu.Unlock()
	if peer >= uint32(m.players) {
		return nil
	}
	return m.links[peer]
}

// link opens one, or tells the one that is open that signals may have been lost.
func (m *match) link(msg *syspb.PeerLink) {
	peer := int(msg.Peer)
	if msg.Peer >= uint32(m.players) || peer == m.place || len(msg.Secret) != 32 {
		return
	}
	if link := m.linkTo(msg.Peer); link != nil {
		link.Restart()
		return
	}
	config := peerlink.Config{
		Secret: [32]byte(msg.Secret), Controlling: m.place < peer, RelayOnly: m.options.RelayOnly, Loopback: m.options.Loopback, Net: m.options.net,
		// The link makes up for whatever cannot be sent.
		Signal:    func(b []byte) { _ = m.seat.Send(&syspb.PeerSignal{Peer: msg.Peer, Data: b}) },
		ViaServer: func(b []byte) { _ = m.seat.Send(&syspb.PeerDatagram{Peer: msg.Peer, Data: b}) },
		Receive:   func(b []byte) { m.putDatagram(peer, b) },
	}
	for _, s := range msg.Servers {
		config.Servers = append(config.Servers, peerlink.Server{URL: s.Url, Username: s.Username, Password: s.Password})
	}
	link, err := peerlink.Open(config)
	if err != nil { // a server that this version cannot use
		config.Servers = nil
		link, _ = peerlink.Open(config)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.links[peer] = link
}

func (m *match) signal(msg *syspb.PeerSignal) {
	if link := m.linkTo(msg.Peer); link != nil {
		link.HandleSignal(msg.Data)
	}
}

func (m *match) datagram(msg *syspb.PeerDatagram) {
	if link := m.linkTo(msg.Peer); link != nil {
		link.HandleViaServer(msg.Data)
	}
}
