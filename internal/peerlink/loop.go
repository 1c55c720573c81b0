package peerlink

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

// signalRule is well above an honest peer's rate: one for each candidate.
var signalRule = ratelimit.NewRule(wire.Rate{PerSecond: 20, Burst: 128})

// pongRule keeps a peer from using up our session's rate with probes, of which an
// honest one sends one a second through the server.
var pongRule = ratelimit.NewRule(wire.Rate{PerSecond: 2, Burst: 4})

// probeSize is that of a ping's body, which its pong repeats: the path, the id
// of the link that asks, and its clock.
const probeSize = 1 + 8 + 8

func (l *Link) now() time.Duration { return time.Since(l.opened) }

func (l *Link) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	l.eachLeg((*leg).restart)
	for ctx.Err() == nil {
		l.turn(ctx, ticker.C)
	}
	l.eachLeg(func(g *leg, _ time.Duration) { g.end() })
	l.running.Wait()
	close(l.done)
}

func (l *Link) turn(ctx context.Context, ticks <-chan time.Time) {
	defer l.contain()
	select {
	case <-ctx.Done():
	case <-ticks:
		l.probe()
		l.eachLeg((*leg).step)
	case <-l.restarts:
		l.eachLeg((*leg).restart)
	case datagram := <-l.outgoing:
		l.send(datagram)
	case a := <-l.incoming:
		l.receive(a)
	case s := <-l.signals:
		if !l.signalRate.Allow(&signalRule, l.now()) {
			l.drop(TooManySignals)
		} else if g := l.legs[s.path]; g != nil {
			g.handle(s, l.now())
		}
	case p := <-l.progress:
		switch g := l.legs[p.attempt.path]; {
		case g.attempt != p.attempt:
		case p.connected:
			g.advanced(l.now())
			l.chooser.reset(g.path, true, l.now())
			l.probe()
		default:
			g.gathered(p.candidate, l.now())
		}
	}
	l.publish()
}

func (l *Link) eachLeg(do func(*leg, time.Duration)) {
	for _, g := range l.legs {
		if g != nil {
			do(g, l.now())
		}
	}
}

func (l *Link) send(datagram []byte) {
	sealed := l.sealer.seal(kindData, datagram)
	l.chooser.sent = l.now()
	for path, use := range l.chooser.routes(l.chooser.sent) {
		if use {
			l.mu.Lock()
			l.stats.Sent[path] += uint64(len(sealed))
			l.mu.Unlock()
			l.carry(Path(path), sealed)
		}
	}
}

func (l *Link) carry(path Path, sealed []byte) {
	switch {
	case path == ViaServer:
		l.config.ViaServer(bytes.Clone(sealed)) // another path may share sealed
	case l.chooser.paths[path].open:
		enqueue(l, l.legs[path].attempt.toSend, sealed)
	}
}

func (l *Link) probe() {
	now := l.now()
	for path, due := range l.chooser.step(now) {
		if due {
			body := append([]byte{byte(path)}, l.sealer.id[:]...)
			l.carry(Path(path), l.sealer.seal(kindPing, binary.LittleEndian.AppendUint64(body, uint64(now))))
		}
	}
}

func (l *Link) receive(a arrival) {
	kind, body, ok := l.sealer.open(a.sealed)
	switch {
	case !ok:
	case kind == kindData:
		l.config.Receive(body)
	case kind > kindPong || len(body) != probeSize || Path(body[0]) != a.path:
		l.drop(Malformed)
	case kind == kindPing && a.path == ViaServer && !l.pongRate.Allow(&pongRule, l.now()):
		l.drop(TooManyProbes)
	case kind == kindPing:
		l.carry(a.path, l.sealer.seal(kindPong, body))
	case linkID(body[1:9]) == l.sealer.id:
		l.chooser.answered(a.path, time.Duration(binary.LittleEndian.Uint64(body[9:])), l.now())
	}
}

// publish brings Stats up to date and announces a change of path.
func (l *Link) publish() {
	best, paths := l.chooser.best(), &l.chooser.paths
	l.mu.Lock()
	s := &l.stats
	changed := s.Path != best
	s.Path, s.RTT = best, paths[best].rtt
	if s.TimeToDirect == 0 && paths[Direct].up {
		s.TimeToDirect = l.now()
	}
	if s.TimeToRelay == 0 && paths[Relayed].up {
		s.TimeToRelay = l.now()
	}
	l.mu.Unlock()
	if changed {
		l.log.Debug("the path to a peer changed", "path", best)
		if l.config.OnPath != nil {
			l.config.OnPath(best)
		}
	}
}
