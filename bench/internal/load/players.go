package load

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// FramePeriod is how often a player gets a frame. The players take turns.
const FramePeriod = time.Second / 60

// A Player is a client with a datagram socket. One that is a [Client] as well
// gets a connection too.
type Player interface {
	Frame(now time.Duration) error
	// Datagram may change the packet.
	Datagram(now time.Duration, packet []byte) error
	// Playing reports whether the player has joined, and is on its socket.
	Playing() bool
	// Count adds what the player has done so far.
	Count(*Tally)
}

// A Tally counts the work of all players.
type Tally struct {
	Up, UpBytes, Down, DownBytes int // datagrams
	// Updates counts a world's updates and a battle's confirmed ticks.
	Updates int
	// Acknowledged counts the datagrams that a floor says it has read.
	Acknowledged     int
	Moves            int
	Inputs, Late     int
	InView, Stranded int // at the end: entities, and players who are not Playing
}

func (t Tally) since(b Tally) Tally {
	return Tally{
		t.Up - b.Up, t.UpBytes - b.UpBytes, t.Down - b.Down, t.DownBytes - b.DownBytes, t.Updates - b.Updates,
		t.Acknowledged - b.Acknowledged, t.Moves - b.Moves, t.Inputs - b.Inputs, t.Late - b.Late, t.InView, t.Stranded,
	}
}

// A Socket is one player's, on loopback.
type Socket struct {
	fd    int
	party *party
}

// Connect aims the socket at a port of the server's.
func (s *Socket) Connect(port uint16) error {
	return unix.Connect(s.fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)})
}

// Carry sends a datagram, or fails the run.
func (s *Socket) Carry(packet []byte, _ netip.AddrPort) {
	p := s.party
	p.fail(nil, transmit(s.fd, packet))
	p.traffic.Up++
	p.traffic.UpBytes += len(packet)
}

// Players lets clients play at their own pace.
type Players struct {
	Count          int
	Warmup, Window time.Duration
	New            func(server netip.AddrPort, index int, socket *Socket) (Player, error)
}

type party struct {
	swarm
	datagrams int // an epoll of its own
	sockets   []*Socket
	players   []Player
	size      int
	traffic   Tally
	nextFrame time.Duration
	framed    int
}

// Run returns what was done in the window. It calls meter.End before any player leaves.
func (w Players) Run(addr netip.AddrPort, meter Meter) (window Tally, err error) {
	p := &party{size: w.Count}
	if p.datagrams, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return window, err
	}
	defer p.closeSockets()
	p.beside = p.play
	err = p.run(Target{}, 0, func() {
		for i := 0; i < w.Count && p.err == nil; i++ {
			p.fail(nil, p.add(w, addr, i))
		}
		ready := 0
		if !p.pollUntil(drainTimeout, func() bool {
			for ready < len(p.players) && p.players[ready].Playing() {
				ready++
			}
			return ready == len(p.players)
		}) {
			p.fail(nil, fmt.Errorf("player %d is not playing after %v", ready, drainTimeout))
			return
		}
		p.pollFor(w.Warmup, nil)
		p.fail(nil, meter.Begin())
		before := p.count()
		p.pollFor(w.Window, nil)
		window = p.count().since(before)
		p.fail(nil, meter.End())
	})
	return window, err
}

func (p *party) add(w Players, addr netip.AddrPort, index int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening a socket (see ulimit -Hn): %w", err)
	}
	socket := &Socket{fd, p}
	p.sockets = append(p.sockets, socket)
	player, err := w.New(addr, index, socket)
	if err = errors.Join(err, unix.EpollCtl(p.datagrams, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(index)})); err != nil {
		return err
	}
	p.players = append(p.players, player)
	client, connects := player.(Client)
	if !connects {
		return nil
	}
	const atOnce = 20 // logins
	if err := p.open(addr, client, index); err != nil || index < atOnce {
		return err
	}
	return p.awaitLogin(p.conns[index-atOnce])
}

func (p *party) closeSockets() {
	for _, s := range p.sockets {
		_ = unix.Close(s.fd) // nothing is left to flush
	}
	_ = unix.Close(p.datagrams)
}

func (p *party) count() Tally {
	t := p.traffic
	for _, player := range p.players {
		if player.Count(&t); !player.Playing() {
			t.Stranded++
		}
	}
	return t
}

// play reads the datagrams that have come, and gives the frames that are due.
func (p *party) play() {
	events, err := ready(p.datagrams, p.events)
	p.fail(nil, err)
	for _, event := range events {
		n, err := transfer(unix.SYS_RECVFROM, p.sockets[event.Fd].fd, p.in)
		if p.now = time.Since(p.start); err == nil {
			p.traffic.Down++
			p.traffic.DownBytes += n
			err = p.players[event.Fd].Datagram(p.now, p.in[:n])
		}
		p.played(int(event.Fd), err)
	}
	for p.nextFrame = max(p.nextFrame, p.now-2*FramePeriod); p.nextFrame <= p.now; p.framed++ {
		p.nextFrame += FramePeriod / time.Duration(p.size)
		if i := p.framed % p.size; i < len(p.players) {
			p.played(i, p.players[i].Frame(p.now))
		}
	}
}

func (p *party) played(index int, err error) {
	if err != nil {
		p.fail(nil, fmt.Errorf("player %d: %w", index, err))
	}
}
