// Package tap is what `evenstep call` may do with a client and a game may not.
// Package client fills in the variables; their first argument is a *client.Client.
package tap

import "github.com/evenstep/evenstep/wire"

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
)
