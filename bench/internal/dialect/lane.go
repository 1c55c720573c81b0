package dialect

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/xtaci/kcp-go/v5"

	"github.com/evenstep/evenstep/bench/internal/datagram"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

// A LaneDialer opens one client of the lane benchmark.
type LaneDialer func(addr netip.AddrPort, index int, receive func(payload []byte)) (load.Link, error)

// A socketLink sends on a net.Conn, through wrap.
type socketLink struct {
	conn net.Conn
	wrap func(payload []byte) []byte
}

func (s *socketLink) Send(payload []byte) error {
	_, err := s.conn.Write(s.wrap(payload))
	return err
}

func (*socketLink) Check() error { return nil } // it has only the one path

func (s *socketLink) Close() { _ = s.conn.Close() }

func (s *socketLink) read(receive func([]byte)) {
	buf := make([]byte, 1500)
	for {
		n, err := s.conn.Read(buf)
		if err != nil {
			return
		}
		receive(buf[:n])
	}
}

// FloorLane speaks bare UDP with AES-GCM.
func FloorLane(addr netip.AddrPort, index int, receive func([]byte)) (load.Link, error) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return nil, err
	}
	keys, header, number := datagram.KeysOf(uint32(index)), make([]byte, 0, 1500), uint64(0)
	link := &socketLink{conn, func(payload []byte) []byte {
		number++
		header = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(header[:0], uint32(index)), number)
		return keys.Up.Seal(header, header, payload, nil)
	}}
	go link.read(func(packet []byte) {
		body := packet[datagram.HeaderSize:]
		plain, _ := keys.Down.Open(body[:0], packet[:datagram.HeaderSize], body, nil) // nil fails the run
		receive(plain)
	})
	return link, nil
}

// KCPLane speaks kcp-go.
func KCPLane(addr netip.AddrPort, _ int, receive func([]byte)) (load.Link, error) {
	session, err := kcp.DialWithOptions(addr.String(), nil, 0, 0)
	if err != nil {
		return nil, err
	}
	session.SetNoDelay(1, 10, 2, 1)
	link := &socketLink{session, func(payload []byte) []byte { return payload }}
	go link.read(receive)
	return link, nil
}

type evenstepLink struct{ *client.Client }

// EvenstepLane is the public Go client.
func EvenstepLane(addr netip.AddrPort, index int, receive func([]byte)) (load.Link, error) {
	token, err := game.Token(index)
	if err != nil {
		return nil, err
	}
	c := client.New(client.Config{URL: addr.String(), Token: token})
	client.On(c, func(msg *game.Aim, _ *client.Seat) { receive(msg.Data) })
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return evenstepLink{c}, c.Connect(ctx)
}

func (e evenstepLink) Send(payload []byte) error {
	return e.Client.Send(&game.Aim{Bytes: wire.Bytes{Data: payload}})
}

func (e evenstepLink) Check() error {
	if !e.Quality().Lane {
		return errors.New("a client's realtime messages are not on the lane")
	}
	return nil
}
