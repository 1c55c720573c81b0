package inside

import (
	"context"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// OperatorOf takes a *evenstep.Server.
var OperatorOf func(srv any) Operator

// An Operator is what the console may do with one process's server. It is safe
// for concurrent use.
type Operator interface {
	// Screen registers, before serving, who has the last word on each login and
	// each player's call over HTTP, once the authenticator has named the user.
	Screen(func(ctx context.Context, user string) error)
	// EachSession shows visit the live sessions, and EachRoom the rooms. It holds
	// no lock meanwhile, and what it gets is valid only during the call.
	EachSession(visit func(*SessionInfo))
	EachRoom(visit func(*RoomInfo))
	// Room returns an open room and its kind, or nil.
	Room(id string) (_ Room, kind string)
	// Load counts what the process holds.
	Load() (sessions, rooms, seats int)
	// Unready says why the server should get no new players, or is "".
	Unready() string
	// Logins says what becomes of a new one: "open", "paced" or "held_back".
	Logins() string
	// Drain starts what the end of Serve's context does. Stopped is closed when a
	// shutdown is over.
	Drain()
	Stopped() <-chan struct{}
	// Cluster gives a nil ledger outside one, which is settled once the server serves.
	Cluster() (_ fleet.Ledger, self fleet.Node)
}

// A SessionInfo describes a session.
type SessionInfo struct {
	User, Name string
	Addr       netip.Addr
	Age        time.Duration
	Away       bool
	Version    uint32
	Quality    wire.Quality
	Backlog    int      // bytes that the client has not acknowledged
	Rooms      []string // their ids
}

// A RoomInfo describes a room.
type RoomInfo struct {
	fleet.Room
	Permanent, Closing bool
}
