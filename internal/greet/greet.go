// Package greet lets the packages that build on a client speak first on each of
// its connections. Package client fills in the variable.
package greet

import "github.com/evenstep/evenstep/internal/syspb"

// With has a *client.Client send a notify ahead of the game's messages on every
// connection, and at once if it is connected, until cancel is called.
var With func(client any, msg *syspb.BattleBuild) (cancel func())
