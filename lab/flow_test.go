package lab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// A probe is the body of each of a flow's messages.
type probe struct {
	Key, Number uint64
	Sent        int64 // in nanoseconds
	padding     int
	mark        [8]byte
}

// realtimeMark is in each realtime body, to be seen if one takes the stream.
var realtimeMark = [8]byte([]byte("realtime"))

func (p *probe) body() *probe    { return p }
func (p *probe) WireKey() uint64 { return p.Key }

type probed interface {
	wire.Message
	body() *probe
}

type probeCodec struct{}

func (probeCodec) Name() string                 { return "probe" }
func (probeCodec) Describe(wire.Message) string { return "probe" }

func (probeCodec) Encode(dst []byte, msg wire.Message) ([]byte, error) {
	p := msg.(probed).body()
	dst, err := binary.Append(dst, binary.LittleEndian, [3]uint64{p.Key, p.Number, uint64(p.Sent)})
	return append(append(dst, p.mark[:]...), make([]byte, p.padding)...), err
}

func (probeCodec) Decode(body []byte, msg wire.Message) error {
	var fields [3]uint64
	_, err := binary.Decode(body, binary.LittleEndian, &fields)
	*msg.(probed).body() = probe{Key: fields[0], Number: fields[1], Sent: int64(fields[2])}
	return err
}

func probeType(action wire.ID, name string, class wire.Class, keyless bool) *wire.Type {
	return &wire.Type{ID: 0x09000003 | action<<8, Name: name, Class: class, Keyless: keyless, Codec: probeCodec{}, Compression: wire.CompressNever}
}

type (
	position struct{ probe }
	emote    struct{ probe }
	status   struct{ probe }
	order    struct{ probe }
	news     struct{ probe }
	asset    struct{ probe }
)

var (
	positionType = probeType(1, "position", wire.Realtime, false)
	emoteType    = probeType(2, "emote", wire.Realtime, true)
	statusType   = probeType(3, "status", wire.Soft, false)
	orderType    = probeType(4, "order", wire.Control, false)
	newsType     = probeType(5, "news", wire.Notice, false)
	assetType    = probeType(6, "asset", wire.Bulk, false)
)

func (*position) WireType() *wire.Type { return positionType }
func (*emote) WireType() *wire.Type    { return emoteType }
func (*status) WireType() *wire.Type   { return statusType }
func (*order) WireType() *wire.Type    { return orderType }
func (*news) WireType() *wire.Type     { return newsType }
func (*asset) WireType() *wire.Type    { return assetType }

type slot struct {
	typ *wire.Type
	key uint64
}

// A flow is the messages of one direction, of every class but bulk.
type flow struct {
	control, notice tally
	onStream        atomic.Int64 // realtime messages that took the control connection

	// The sender's.
	random       *rand.Rand
	last         map[slot]uint64
	realtimeSent int
	err          error

	mu     sync.Mutex
	newest map[slot]uint64
	stale  int
	delays []time.Duration // of realtime messages
}

func newFlow(seed, stream uint64) *flow {
	return &flow{random: rand.New(rand.NewPCG(seed, stream)), last: make(map[slot]uint64), newest: make(map[slot]uint64)}
}

// play sends, each second: 30 positions for each of 4 keys, an emote that now
// and then needs fragments, 10 soft values over 16 keys, 5 control messages and
// a notice. That is about 14 KB.
func (f *flow) play(send func(wire.Message) error, end time.Time) {
	try := func(msg probed, key, number uint64, padding int) error {
		p := msg.body()
		*p = probe{Key: key, Number: number, Sent: time.Now().UnixNano(), padding: padding}
		if msg.WireType().Class == wire.Realtime {
			p.mark = realtimeMark
			f.realtimeSent++
		}
		err := send(msg)
		f.err = cmp.Or(f.err, err)
		return err
	}
	update := func(msg probed, key uint64, padding int) {
		at := slot{msg.WireType(), key}
		f.last[at]++
		_ = try(msg, key, f.last[at], padding) // kept in f.err
	}
	for tick := uint64(0); time.Now().Before(end); tick++ {
		for key := range uint64(4) {
			update(new(position), key, 16)
		}
		if tick%30 == 0 {
			// Each has a key of its own here, so only a repeat is stale.
			update(new(emote), tick, f.random.IntN(1500))
		}
		if f.random.IntN(3) == 0 {
			update(new(status), f.random.Uint64N(16), 32)
		}
		if f.random.IntN(6) == 0 {
			f.control.send(func(n uint64) error { return try(new(order), 0, n, f.random.IntN(400)) })
		}
		if f.random.IntN(30) == 0 {
			f.notice.send(func(n uint64) error { return try(new(news), 0, n, f.random.IntN(2000)) })
		}
		time.Sleep(lanesTick)
	}
}

func (f *flow) receive(msg probed) {
	p, typ := msg.body(), msg.WireType()
	switch typ.Class {
	case wire.Control:
		f.control.receive(p.Number)
		return
	case wire.Notice:
		f.notice.receive(p.Number)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if at := (slot{typ, p.Key}); p.Number > f.newest[at] {
		f.newest[at] = p.Number
	} else {
		f.stale++
	}
	if typ.Class == wire.Realtime {
		f.delays = append(f.delays, time.Since(time.Unix(0, p.Sent)))
	}
}

// count adds the flow's faults to got, and returns the p99 of its realtime
// messages' one-way delays in milliseconds.
func (f *flow) count(got *lanesReport) float64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	got.StaleDelivered += f.stale
	for at, number := range f.last {
		if at.typ.Class == wire.Soft && f.newest[at] != number {
			got.SoftUnsettled++
		}
	}
	for _, c := range []*tally{&f.control, &f.notice} {
		got.ReliableSent += int(c.sent)
		got.ReliableLost += c.missing()
		got.ReliableDisordered += c.duplicated + c.reordered
	}
	if len(f.delays) == 0 {
		return -1
	}
	slices.Sort(f.delays)
	return float64(f.delays[len(f.delays)*99/100].Microseconds()) / 1000
}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// watchStreams counts the realtime messages on the streams that dial opens.
func watchStreams(dial dialer, up, down *flow) dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil || network != "tcp" {
			return conn, err
		}
		return &watchedConn{Conn: conn, written: markCounter{count: &up.onStream}, read: markCounter{count: &down.onStream}}, nil
	}
}

type watchedConn struct {
	net.Conn
	written, read markCounter
}

func (c *watchedConn) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	c.written.scan(b[:n])
	return n, err
}

func (c *watchedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.read.scan(b[:n])
	return n, err
}

type markCounter struct {
	count *atomic.Int64
	tail  []byte // too short for a mark, but may begin one
}

func (m *markCounter) scan(b []byte) {
	m.tail = append(m.tail, b...)
	m.count.Add(int64(bytes.Count(m.tail, realtimeMark[:])))
	m.tail = append(m.tail[:0], m.tail[max(len(m.tail)-len(realtimeMark)+1, 0):]...)
}

func TestFlowCountsEachKindOfFault(t *testing.T) {
	f := newFlow(1, 1)
	f.last[slot{statusType, 1}], f.last[slot{statusType, 2}] = 2, 1
	f.notice.send(func(uint64) error { return nil })
	for _, msg := range []probed{
		&position{probe{Key: 1, Number: 2}}, &position{probe{Key: 1, Number: 1}}, &position{probe{Key: 2, Number: 1}},
		&status{probe{Key: 1, Number: 1}}, &status{probe{Key: 2, Number: 1}},
	} {
		f.receive(msg)
	}
	marks := markCounter{count: &f.onStream}
	for _, piece := range []string{"realtime, real", "time", "."} {
		marks.scan([]byte(piece))
	}
	var got lanesReport
	f.count(&got)
	if got.StaleDelivered != 1 || got.SoftUnsettled != 1 || got.ReliableLost != 1 || f.onStream.Load() != 2 {
		t.Errorf("got %+v and %d on the stream, want one of each fault and 2", got, f.onStream.Load())
	}
}
