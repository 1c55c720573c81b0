package link

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/vectors"
	"github.com/evenstep/evenstep/wire"
)

const testID wire.ID = 0x04000103

var testLimits = Limits{MaxMessage: 64 << 10, MaxQueued: 256 << 10, Interval: 5 * time.Second, Timeout: 15 * time.Second}

// An end is a Link with its side of a stream.
type end struct {
	Link
	now       time.Duration
	decoder   frame.Decoder
	inFlight  []byte
	sent, got [][]byte
}

func newEnd(now time.Duration) *end {
	e := &end{Link: Link{Limits: &testLimits}, now: now}
	e.Connect(now)
	return e
}

func (e *end) Deliver(m frame.Message) { e.got = append(e.got, bytes.Clone(m.Body)) }

func (e *end) write() { e.inFlight = e.AppendOutput(e.inFlight, func() time.Duration { return e.now }) }

// carry delivers the first n bytes that are in flight.
func (e *end) carry(to *end, n int) *wire.Error {
	to.decoder.Feed(e.inFlight[:n])
	e.inFlight = e.inFlight[n:]
	for f := new(frame.Frame); to.decoder.Next(f); {
		if err := to.Receive(f, to.now, to); err != nil {
			return err
		}
	}
	to.Acknowledge()
	return to.decoder.Err()
}

func TestMessagesArriveOnceAndInOrderThroughCuts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ends := [2]*end{newEnd(time.Hour), newEnd(time.Hour)}
		carry := func(i, n int) {
			if err := ends[i].carry(ends[1-i], n); err != nil {
				t.Fatal(err)
			}
		}
		side := rapid.IntRange(0, 1)
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				e := ends[side.Draw(t, "side")]
				size := rapid.SampledFrom([]int{0, 1, 200, frame.PieceSize, frame.PieceSize + 1, 64 << 10}).Draw(t, "size")
				body := bytes.Repeat([]byte{byte(len(e.sent))}, size)
				if e.Queue(&frame.Message{ID: testID, Seat: 1 << 60, Call: 1 << 60, Body: body}) == nil {
					e.sent = append(e.sent, body)
				}
			},
			"write": func(t *rapid.T) { ends[side.Draw(t, "side")].write() },
			"carry": func(t *rapid.T) {
				i := side.Draw(t, "side")
				carry(i, len(ends[i].inFlight)*rapid.IntRange(1, 7).Draw(t, "sevenths")/7)
			},
			"cut": func(t *rapid.T) {
				for i, e := range ends {
					e.inFlight, e.decoder = nil, frame.Decoder{}
					if !e.Resume(ends[1-i].Received()) {
						t.Fatal("a resume was refused")
					}
				}
			},
		})
		for range 20 {
			for i, e := range ends {
				e.Probe()
				e.write()
				carry(i, len(e.inFlight))
			}
		}
		for i, e := range ends {
			if !slices.EqualFunc(e.sent, ends[1-i].got, bytes.Equal) || e.Queued() != 0 {
				t.Fatalf("side %d sent %d, %d arrived, %d bytes still queued", i, len(e.sent), len(ends[1-i].got), e.Queued())
			}
		}
	})
}

func TestResumeIsRefusedOutsideWhatIsKept(t *testing.T) {
	e := newEnd(time.Hour)
	for range 3 {
		_ = e.Queue(&frame.Message{ID: testID})
	}
	e.write()
	_ = e.Receive(&frame.Frame{Message: frame.Message{ID: frame.Ack}, Ack: 2}, 0, e)
	for received, want := range []bool{false, false, true, true, false} {
		if got := e.Resume(uint64(received)); got != want {
			t.Errorf("Resume(%d) = %v", received, got)
		}
	}
}

func TestFramesThatBreakTheRulesNameTheirReason(t *testing.T) {
	message := func(seq uint32, m frame.Message) frame.Frame { return frame.Frame{Seq: seq, Message: m} }
	piece := frame.Message{ID: testID, Fragment: true, Body: make([]byte, 40<<10)}
	for name, c := range map[string]struct {
		frames []frame.Frame
		want   *wire.Error
	}{
		"a gap":              {[]frame.Frame{message(2, frame.Message{ID: testID})}, wire.ErrSequenceGap},
		"a repeat":           {[]frame.Frame{message(1, frame.Message{ID: testID}), message(1, frame.Message{ID: testID})}, wire.ErrSequenceGap},
		"no number":          {[]frame.Frame{message(0, frame.Message{ID: testID})}, wire.ErrSequenceGap},
		"a numbered ping":    {[]frame.Frame{message(1, frame.Message{ID: frame.Ping})}, wire.ErrProtocol},
		"an ack of nothing":  {[]frame.Frame{{Message: frame.Message{ID: frame.Ack}, Ack: 1}}, wire.ErrProtocol},
		"a tiny piece":       {[]frame.Frame{message(1, frame.Message{ID: testID, Fragment: true})}, wire.ErrBadFrame},
		"pieces of two ids":  {[]frame.Frame{message(1, piece), message(2, frame.Message{ID: testID + 256})}, wire.ErrBadFrame},
		"too many pieces":    {[]frame.Frame{message(1, piece), message(2, piece)}, wire.ErrTooLarge},
		"a truncated record": {[]frame.Frame{{Seq: 1, Batch: true, Message: frame.Message{Body: []byte{0, 3, 1, 0, 4, 9}}}}, wire.ErrBadFrame},
	} {
		e := newEnd(time.Hour)
		for i, f := range c.frames {
			err := e.Receive(&f, 0, e)
			if last := i == len(c.frames)-1; (err != nil) != last || last && !errors.Is(err, c.want) {
				t.Errorf("%s: frame %d gave %v", name, i, err)
			}
		}
	}
}

func TestHeartbeatsMeasureBothWaysAndNoticeSilence(t *testing.T) {
	const skew, oneWay = 42 * time.Minute, 40 * time.Millisecond
	a, b := newEnd(time.Hour), newEnd(time.Hour+skew)
	pass := func(d time.Duration) { a.now, b.now = a.now+d, b.now+d }
	cross := func(from, to *end) {
		from.write()
		pass(oneWay)
		to.Hear(to.now)
		if err := from.carry(to, len(from.inFlight)); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		pass(testLimits.Interval)
		a.Tick(a.now)
		cross(a, b)
		cross(b, a)
	}
	if a.Clock.RTT() != 2*oneWay || b.Clock.RTT() != 2*oneWay || a.Clock.PeerTime(a.now) != b.now || b.Clock.PeerTime(b.now) != a.now {
		t.Errorf("round trips %v and %v, clock errors %v and %v",
			a.Clock.RTT(), b.Clock.RTT(), a.Clock.PeerTime(a.now)-b.now, b.Clock.PeerTime(b.now)-a.now)
	}
	_, before := a.Tick(a.now + testLimits.Timeout - 1)
	if _, after := a.Tick(a.now + testLimits.Timeout); !before || after {
		t.Errorf("alive just before the timeout: %v, and at it: %v", before, after)
	}
}

func TestClockTrustsTheQuickestSampleAndSlews(t *testing.T) {
	const ms = time.Millisecond
	var c Clock
	c.Sample(0, 400*ms, -350*ms) // the clocks agree, but the way back took 350 ms
	c.Sample(time.Second, 20*ms, time.Second-10*ms)
	c.Sample(time.Second, 900*ms, time.Second-800*ms)
	for now, want := range map[time.Duration]time.Duration{time.Second: -150 * ms, 2 * time.Second: -100 * ms, time.Minute: 0} {
		if got := c.PeerTime(now) - now; got != want {
			t.Errorf("offset at %v is %v, want %v", now, got, want)
		}
	}
	c.Sample(time.Minute, 100*ms, time.Hour-50*ms)
	if got := c.PeerTime(time.Minute); got != time.Hour {
		t.Errorf("after a sleep the clock says %v, want a step to 1h", got)
	}
}

func TestGoldenResumeProofs(t *testing.T) {
	for _, v := range vectors.Load[struct {
		Secret, Proof            vectors.Hex
		SessionID                vectors.Hex `json:"session_id"`
		Attempt, Epoch, Received uint64
	}](t, "proofs") {
		req := &syspb.ResumeReq{SessionId: v.SessionID, Attempt: v.Attempt, Epoch: v.Epoch, Received: v.Received}
		if got := ResumeProof(v.Secret, req); !bytes.Equal(got, v.Proof) {
			t.Errorf("proof %x, want %x", got, v.Proof)
		}
	}
}
