package evenstep_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/testpb"
)

// FuzzRecord gives both ends of a trunk that carries a seat one record, which
// they may refuse but must survive.
func FuzzRecord(f *testing.F) {
	// The first seat of the second node, and the first stream of the first.
	const seat, stream = 2<<32 + 1, 1<<32 + 1
	numbers := func(rest []byte, numbers ...uint64) (body []byte) {
		for _, number := range numbers {
			body = binary.AppendUvarint(body, number)
		}
		return append(body, rest...)
	}
	note := frame.AppendRecord(nil, &frame.Message{ID: new(testpb.Note).WireType().ID, Seat: seat})
	for plain := range uint64(2) {
		f.Add(byte(fleet.DeliverRecord), numbers(note, seat, stream, 7, plain, 1, 0, 0, 1))
		f.Add(byte(fleet.DeliverRecord), numbers(note, seat, stream, 7, plain, 1, 2, 0, 1))
		f.Add(byte(fleet.DeliverRecord), numbers([]byte("no"), seat, stream, 7, plain, 0))
	}
	f.Add(byte(fleet.LogRecord), numbers(note, 7, 1))
	f.Add(byte(fleet.SendPacketRecord), numbers(nil, seat, stream, 1))
	f.Add(byte(fleet.PacketRecord), numbers(nil, seat, stream, 1, 1))
	f.Add(byte(fleet.QualityRecord), numbers(nil, seat, 1, 1, 3))
	f.Add(byte(fleet.PresenceRecord), []byte(`{"User":"ann","Fence":1,"News":99,"Live":true,"Present":true,"Codec":7}`))
	f.Add(byte(fleet.SeatedRecord), []byte(`{"User":"ann","Fence":1,"Seat":{"number":1}}`))
	f.Add(byte(fleet.FencedRecord), []byte(`{"User":"ann","Fence":2}`))
	f.Add(byte(fleet.LeftRecord), fmt.Appendf(nil, `{"Seat":%d,"Reason":{}}`, uint64(seat)))
	f.Add(byte(fleet.LeaveRecord), fmt.Appendf(nil, `{"Seat":%d}`, uint64(seat)))
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		simulateFleet(t, func(t *testing.T, f *simFleet) {
			f.hooks = func(_ *simNode, config *evenstep.RoomConfig[scroll]) {
				config.Back = func(_ *scroll, m *evenstep.Member, _ bool) { _ = m.Send(&testpb.Note{Text: strings.Repeat("x", 4000)}) }
			}
			gateway, game := f.start("gateway", asGateway), f.start("game", asGame)
			ann := f.login("ann", gateway)
			wantEqual(t, "the seat", ann.join("chat").Number(), seat)
			settle()
			trunk := gateway.dialled[game.id]
			must(t, trunk.end.Record(fleet.LogRecord, numbers(note, 7, 0)))
			for _, end := range []*simTrunk{trunk, trunk.other} {
				end.other.put(func() { _ = end.end.Record(kind, body) })
			}
			settle()
			f.login("bob", gateway).join("chat")
			gateway.wantMetric("panics_total", 0)
			game.wantMetric("panics_total", 0)
		})
	})
}
