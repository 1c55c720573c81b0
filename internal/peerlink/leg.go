package peerlink

import (
	"crypto/rand"
	"encoding/binary"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

const (
	// An attempt gets firstPatience to work, and each next one twice as long.
	firstPatience = 4 * time.Second
	maxPatience   = 16 * time.Second
	// patienceTrips to the peer are added, for the checks on a long path.
	patienceTrips = 4
	// healWait is how long a path that has worked may take to come back by itself.
	healWait = 2 * time.Second
	// resendEvery is the first gap between repeats of a signal. It doubles.
	resendEvery = 500 * time.Millisecond
	maxResend   = 8 * time.Second
	// maxHosts leaves room for reflexive candidates on a machine of many addresses.
	maxHosts = 10
)

var (
	// attemptRule bounds the sockets and checks that a peer can cause.
	attemptRule = ratelimit.NewRule(wire.Rate{PerSecond: 0.5, Burst: 4})
	// requestRule bounds the answers that it can, which use up our session's rate.
	requestRule = ratelimit.NewRule(wire.Rate{PerSecond: 1, Burst: 6})
)

// A leg keeps trying for one path. Direct and Relayed each have their own, since
// an ICE agent stays with the first pair that it selects.
//
// Either end may ask for an attempt. The controlling end begins one when asked,
// so nothing is gathered for a peer that is absent or does not want this path,
// and the controlled end follows whichever attempt it last heard of.
type leg struct {
	link *Link
	path Path

	attempt  *attempt // or nil; kept while asking, since it may yet heal
	asking   bool
	answered bool // the peer knows of the attempt

	attempts, requests ratelimit.Bucket

	patience, giveUpAt time.Duration
	resend, resendAt   time.Duration
	crossedUntil       time.Duration // for the peer's answer to our giving up
}

func (g *leg) up() bool { return g.link.chooser.paths[g.path].up }

func (g *leg) ask(now time.Duration) {
	g.asking, g.resend = true, resendEvery
	g.tell(now)
}

// restart asks at once for a path that does not work.
func (g *leg) restart(now time.Duration) {
	g.patience = firstPatience
	if !g.up() {
		g.ask(now)
	}
}

func (g *leg) tell(now time.Duration) {
	s := signal{path: g.path}
	if !g.asking {
		s.attempt, s.candidates = g.attempt.id, g.attempt.local
	}
	g.resendAt = now + g.resend
	g.link.config.Signal(s.encode())
}

func (g *leg) step(now time.Duration) {
	switch {
	case g.up():
		g.asking, g.patience, g.giveUpAt = false, firstPatience, now+healWait
	case g.link.config.Controlling && !g.asking && now >= g.giveUpAt:
		g.crossedUntil = now + maxResend
		g.ask(now)
	case now >= g.resendAt:
		g.resend = min(2*g.resend, maxResend)
		g.tell(now)
	}
}

func (g *leg) handle(s signal, now time.Duration) {
	controlling := g.link.config.Controlling
	switch {
	case s.attempt == 0 && g.up() && now < g.crossedUntil:
		return // it answers our own, which the path has since made needless
	case s.attempt == 0 && !g.requests.Allow(&requestRule, now):
		g.link.drop(TooManySignals)
	case s.attempt == 0 && !controlling:
		g.ask(now)
	case s.attempt == 0 && !g.asking && !g.answered:
		g.tell(now) // the request crossed our offer, or that was lost
	case s.attempt == 0:
		var id [8]byte
		rand.Read(id[:])
		g.begin(binary.LittleEndian.Uint64(id[:])|1, now)
	case !controlling && (g.attempt == nil || g.attempt.id != s.attempt):
		g.begin(s.attempt, now)
	}
	if g.attempt == nil || g.attempt.id != s.attempt {
		return
	}
	known := len(g.attempt.remote)
	for _, c := range s.candidates {
		if !g.attempt.addRemote(c) {
			g.link.drop(RefusedCandidate)
		}
	}
	if !g.answered || len(g.attempt.remote) > known {
		g.advanced(now)
	}
	g.answered = true
}

// advanced gives more time to an attempt that has got further, as it may only be
// slow. News of one that has connected comes from a peer who has reloaded.
func (g *leg) advanced(now time.Duration) {
	if paths := &g.link.chooser.paths; !paths[g.path].open {
		g.giveUpAt = max(g.giveUpAt, now+firstPatience+patienceTrips*paths[ViaServer].rtt)
	}
}

func (g *leg) begin(id uint64, now time.Duration) {
	if !g.attempts.Allow(&attemptRule, now) {
		g.link.drop(TooManySignals)
		return
	}
	g.end()
	g.link.chooser.reset(g.path, false, now)
	g.attempt = g.link.newAttempt(g.path, id)
	g.asking, g.answered, g.resend = false, false, resendEvery
	g.giveUpAt, g.patience = now+g.patience, min(2*g.patience, maxPatience)
	g.tell(now)
}

func (g *leg) end() {
	if g.attempt != nil {
		g.attempt.stop()
	}
}

// gathered trickles one of our candidates.
func (g *leg) gathered(c candidate, now time.Duration) {
	limit := maxHosts
	if c.reflexive {
		limit = maxCandidates
	}
	if a := g.attempt; len(a.local) < limit && !slices.Contains(a.local, c) {
		a.local = append(a.local, c)
		g.advanced(now)
		g.tell(now)
	}
}
