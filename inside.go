package evenstep

import (
	"context"
	"sync"

	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/metrics"
)

// These are a Server, a Room and a Member as package inside sees them.
type (
	insideServer Server
	insideRoom   Room
	insideMember Member
)

func init() {
	inside.ServerOf = func(srv any) inside.Server { return (*insideServer)(srv.(*Server)) }
	inside.RoomOf = func(r any) inside.Room { return (*insideRoom)(r.(*Room)) }
	inside.MemberOf = func(m any) inside.Member { return (*insideMember)(m.(*Member)) }
}

func (srv *insideServer) Metrics() *metrics.Set  { return srv.metrics }
func (srv *insideServer) Log() *logsample.Logger { return srv.log }

func (srv *insideServer) Shared(key any, create func() any) any {
	if value, ok := srv.shared.Load(key); ok {
		return value
	}
	value, _ := srv.shared.LoadOrStore(key, create())
	return value
}

func (srv *insideServer) OnStart(work func(context.Context)) {
	(*Server)(srv).mustBeUnstarted("a function that defines a service")
	srv.onStart = append(srv.onStart, work)
}

func (srv *insideServer) Go(work func(context.Context)) { srv.work.Go(func() { work(srv.alive) }) }
func (srv *insideServer) Draining() context.Context     { return srv.draining }
func (srv *insideServer) Leaving() context.Context      { return srv.leaving }
func (srv *insideServer) Start() error                  { return (*Server)(srv).start() }

func (srv *insideServer) OnSession(hook func(session any, resync bool)) {
	(*Server)(srv).mustBeUnstarted("a function that defines a service")
	srv.onSession = append(srv.onSession, hook)
}

func (srv *insideServer) Hold() (release func(), ok bool) {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if srv.leaving.Err() != nil {
		return func() {}, false
	}
	srv.holds.Add(1)
	return sync.OnceFunc(func() { srv.holds.Add(-1) }), true
}

func (srv *insideServer) startWork() {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if srv.configErr == nil && srv.draining.Err() == nil {
		for _, work := range srv.onStart {
			srv.Go(work)
		}
	}
}

func (ir *insideRoom) Post(fn func(state any)) {
	r := (*Room)(ir)
	r.post(func() { r.game(func() { fn(r.hooks.state()) }) })
}
