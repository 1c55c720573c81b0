//go:build !race

// Under the race detector sync.Pool drops buffers on purpose.

package evenstep_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// A block decodes without allocating, so a message is one allocation: itself.
type (
	block     struct{ data [32]byte }
	blockReq  struct{ block }
	blockRsp  struct{ block }
	blockNote struct{ block }
)

var (
	blockReqType  = wire.Type{ID: 0x0A000501, Name: "blockReq", Codec: wire.Raw()}
	blockRspType  = wire.Type{ID: 0x0A000502, Name: "blockRsp", Codec: wire.Raw()}
	blockNoteType = wire.Type{ID: 0x0A000603, Name: "blockNote", Codec: wire.Raw()}
)

func (*blockReq) WireType() *wire.Type  { return &blockReqType }
func (*blockRsp) WireType() *wire.Type  { return &blockRspType }
func (*blockNote) WireType() *wire.Type { return &blockNoteType }

func (b *block) AppendBinary(dst []byte) ([]byte, error) { return append(dst, b.data[:]...), nil }
func (b *block) UnmarshalBinary(body []byte) error       { copy(b.data[:], body); return nil }

// A frugalPeer exchanges blocks without allocating, since the count is of the
// whole process.
type frugalPeer struct {
	*peer
	seat, received uint64
	in, out        []byte
}

func newFrugalPeer(t *testing.T, addr, user string) *frugalPeer {
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	return &frugalPeer{peer: newPeer(t, conn).login(user), in: make([]byte, 4<<10)}
}

// send also acknowledges what has come.
func (p *frugalPeer) send(id wire.ID) {
	p.sent++
	var body block
	p.out = frame.Append(p.out[:0], &frame.Frame{
		Message: frame.Message{ID: id, Seat: p.seat, Body: body.data[:]}, Seq: p.sent, Ack: p.received,
	})
	_, err := p.conn.Write(p.out)
	must(p.t, err)
}

// receive reads n messages, which must all have that id unless it is 0.
func (p *frugalPeer) receive(n uint64, id wire.ID) {
	var f frame.Frame
	for until := p.received + n; p.received < until; {
		if !p.decoder.Next(&f) {
			size, err := p.conn.Read(p.in)
			must(p.t, err)
			p.decoder.Feed(p.in[:size])
			continue
		}
		for m, rest := f.Message, f.Body; ; {
			if f.Batch {
				rest = rest[frame.ParseRecord(&m, rest):]
			}
			if p.received++; m.Error || id != 0 && m.ID != id {
				p.t.Fatalf("got %v, error %t", m.ID, m.Error)
			}
			if !f.Batch || len(rest) == 0 {
				break
			}
		}
	}
}

func newUnlimitedRig(t *testing.T) *rig {
	return newRig(t, evenstep.Config{HeartbeatInterval: time.Hour, Limits: evenstep.Limits{Rate: wire.Rate{PerSecond: 1e9}}})
}

// wantOneAllocationEach leaves room for buffers that are still growing, but
// not for one more allocation in every tenth message.
func wantOneAllocationEach(t *testing.T, messages int, round func()) {
	t.Helper()
	const rounds = 200
	total := testing.AllocsPerRun(1, func() {
		for range rounds {
			round()
		}
	})
	wantBetween(t, "allocations per message", total/float64(rounds*messages), 0, 1.09)
}

func TestEchoAllocatesOnlyTheDecodedMessage(t *testing.T) {
	r := newUnlimitedRig(t)
	evenstep.Handle(r.srv, func(_ context.Context, _ *evenstep.Session, req *blockReq) (*blockRsp, error) {
		return (*blockRsp)(req), nil
	})
	p := newFrugalPeer(t, r.loopback(), "ann")
	const pipelined = 4
	wantOneAllocationEach(t, 1+pipelined, func() {
		p.send(blockReqType.ID)
		p.receive(1, blockRspType.ID)
		for range pipelined {
			p.send(blockReqType.ID)
		}
		p.receive(pipelined, blockRspType.ID)
	})
}

func TestBroadcastAllocatesOnlyTheDecodedMessage(t *testing.T) {
	for name, tickRate := range map[string]int{"with a tick": 1000, "without": 0} {
		t.Run(name, func(t *testing.T) {
			r := newUnlimitedRig(t)
			// An input that the budget holds back is not the steady state.
			kind := r.defineChat(evenstep.RoomConfig[chat]{TickRate: tickRate, InputsPerTick: 1 << 20})
			evenstep.On(kind, func(c *chat, _ *evenstep.Member, note *blockNote) error {
				return c.room.Broadcast(note)
			})
			addr := r.loopback()
			const members = 5
			var peers []*frugalPeer
			for i, user := range counting(members) {
				p := newFrugalPeer(t, addr, user)
				p.write(p.numbered(&syspb.RoomJoinReq{Kind: "chat"}))
				p.receive(2, 0) // the seat and the answer
				p.seat, peers = uint64(i+1), append(peers, p)
			}
			wantOneAllocationEach(t, members, func() {
				for _, p := range peers {
					p.send(blockNoteType.ID)
				}
				for _, p := range peers {
					p.receive(members, blockNoteType.ID)
				}
			})
		})
	}
}
