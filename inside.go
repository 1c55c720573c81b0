package evenstep

import (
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

func (ir *insideRoom) Post(fn func(state any)) {
	r := (*Room)(ir)
	r.post(func() { r.game(func() { fn(r.hooks.state()) }) })
}
