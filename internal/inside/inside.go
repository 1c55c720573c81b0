// Package inside is what the packages that build on the root, such as world
// and battle, may do with a server and a game may not. The root fills in the
// variables, since it cannot be imported from here.
package inside

import (
	"context"
	"reflect"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// MaxPacket bounds the body of a packet from a client.
const MaxPacket = 1024

var (
	// ServerOf takes a *evenstep.Server.
	ServerOf func(srv any) Server
	// MemberOf takes a *evenstep.Member.
	MemberOf func(member any) Member
	// RoomOf takes a *evenstep.Room.
	RoomOf func(room any) Room
)

// A Server is safe for concurrent use, but for OnPacket.
type Server interface {
	Metrics() *metrics.Set
	Log() *logsample.Logger
	// OnPacket registers, before serving, the handler of a realtime message of
	// ours in rooms of a kind that is defined. A packet is rate-limited like any
	// other message, then goes straight to the room, undecoded: past the
	// session's runner, the middleware and the room's input budget.
	OnPacket(kind string, typ *wire.Type, route PacketRoute)
	// Shared returns the server's one value for a key, which create makes the
	// first time. Call it before serving.
	Shared(key any, create func() any) any
	// OnStart registers, before serving, work for Go.
	OnStart(work func(alive context.Context))
	// Go runs work that a shutdown waits for, so it must finish soon after
	// Draining ends. alive ends when the shutdown is out of time. Call it from
	// a room or from other such work.
	Go(work func(alive context.Context))
	Draining() context.Context
	// Start ends registration, as serving does.
	Start() error
	// OnSession registers, before serving, a hook that gets a *evenstep.Session
	// after its OnLogin and after each OnResync, in order with its handlers.
	OnSession(hook func(session any, resync bool))

	// Enlist makes the server a node of a cluster, before serving.
	Enlist(context.Context, Enlistment)
	// Fleet returns nil outside a cluster. That is settled only once the server
	// serves, since it may enlist after the game has been registered.
	Fleet() Fleet
	// OnCall registers, before serving, what Fleet.Call reaches.
	OnCall(method string, handler CallHandler)
	// Leaving ends when the server stops taking new rooms. In a cluster that is
	// long before Draining: its matches finish in between.
	Leaving() context.Context
	// Hold keeps a node that is leaving from shutting down until release is
	// called, or its time is up. It reports false, and holds nothing, once
	// Leaving has ended. An open room holds its node by itself.
	Hold() (release func(), ok bool)
}

// A PacketRoute says what becomes of one type of packet.
type PacketRoute struct {
	// Handle runs on the room's loop, in order of arrival. member is a seated
	// *evenstep.Member, and body is valid only during the call.
	Handle func(state, member any, body []byte, arrived time.Duration)
	// AtTick lets packets wait until just before the room's Tick hook, which
	// saves waking the loop for each.
	AtTick bool
}

// A Member is used on its room's loop.
type Member interface {
	// SendPacket sends a realtime body at once, or drops and counts it. It
	// replaces an older one of that id that still waits, and keeps no
	// reference to body.
	SendPacket(id wire.ID, body []byte)
}

// A Room is safe for concurrent use.
type Room interface {
	// Post runs fn on the loop with the room's state, as a hook would run. It
	// does not run once the room has panicked or its Close hook has begun.
	Post(fn func(state any))
}

var systemPackage = reflect.TypeFor[syspb.Seat]().PkgPath()

// Owns reports whether msg is a message of a package that builds on the root,
// and not a game's that has strayed into their modules.
func Owns(msg wire.Message) bool {
	t := reflect.TypeOf(msg)
	return !frame.Core(msg.WireType().ID) && t.Kind() == reflect.Pointer && t.Elem().PkgPath() == systemPackage
}
