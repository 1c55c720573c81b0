package p2p

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/peerlink"
	"github.com/evenstep/evenstep/internal/peerplay"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
)

// maxWaiting is how many of one peer's datagrams wait for a frame. Each repeats
// those before it.
const maxWaiting = 8

// A match ferries between a seat, the links and the core.
type match struct {
	options        Options
	program        sim.Program
	seat           *client.Seat
	start          []byte
	place, players int
	key            ed25519.PrivateKey
	born           time.Time
	taken          bool // by the game; the callbacks'

	core *peerplay.Peer // belongs to whoever calls Frame

	mu    sync.Mutex
	links [peerplay.MaxPlayers]*peerlink.Link
	inbox inbox
}

// An inbox holds what has come since the last frame. States are bounded by the
// server, which sends one for each report and each of a few rulings.
type inbox struct {
	states    []*syspb.PeerState
	datagrams [peerplay.MaxPlayers][]arrival
	reoffered bool
	left      error
}

type arrival struct {
	data []byte
	at   time.Duration
}

func newMatch(l *listener, seat *client.Seat, packed []byte, start lockstep.Start) *match {
	m := &match{options: l.options, program: l.program, seat: seat, start: packed, place: start.Place, born: time.Now()}
	m.players = min(start.Rules.Players, peerplay.MaxPlayers) // the core refuses more
	_, m.key, _ = ed25519.GenerateKey(nil)                    // never fails
	return m
}

func (m *match) Open(options player.Options) (_ *player.Player, err error) {
	if m.core, err = peerplay.NewPeer(m.program, m.seat.RoomID(), m.start, m.key, options); err != nil {
		return nil, err
	}
	return m.core.Player(), m.core.Player().Err()
}

func (m *match) putState(state *syspb.PeerState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inbox.states = append(m.inbox.states, state)
}

func (m *match) putDatagram(from int, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	waiting := m.inbox.datagrams[from]
	if len(waiting) == maxWaiting {
		waiting = slices.Delete(waiting, 0, 1)
	}
	m.inbox.datagrams[from] = append(waiting, arrival{bytes.Clone(data), time.Since(m.born)})
}

func (m *match) reoffer() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inbox.reoffered = true
}

func (m *match) close(reason error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inbox.left = reason
	for _, link := range m.links {
		if link != nil {
			link.Close()
		}
	}
}

// Frame ignores what the core refuses, which that counts, and a report that
// cannot be sent, which the next one repeats.
func (m *match) Frame() (left error) {
	m.mu.Lock()
	in, links := m.inbox, m.links
	m.inbox = inbox{left: in.left}
	m.mu.Unlock()

	core := m.core
	if core.Player().Phase() == player.Over {
		return in.left
	}
	if in.reoffered {
		core.Reoffered()
	}
	for _, state := range in.states {
		_ = core.ReceiveState(state)
	}
	for from, waiting := range in.datagrams {
		for _, d := range waiting {
			_ = core.Receive(from, d.data, int64(d.at))
		}
	}
	if in.left != nil {
		core.Close()
	}
	if core.Frame(int64(time.Since(m.born))); core.Player().Err() != nil {
		go leave(m.seat)
	}
	for to, link := range links {
		if link == nil {
			continue
		}
		if datagram := core.TakeDatagram(to); datagram != nil {
			link.Send(datagram)
		} else if core.Left(to) {
			link.Close()
		}
	}
	if report := core.TakeReport(); report != nil {
		report.Paths = m.paths()
		_ = m.seat.Send(report)
	}
	return in.left
}
