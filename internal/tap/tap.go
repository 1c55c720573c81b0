// Package tap is what `evenstep call` may do with a client and a game may not.
// Package client fills in the variables; their first argument is a *client.Client.
package tap

import "github.com/evenstep/evenstep/wire"

var (
	// On is client.On for a type that is known only at run time. Call it
	// before connecting. seat is 0 for a push to the session.
	On func(client any, typ *wire.Type, deliver func(body []byte, seat uint64))
	// Later runs fn after the callbacks that wait.
	Later func(client any, fn func())
)
