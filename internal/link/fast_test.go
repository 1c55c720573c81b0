package link

import (
	"bytes"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/internal/vectors"
	"github.com/evenstep/evenstep/wire"
)

// A laneEnd is a link, its sink and the carrier of what it sends.
type laneEnd struct {
	Link
	sent [][]byte
	got  []frame.Message
}

func newLaneEnd() *laneEnd {
	return &laneEnd{Link: Link{Limits: &Limits{MaxMessage: 1 << 10, MaxQueued: 1 << 20, Interval: time.Second}}}
}

func (e *laneEnd) Carry(packet []byte, _ netip.AddrPort) {
	e.sent = append(e.sent, bytes.Clone(packet))
}
func (e *laneEnd) Admit(frame.Message) drop.Reason { return "" }
func (e *laneEnd) Deliver(m frame.Message)         { e.got = append(e.got, m) }

func (e *laneEnd) flushTo(peer *laneEnd, now time.Duration) {
	e.Flush(now)
	for _, packet := range e.sent {
		id, _ := lane.ParseID(packet)
		peer.ReceiveDatagram(id, packet, lane.Addr{Via: peer}, now, peer)
	}
	e.sent = nil
}

func TestOldLaneCarriesTrafficUntilTheNewOneIsUp(t *testing.T) {
	client, server, now := newLaneEnd(), newLaneEnd(), time.Hour
	exchange := func(wantID uint32) {
		t.Helper()
		client.got, server.got = nil, nil
		const rounds = 5
		for range rounds {
			now += 10 * time.Millisecond
			for _, ends := range [][2]*laneEnd{{client, server}, {server, client}} {
				_ = ends[0].QueueLatest(&frame.Message{ID: 0x01000103, Class: wire.Realtime}, now)
				ends[0].flushTo(ends[1], now)
			}
		}
		for _, e := range []*laneEnd{client, server} {
			if id := e.Lanes()[0].ID; id != wantID || wantID > 1 && len(e.got) != rounds {
				t.Fatalf("lane %d is in use, want %d, and %d of %d messages came", id, wantID, len(e.got), rounds)
			}
		}
	}
	for id := uint32(1); id <= 3; id++ {
		clientKey, serverKey := [16]byte{1, byte(id)}, [16]byte{2, byte(id)}
		server.AddLane(id, clientKey, serverKey, false, now)
		if id > 1 {
			exchange(id - 1) // the answer is on its way
		}
		client.AddLane(id, clientKey, serverKey, true, now).SetPeer(lane.Addr{Via: client}, now)
		exchange(id)
	}
}

type goldenClassFrame struct {
	Name    string
	Bytes   vectors.Hex
	Seq     uint32
	Message struct {
		frame.Message
		Body vectors.Hex
	}
}

func TestGoldenFramesOfTheClasses(t *testing.T) {
	for _, v := range vectors.Load[goldenClassFrame](t, "class_frames") {
		want := frame.Frame{Message: v.Message.Message, Seq: v.Seq}
		want.Body = v.Message.Body
		var d frame.Decoder
		var got frame.Frame
		if d.Feed(v.Bytes); !d.Next(&got) || !reflect.DeepEqual(got, want) || !bytes.Equal(frame.Append(nil, &want), v.Bytes) {
			t.Errorf("%s: got %+v, want %+v", v.Name, got, want)
		}
	}
}

// FuzzUnnumbered takes records as a lane or an unnumbered batch carries them.
func FuzzUnnumbered(f *testing.F) {
	var seed []byte
	for _, v := range vectors.Load[goldenClassFrame](f, "class_frames") {
		v.Message.Message.Body = v.Message.Body
		seed = frame.AppendRecord(seed, &v.Message.Message)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, records []byte) {
		e := newLaneEnd()
		_ = e.QueueLatest(&frame.Message{ID: 0x01000103, Class: wire.Soft, Keyed: true}, time.Hour) // for a settle to find
		for range 2 {
			e.receiveUnnumbered(bytes.Clone(records), e)
		}
		last := make(map[[2]any]uint64)
		for _, m := range e.got {
			slot := [2]any{m.Class, latest.SlotOf(&m)}
			if !m.Keyed {
				slot = [2]any{m.Stamp}
			}
			if m.Numbered() || m.Sealed || frame.Core(m.ID) || m.Stamp <= last[slot] {
				t.Fatalf("%+v was delivered", m)
			}
			last[slot] = m.Stamp
		}
	})
}
