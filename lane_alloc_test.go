//go:build !race

package evenstep_test

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/wire"
)

type blockMove struct{ block }

var blockMoveType = wire.Type{ID: 0x0A000703, Name: "blockMove", Class: wire.Realtime, Codec: wire.Raw()}

func (*blockMove) WireType() *wire.Type { return &blockMoveType }

// A frugalLane is a client's end of a lane that does not allocate.
type frugalLane struct {
	t        *testing.T
	link     link.Link
	socket   net.Conn
	in       [lane.MaxPacket]byte
	body     block
	received int
}

func (l *frugalLane) Carry(packet []byte, _ netip.AddrPort) { _, _ = l.socket.Write(packet) }
func (l *frugalLane) Admit(frame.Message) drop.Reason       { return "" }
func (l *frugalLane) Deliver(frame.Message)                 { l.received++ }
func (l *frugalLane) now() time.Duration                    { return time.Duration(time.Now().UnixNano()) }

func (l *frugalLane) exchange() {
	l.link.Flush(l.now())
	n, err := l.socket.Read(l.in[:])
	must(l.t, err)
	id, _ := lane.ParseID(l.in[:n])
	l.link.ReceiveDatagram(id, l.in[:n], lane.Addr{Via: l}, l.now(), l)
}

func (l *frugalLane) echo() {
	_ = l.link.QueueLatest(&frame.Message{ID: blockMoveType.ID, Class: wire.Realtime, Keyed: true, Body: l.body.data[:]}, l.now())
	for before := l.received; l.received == before; {
		l.exchange()
	}
}

func newFrugalLane(t *testing.T) *frugalLane {
	r := newRig(t, evenstep.Config{HeartbeatInterval: time.Hour, Limits: evenstep.Limits{RealtimeRate: wire.Rate{PerSecond: 1e9}}})
	sendBack[blockMove](r)
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	must(t, r.srv.ServeLane(packets))
	rsp := newFrugalPeer(t, r.loopback(), "ann").askForLane()
	l := &frugalLane{t: t, link: link.Link{Limits: &link.Limits{MaxQueued: 1 << 20, Interval: time.Hour}}}
	l.socket, err = net.Dial("udp", packets.LocalAddr().String())
	must(t, err)
	t.Cleanup(func() { _ = l.socket.Close() })
	must(t, l.socket.SetReadDeadline(time.Now().Add(time.Minute)))
	l.link.AddLane(rsp.LaneId, [16]byte(rsp.ClientKey), [16]byte(rsp.ServerKey), true, l.now()).SetPeer(lane.Addr{Via: l}, l.now())
	l.exchange()
	l.link.Flush(l.now())
	return l
}

func TestRealtimeEchoAllocatesOnlyTheDecodedMessage(t *testing.T) {
	l := newFrugalLane(t)
	wantOneAllocationEach(t, 3, func() {
		for range 3 {
			l.echo()
		}
	})
}

func TestBadDatagramsAllocateNothing(t *testing.T) {
	l := newFrugalLane(t)
	id := l.link.Lanes()[0].ID
	forged := append([]byte{5, byte(id), byte(id >> 8), byte(id >> 16), byte(id >> 24)}, randomBytes(1000)...)
	replayed := append(append(forged[:5:5], 1, 0, 0, 0, 0, 0, 0, 0), randomBytes(100)...)
	unknown := append([]byte{5}, make([]byte, 100)...)
	wantOneAllocationEach(t, 3, func() {
		for range 3 {
			for _, packet := range [...][]byte{forged, forged[:20], replayed, unknown} {
				l.Carry(packet, netip.AddrPort{})
			}
			l.echo()
		}
	})
}
