// Package tap is what `evenstep call` and the C library may do with a client and
// a game may not. Package client fills in the variables; a client is a
// *client.Client, and a seat of type any a *client.Seat.
package tap

import (
	"context"

	"github.com/evenstep/evenstep/wire"
)

var (
	// On is client.On for a type that is known only at run time. Call it
	// before connecting. seat is 0 for a push to the session.
	On func(client any, typ *wire.Type, deliver func(body []byte, seat uint64))
	// State sets the schema version to state at login, even 0, which in a
	// client.Config means that of the linked schemas. Call it before connecting.
	State func(client any, version uint32)
	// DialOnce makes Connect fail as soon as a dial does. Call it before connecting.
	DialOnce func(client any)
	// Later runs fn after the callbacks that wait.
	Later func(client any, fn func())
	// Abandon closes the client without logging out, and does not wait.
	Abandon func(client any)
	// Check returns what Connect would find wrong with the configuration.
	Check func(client any) error

	// Subscribe, OnBulk and View are client.On, OnBulk and View in terms of
	// bodies, which may be kept but not changed.
	Subscribe func(client any, typ *wire.Type, deliver func(body []byte, seat any)) (cancel func())
	OnBulk    func(client any, typ *wire.Type, run func(description []byte, in wire.Incoming) error) (cancel func())
	View      func(seat any, typ *wire.Type) (body []byte, ok bool)
)

type queuedKey struct{}

// OnQueued returns a context whose calls run fn once their request has its
// place in the session's order.
func OnQueued(ctx context.Context, fn func()) context.Context {
	return context.WithValue(ctx, queuedKey{}, fn)
}

// Queued runs what was given to OnQueued, if anything.
func Queued(ctx context.Context) {
	if fn, ok := ctx.Value(queuedKey{}).(func()); ok {
		fn()
	}
}
