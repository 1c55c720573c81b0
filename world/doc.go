// Package world is the server's side of an open world: entities that walk by
// path or by stick, checked against speed and walls, and replicated to the
// players who are near. Package client/world is the other side, and
// docs/world.md the manual.
//
// A world is a room. Its state embeds a [World], and all of it is used on the
// room's loop only.
//
// The package builds on the root package and on sim/grid. It never imports a client.
package world
