package link

import (
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

var heartbeatID = (*syspb.Heartbeat)(nil).WireType().ID

// A pulse is the heartbeat state of the current connection.
type pulse struct {
	heard, beaten time.Duration // when a byte last came, and a heartbeat last left
	peerTime      int64         // of the heartbeat to echo, or 0
	peerTimeAt    time.Duration // when that one came
	asks, answers bool          // why a heartbeat is due
}

// Connect starts the heartbeats of a new connection.
func (l *Link) Connect(now time.Duration) {
	l.pulse, l.connected = pulse{heard: now, beaten: now}, true
	if l.fast != nil {
		l.fast.sender.Hurry() // what the old connection held is lost
	}
}

// Disconnect notes that there is no control connection. Flush must follow, as
// it must Connect.
func (l *Link) Disconnect() { l.connected = false }

// Overdue reports whether a heartbeat should have come by now.
func (l *Link) Overdue(now time.Duration) bool {
	return now-l.pulse.heard > l.Limits.Interval+l.Limits.Interval/5
}

// Hear notes that bytes came. Part of a frame counts, so that a large message
// on a slow link is not taken for silence.
func (l *Link) Hear(now time.Duration) { l.pulse.heard = now }

// Heard returns when bytes last came.
func (l *Link) Heard() time.Duration { return l.pulse.heard }

// Probe makes a heartbeat due that asks for an answer.
func (l *Link) Probe() { l.pulse.asks = true }

// Tick makes a heartbeat due if it is time. It returns how long until the next
// call, or false if the peer has been silent for too long.
func (l *Link) Tick(now time.Duration) (wait time.Duration, alive bool) {
	p := &l.pulse
	if now-p.beaten >= l.Limits.Interval {
		p.asks, p.beaten = true, now
	}
	deadline := p.heard + l.Limits.Timeout
	return min(p.beaten+l.Limits.Interval, deadline) - now, now < deadline
}

func (p *pulse) due() bool { return p.asks || p.answers }

// appendBeat stamps the heartbeat as it is written, so that time spent in our
// own queue is not counted as the network's.
func (p *pulse) appendBeat(dst []byte, now time.Duration, ack uint64) []byte {
	beat := syspb.Heartbeat{TimeUs: now.Microseconds(), EchoUs: p.peerTime, Answer: p.asks}
	if p.peerTime != 0 {
		beat.HeldUs = (now - p.peerTimeAt).Microseconds()
	}
	p.asks, p.answers, p.peerTime, p.beaten = false, false, 0, now
	body := make([]byte, beat.SizeVT())
	_, _ = beat.MarshalToSizedBufferVT(body) // scalars always encode
	return frame.Append(dst, &frame.Frame{Message: frame.Message{ID: heartbeatID, Body: body}, Ack: ack})
}

func (p *pulse) receiveBeat(body []byte, now time.Duration, clock *Clock) *wire.Error {
	var beat syspb.Heartbeat
	if beat.UnmarshalVT(body) != nil {
		return wire.ErrBadBody
	}
	p.peerTime, p.peerTimeAt = beat.TimeUs, now
	p.answers = p.answers || beat.Answer
	if beat.EchoUs > 0 && beat.HeldUs >= 0 && beat.HeldUs <= now.Microseconds()-beat.EchoUs {
		rtt := time.Duration(now.Microseconds()-beat.EchoUs-beat.HeldUs) * time.Microsecond
		clock.Sample(now, rtt, time.Duration(beat.TimeUs)*time.Microsecond)
	}
	return nil
}
