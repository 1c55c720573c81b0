package evenstep_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// withLane must come before the first player.
func (r *rig) withLane() *rig {
	must(r.t, r.srv.ServeLane(r.net.ListenPacket()))
	return r
}

// sendBack makes the server return each such notify to its session.
func sendBack[Msg any, PMsg wire.Pointer[Msg]](r *rig) {
	evenstep.HandleNotify(r.srv, func(_ context.Context, s *evenstep.Session, msg PMsg) error { return s.Send(msg) })
}

// newEchoRig returns a server with a lane that sends Move and Stance back.
func newEchoRig(t *testing.T, config evenstep.Config) *rig {
	r := newRig(t, config).withLane()
	sendBack[testpb.Move](r)
	sendBack[testpb.Stance](r)
	return r
}

func (r *rig) dropped(reason string) int {
	return int(r.metric(`dropped_total{reason="` + reason + `"}`))
}

// A tray holds the messages of one type that have come.
type tray[T any] struct {
	mu  sync.Mutex
	all []T
}

func (tr *tray[T]) add(v T) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.all = append(tr.all, v)
}

func (tr *tray[T]) take() []T {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	all := tr.all
	tr.all = nil
	return all
}

func collect[Msg any, PMsg wire.Pointer[Msg]](p *player) *tray[PMsg] {
	tr := new(tray[PMsg])
	client.On(p.Client, func(msg PMsg, _ *client.Seat) { tr.add(msg) })
	return tr
}

func collectOnServer[Msg any, PMsg wire.Pointer[Msg]](r *rig) *tray[PMsg] {
	tr := new(tray[PMsg])
	evenstep.HandleNotify(r.srv, func(_ context.Context, _ *evenstep.Session, msg PMsg) error { tr.add(msg); return nil })
	return tr
}

// A mover is a player whose moves come back.
type mover struct {
	*player
	moves *tray[*testpb.Move]
	sent  uint64
}

func (r *rig) mover(user string) *mover {
	p := r.login(user)
	settle()
	return &mover{player: p, moves: collect[testpb.Move](p)}
}

// play sends 20 moves a second, and returns the share that came back.
func (m *mover) play(d time.Duration) float64 {
	m.t.Helper()
	const gap = 50 * time.Millisecond
	m.moves.take()
	for range d / gap {
		m.sent++
		must(m.t, m.Send(&testpb.Move{Number: m.sent}))
		pass(gap)
	}
	return float64(len(m.moves.take())) / float64(d/gap)
}

func (r *rig) wantLane(p *player, want bool) {
	r.t.Helper()
	wantEqual(r.t, "the client uses the lane", p.Quality().Lane, want)
	wantEqual(r.t, "the server uses the lane", r.srv.Session(p.UserID()).Quality().Lane, want)
}

// record keeps the datagrams that go in one direction, and lets them cross if through is set.
func record(l *netsim.Link, dir netsim.Direction, through bool) *tray[netsim.Datagram] {
	tr := new(tray[netsim.Datagram])
	l.Tap(func(d netsim.Datagram) bool {
		if d.Dir == dir {
			tr.add(d)
		}
		return through || d.Dir != dir
	})
	return tr
}

// randomBytes returns bytes that do not compress.
func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}
