package evenstep

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/strain"
	"github.com/evenstep/evenstep/wire"
)

// Admin returns the handler for probes and scrapers: Prometheus metrics at
// /metrics; /healthz, which answers as long as the process lives; and /readyz,
// which fails while the server should get no new players. It has no
// authentication, so serve it on a private address, or use package console.
func (srv *Server) Admin() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", srv.metrics.Handler)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if why := (*operator)(srv).Unready(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	})
	return mux
}

// comesBack reports whether a client whose session ends for reason should come
// back by itself.
func comesBack(reason *wire.Error) bool {
	return reason == wire.ErrShutdown || reason.Code == wire.ErrMaintenance.Code
}

// An operator is a Server as the console sees it.
type operator Server

func init() {
	inside.OperatorOf = func(srv any) inside.Operator { return (*operator)(srv.(*Server)) }
}

func (o *operator) Screen(screen func(context.Context, string) error) {
	(*Server)(o).mustBeUnstarted("console.Open")
	if o.screen != nil {
		panic("evenstep: the server already has a console")
	}
	o.screen = screen
}

func (o *operator) Unready() string {
	switch {
	case o.leaving.Err() != nil:
		return "draining"
	case !o.started.Load() || o.configErr != nil:
		return "starting"
	case o.node != nil && !o.node.Ledger.Sound():
		return "no_nats"
	}
	return ""
}

func (o *operator) Logins() string {
	state, _ := o.overload.state()
	return [...]string{strain.Open: "open", strain.Easing: "paced", strain.Shut: "held_back"}[state]
}

func (o *operator) Drain() {
	go func() { _ = (*Server)(o).finishServing(context.Background()) }() // Serve returns the error too
}

func (o *operator) Stopped() <-chan struct{} { return o.drained }

func (o *operator) Cluster() (fleet.Ledger, fleet.Node) {
	if o.node == nil {
		return nil, fleet.Node{}
	}
	return o.node.Ledger, o.node.Self
}

func (o *operator) Load() (sessions, rooms, seats int) {
	rooms, seats = o.rooms.count(), int(o.rooms.seats.Load())
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.sessions), rooms, seats
}

func (o *operator) EachSession(visit func(*inside.SessionInfo)) {
	o.mu.Lock()
	sessions := slices.AppendSeq(make([]*Session, 0, len(o.sessions)), maps.Values(o.sessions))
	o.mu.Unlock()
	now := (*Server)(o).now()
	var info inside.SessionInfo
	for _, s := range sessions {
		u := s.user
		u.mu.Lock()
		live := u.liveSession() == s
		if live {
			info = inside.SessionInfo{
				User: u.id, Name: s.attrs["name"], Addr: s.addr, Age: now - s.began, Away: !s.present, Version: s.version,
				Quality: s.link.Quality(now), Backlog: s.link.Queued(), Rooms: info.Rooms[:0],
			}
			for _, m := range u.seats {
				info.Rooms = append(info.Rooms, m.room.id)
			}
			for _, f := range u.far {
				info.Rooms = append(info.Rooms, f.RoomId)
			}
		}
		if u.mu.Unlock(); live {
			visit(&info)
		}
	}
}

func (o *operator) EachRoom(visit func(*inside.RoomInfo)) {
	var info inside.RoomInfo
	for _, r := range o.rooms.all() {
		o.rooms.mu.Lock()
		info = inside.RoomInfo{Room: r.info(), Permanent: r.permanent, Closing: r.closing}
		o.rooms.mu.Unlock()
		visit(&info)
	}
}

func (o *operator) Room(id string) (inside.Room, string) {
	if r := o.rooms.find(id); r != nil {
		return (*insideRoom)(r), r.kind.name
	}
	return nil, ""
}
