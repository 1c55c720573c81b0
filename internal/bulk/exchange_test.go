package bulk

import (
	"bytes"
	"encoding/hex"
	"errors"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

const start = time.Hour

func data(transfer, offset uint64, size int) *frame.Message {
	return &frame.Message{ID: dataID, Body: (&chunk{transfer, offset, make([]byte, size)}).appendBody(nil)}
}

func acked(received, limit uint64) *frame.Message {
	return &frame.Message{ID: ackID, Body: (&ack{1, received, limit, start}).appendBody(nil)}
}

func queueAll(*frame.Message) *wire.Error { return nil }

// midway returns an exchange that has accepted transfer 1, and has sent 512
// bytes of its own transfer 1 from offset 1,000.
func midway(t testing.TB) (*Exchange, *Incoming, *Outgoing) {
	x := new(Exchange)
	in, _ := x.ReceiveMessage(link.Encode(&syspb.BulkOffer{Transfer: 1}), start)
	in.Accept(0)
	out := x.Offer(0x01000103, nil, 0, func() {})
	if err := x.ReceiveFrame(acked(1000, 9000), start); err != nil {
		t.Fatal(err)
	}
	out.Write(make([]byte, 512))
	x.QueueMessages(queueAll)
	x.AppendOutput(nil, 1<<20, start)
	return x, in, out
}

func TestFramesHaveTheDocumentedBytes(t *testing.T) {
	c, a := chunk{1, 300, []byte("hi")}, ack{1, 302, 524_288, time.Millisecond}
	got := hex.EncodeToString(c.appendBody(nil)) + " " + hex.EncodeToString(a.appendBody(nil))
	if want := "01ac026869 01ae02808020e807"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFramesThatBreakTheProtocolAreRefused(t *testing.T) {
	for name, m := range map[string]*frame.Message{
		"an empty chunk":           data(1, 0, 0),
		"a chunk too long":         data(1, 0, maxChunk+1),
		"a gap":                    data(1, 1, 300),
		"a number beyond 2^53":     data(1<<53, 0, 300),
		"an ack cut short":         {ID: ackID, Body: []byte{1, 0, 0}},
		"an ack that falls":        acked(999, 9000),
		"an ack of what never was": acked(1513, 9000),
		"a limit that falls":       acked(1000, 8999),
		"a limit too far":          acked(1000, 1001+Window),
	} {
		x, _, _ := midway(t)
		if err := x.ReceiveFrame(m, start); err == nil || !errors.Is(err, wire.ErrProtocol) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// passes counts how many of next's frames are taken at one instant.
func passes(x *Exchange, next func(i uint64) *frame.Message) (n uint64) {
	for n < 1e5 && x.ReceiveFrame(next(n), start) == nil {
		n++
	}
	return n
}

func TestFloodsAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		next func(i uint64) *frame.Message
		want uint64
	}{
		"chunks that nobody reads": {func(i uint64) *frame.Message { return data(1, i*1024, 1024) }, Window / 1024},
		"short chunks":             {func(i uint64) *frame.Message { return data(1, i, 1) }, 2000},
		"chunks of no transfer":    {func(uint64) *frame.Message { return data(2, 0, 1024) }, 2000},
		"acks that say little":     {func(i uint64) *frame.Message { return acked(1000, 9000+i) }, 2000},
	} {
		if x, _, _ := midway(t); passes(x, c.next) != c.want {
			t.Errorf("%s: the bound is not %d", name, c.want)
		}
	}
}

func TestChunksThatCrossARefusalAreNotCharged(t *testing.T) {
	x, in, _ := midway(t)
	in.Finish(wire.ErrInternal)
	x.QueueMessages(queueAll)
	if got := passes(x, func(i uint64) *frame.Message { return data(1, i*1024, 1024) }); got != Window/1024+2000 {
		t.Errorf("%d chunks passed, want a window and the budget", got)
	}
}

func TestPeerCannotChooseTheKeyOfOurErrors(t *testing.T) {
	x, in, out := midway(t)
	forged := &syspb.Error{Code: uint32(wire.ErrTransferStalled.Code), Key: "a new label"}
	_, _ = x.ReceiveMessage(link.Encode(&syspb.BulkCancel{Transfer: 1, Reason: forged}), start)
	forged.Code = 0xF1FFFFFF
	_, _ = x.ReceiveMessage(link.Encode(&syspb.BulkDone{Transfer: 1, Error: forged}), start)
	if result, _ := out.Result(); result.Key != wire.ErrInternal.Key || in.Err().Key != wire.ErrTransferStalled.Key {
		t.Errorf("got %v and %v", result, in.Err())
	}
}

func TestMessagesWaitForRoomInTheQueue(t *testing.T) {
	x, in, out := midway(t)
	in.Finish(nil)
	out.End(1512, nil)
	if x.QueueMessages(func(*frame.Message) *wire.Error { return wire.ErrQueueFull }) {
		t.Fatal("a full queue was not reported")
	}
	var ids []wire.ID
	x.QueueMessages(func(m *frame.Message) *wire.Error { ids = append(ids, m.ID); return nil })
	if len(ids) != 2 || ids[0] != doneID || ids[1] != endID {
		t.Errorf("got %v, want a done and an end", ids)
	}
}

// FuzzExchange feeds pieces, each a kind, a length and a body, to an exchange
// that has a transfer open each way.
func FuzzExchange(f *testing.F) {
	ids := []wire.ID{dataID, ackID, offerID, endID, cancelID, doneID}
	piece := func(kind byte, m *frame.Message) []byte { return append([]byte{kind, byte(len(m.Body))}, m.Body...) }
	f.Add(bytes.Join([][]byte{
		piece(0, data(1, 0, 9)), piece(1, acked(1512, 90_000)), {6, 0}, piece(1, acked(1512, 90_000)),
		piece(2, link.Encode(&syspb.BulkOffer{Transfer: 2})), piece(3, link.Encode(&syspb.BulkEnd{Transfer: 1, Size: 9})),
		piece(4, link.Encode(&syspb.BulkCancel{Transfer: 2})), piece(5, link.Encode(&syspb.BulkDone{Transfer: 1})),
	}, nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		x, in, out := midway(t)
		for now := start; len(b) >= 2; now += 30 * time.Millisecond {
			kind, size := int(b[0])%7, min(int(b[1]), len(b)-2)
			m := frame.Message{ID: ids[kind%6], Body: b[2 : 2+size]}
			switch b = b[2+size:]; {
			case kind == 6:
				x.Connect()
			case IsFrame(m.ID):
				_ = x.ReceiveFrame(&m, now)
			default:
				_, _ = x.ReceiveMessage(&m, now)
			}
			if in.Read(make([]byte, 5)); out.Hungry() {
				out.Write(make([]byte, 700))
			}
			x.AppendOutput(nil, 1<<20, now)
			flying := 0
			for _, c := range out.flight {
				flying += c.size
			}
			if len(x.receiving) > MaxOpen || in.unread.Len() > Window || out.sent > out.limit || x.pacer.inFlight != flying {
				t.Fatalf("a bound is broken: %+v", x)
			}
		}
	})
}
