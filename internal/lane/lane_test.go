package lane

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/vectors"
)

const ms = time.Millisecond

// A wire carries one direction of a pair.
type wire struct {
	now           *time.Duration
	rng           *rand.Rand
	delay, jitter time.Duration
	loss          float64
	rate          int           // in bytes per second, or 0
	freeAt        time.Duration // when the queue is empty
	flying        []packet      // the next to arrive first
}

type packet struct {
	at    time.Duration
	bytes []byte
}

func (w *wire) Carry(b []byte, _ netip.AddrPort) {
	if w.freeAt = max(w.freeAt, *w.now); w.rate != 0 {
		w.freeAt += time.Duration(len(b)) * time.Second / time.Duration(w.rate)
	}
	if w.rng.Float64() < w.loss {
		return
	}
	at := w.freeAt + w.delay + time.Duration(w.rng.Int64N(int64(w.jitter)+1))
	i, _ := slices.BinarySearchFunc(w.flying, at+1, func(p packet, at time.Duration) int { return cmp.Compare(p.at, at) })
	w.flying = slices.Insert(w.flying, i, packet{at, bytes.Clone(b)})
}

func (w *wire) deliver(to *Lane, back *wire) (size int) {
	for ; len(w.flying) > 0 && w.flying[0].at <= *w.now; w.flying = w.flying[1:] {
		records, _ := to.Receive(w.flying[0].bytes, Addr{Via: back}, *w.now)
		size += len(records)
	}
	return size
}

// A supply has that many records left.
type supply int

var record = make([]byte, 1000)

func (s *supply) Pop() { *s-- }

func (s *supply) Peek(time.Duration) []byte {
	if *s == 0 {
		return nil
	}
	return record
}

type pair struct {
	now            time.Duration
	client, server *Lane
	up, down       wire
	supply         supply // the client's
	drops          map[drop.Reason]int
}

// newPair returns a lane that is up.
func newPair(rtt time.Duration) *pair {
	p := &pair{now: time.Hour, drops: make(map[drop.Reason]int)}
	count := func(reason drop.Reason) { p.drops[reason]++ }
	p.client, p.server = New(1, [16]byte{1}, [16]byte{2}, true, count, p.now), New(1, [16]byte{1}, [16]byte{2}, false, count, p.now)
	p.up = wire{now: &p.now, rng: rand.New(rand.NewPCG(1, 2)), delay: rtt / 2}
	p.down = p.up
	p.client.SetPeer(Addr{Via: &p.up}, p.now)
	p.run(3 * rtt)
	return p
}

// run returns the bytes per second that reached the server.
func (p *pair) run(d time.Duration) int {
	size := 0
	for range d / ms {
		p.now += ms
		size += p.up.deliver(p.server, &p.down)
		p.down.deliver(p.client, &p.up)
		p.client.Flush(&p.supply, time.Second, p.now)
		p.server.Flush(nil, time.Second, p.now)
	}
	return int(float64(size) / d.Seconds())
}

func wantBetween[T cmp.Ordered](t *testing.T, what string, got, low, high T) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s: got %v, want %v to %v", what, got, low, high)
	}
}

func TestRateFindsANarrowLinkAndKeepsItsQueueShort(t *testing.T) {
	for _, rtt := range []time.Duration{40 * ms, 600 * ms} {
		p := newPair(rtt)
		p.supply = -1
		for _, rate := range []int{100_000, 400_000} {
			p.up.rate = rate
			p.run(20 * time.Second)
			var total int
			for range 10 {
				total += p.run(time.Second)
				wantBetween(t, "queue", max(p.up.freeAt-p.now, 0), 0, 200*ms+rtt)
			}
			wantBetween(t, "bytes per second", total/10, rate*7/10, rate)
		}
	}
}

func TestRateBacksOffUnderHeavyLossAndRecovers(t *testing.T) {
	p := newPair(40 * ms)
	p.supply, p.up.loss = -1, 0.3
	p.run(5 * time.Second)
	wantBetween(t, "under heavy loss", p.run(5*time.Second), lowestRate/2, 2*lowestRate)
	p.up.loss = 0.03
	p.run(7 * time.Second)
	wantBetween(t, "under light loss", p.run(time.Second), startRate, topRate)
}

func TestLossEstimateIgnoresReorderingAndLostAcknowledgements(t *testing.T) {
	for _, loss := range []float64{0, 0.1} {
		p := newPair(100 * ms)
		p.up.jitter, p.up.loss, p.down.loss = 20*ms, loss, 0.1
		var mean float64
		const bursts = 200
		for range bursts {
			p.supply = 12
			p.run(200 * ms)
			_, _, estimate := p.client.Measures()
			mean += estimate / bursts
		}
		wantBetween(t, "loss", mean, loss-0.03, loss+0.03)
		rtt, _, _ := p.client.Measures()
		wantBetween(t, "round trip", rtt, 100*ms, 120*ms)
	}
}

func TestUnfinishedGroupsAreCappedAndExpire(t *testing.T) {
	p := newPair(40 * ms)
	const groups = 100
	for range groups {
		p.client.cutter.start(make([]byte, maxPieces*MaxPayload))
		p.client.cutter.next.index = maxPieces - 1
		p.run(10 * ms)
	}
	p.run(20 * ms)
	wantBetween(t, "held", len(p.server.groups), maxGroups, maxGroups)
	p.run(groupLife - 200*ms)
	wantBetween(t, "dropped for room", p.drops[drop.Unfinished], groups-maxGroups, groups-maxGroups)
	wantBetween(t, "next call", p.server.Flush(nil, time.Second, p.now)-p.now, ms, 200*ms)
	p.run(200 * ms)
	wantBetween(t, "dropped in all", p.drops[drop.Unfinished], groups, groups)
	wantBetween(t, "held", len(p.server.groups), 0, 0)

	p.client.cutter.start(make([]byte, 2*MaxPayload))
	p.run(200 * ms)
	whole, unfinished := p.server.TakeFragmented()
	wantBetween(t, "tallied as whole", whole, 1, 1)
	wantBetween(t, "tallied as unfinished", unfinished, groups, groups)
	whole, unfinished = p.server.TakeFragmented()
	wantBetween(t, "tallied again", whole+unfinished, 0, 0)
}

func TestFloodOfUnfinishedGroupsAllocatesNothing(t *testing.T) {
	var gs groups
	next := piece{index: maxPieces - 1, count: maxPieces}
	allocations := testing.AllocsPerRun(1, func() {
		for range 100 {
			next.group++
			gs.add(next, nil, 0, func(drop.Reason) {})
		}
	})
	wantBetween(t, "allocations", allocations, 0, 0)
}

func TestUnansweredPacketsAreRememberedOnlyUpToABound(t *testing.T) {
	p := newPair(40 * ms)
	p.supply, p.up.loss = -1, 1
	p.run(20 * time.Second)
	wantBetween(t, "tracked", len(p.client.gauge.flights), maxTracked/2, maxTracked)
}

func TestBothEndsSeeTheKeysWearOut(t *testing.T) {
	p := newPair(40 * ms)
	p.client.gauge.sent, p.client.gauge.flights = wornAfter-2, nil
	for _, want := range []bool{false, true} {
		p.supply = 1
		if p.run(100 * ms); p.client.Worn() != want || p.server.Worn() != want {
			t.Errorf("worn: %t and %t, want %t", p.client.Worn(), p.server.Worn(), want)
		}
	}
}

type goldenPacket struct {
	Name                                     string
	Key, Bytes, Challenge, Response, Payload vectors.Hex
	ID, Below, Group                         uint32
	Number, Highest, Delay                   uint64
	Flags, Index, Count                      uint8
}

func TestGoldenPackets(t *testing.T) {
	for _, v := range vectors.Load[goldenPacket](t, "lane_packets") {
		want := contents{
			flags: v.Flags, ack: ack{v.Highest, v.Below, time.Duration(v.Delay) * delayUnit},
			piece: piece{v.Group, v.Index, v.Count}, payload: append([]byte{}, v.Payload...),
		}
		copy(want.challenge[:], v.Challenge)
		copy(want.response[:], v.Response)
		l := New(v.ID, [16]byte(v.Key), [16]byte{}, false, func(drop.Reason) {}, 1)
		id, ok := ParseID(v.Bytes)
		if _, authentic := l.Receive(v.Bytes, Addr{}, 1); !ok || id != v.ID || !authentic || l.window.Highest() != v.Number {
			t.Fatalf("%s does not open", v.Name)
		}
		plain := v.Bytes[headerSize : len(v.Bytes)-16]
		var got contents
		if !got.parse(plain) || !reflect.DeepEqual(got, want) || !bytes.Equal(append(want.appendHead(nil), v.Payload...), plain) {
			t.Errorf("%s: got %+v, want %+v", v.Name, got, want)
		}
	}
}

// FuzzPackets gives a lane authentic packets of any contents, each preceded by
// its length.
func FuzzPackets(f *testing.F) {
	var seed []byte
	for _, c := range []contents{
		{flags: flagAsks | flagAck, ack: ack{1, 1, ms}},
		{flags: flagChallenge | flagResponse},
		{flags: flagFragment, piece: piece{1, 1, 2}, payload: []byte("tail")},
		{flags: flagFragment, piece: piece{1, 0, 2}, payload: make([]byte, MaxPayload)},
	} {
		plain := append(c.appendHead(nil), c.payload...)
		seed = append(binary.LittleEndian.AppendUint16(seed, uint16(len(plain))), plain...)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, input []byte) {
		p := newPair(2 * ms)
		for number := uint64(100); len(input) >= 2; number++ {
			size := min(int(binary.LittleEndian.Uint16(input)), len(input)-2)
			plain := input[2 : 2+size]
			input = input[2+size:]
			header := binary.LittleEndian.AppendUint64([]byte{packetType, 1, 0, 0, 0}, number)
			b := p.client.out.Seal(bytes.Clone(header), append(make([]byte, 4), header[5:]...), plain, header)
			if _, ok := ParseID(b); !ok {
				continue
			}
			p.now += 100 * ms
			records, authentic := p.server.Receive(b, Addr{Via: &p.down}, p.now)
			if !authentic || len(records) > maxPieces*MaxPayload || len(p.server.groups) > maxGroups {
				t.Fatalf("authentic %t, %d bytes, %d groups", authentic, len(records), len(p.server.groups))
			}
			if next := p.server.Flush(nil, time.Second, p.now); next <= p.now && p.server.downAt() > p.now {
				t.Fatalf("Flush asks to be called %v ago", p.now-next)
			}
		}
	})
}

func TestRepliesSeldomAskAndAreMeasuredAllTheSame(t *testing.T) {
	p := newPair(40 * ms)
	p.up.delay = 60 * ms
	const updates = 40
	before := p.server.gauge.sent
	for range updates {
		update := supply(1)
		p.server.Flush(&update, time.Second, p.now)
		p.run(21 * ms)
		p.supply = 1
		p.run(379 * ms) // long enough for a lone acknowledgement
	}
	wantBetween(t, "lone acknowledgements", p.server.gauge.sent-before-updates, 1, updates/2+1)
	rtt, _, loss := p.client.Measures()
	wantBetween(t, "round trip", rtt, 75*ms, 85*ms)
	wantBetween(t, "loss", loss, 0, 0)

	p.up.loss = 1
	for range 5 {
		update := supply(1)
		p.server.Flush(&update, time.Second, p.now)
		p.run(21 * ms)
		p.supply = 1
		p.run(379 * ms)
	}
	if p.client.Check(p.now); p.client.Up() {
		t.Error("the lane is up after 2 s in which no reply arrived")
	}
}
