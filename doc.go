// Package evenstep is a game server: sessions that outlive connections, typed
// handlers, and rooms in which game code needs no locks.
//
// Make a [Server], register handlers ([Handle], [HandleNotify]) and kinds of
// room ([DefineRoom]), then serve it. Registering panics on a mistake, as
// [net/http.ServeMux] does, and must be done before serving.
//
// The package imports wire and its own internals. It knows nothing of the
// clients or of the packages that build on it.
package evenstep
