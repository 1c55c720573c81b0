// Package legacy serves clients written from the common Unity networking
// tutorials, with the same handlers and rooms as any other. A message is a
// 4-byte little-endian length, then a name and fields, as text or as bytes.
// docs/legacy.md has the details.
//
// Each socket is translated into an ordinary session, so the server's limits,
// middleware and metrics apply. The package builds on the root package.
package legacy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/wire"
)

// A Codec is the way that a message's name and fields are written.
type Codec uint8

// The codecs.
const (
	// Text is UTF-8 words with one space between them.
	Text Codec = iota
	// Bytes is little-endian int32s, float32s and strings, each string as an
	// int32 length and then UTF-8.
	Bytes
)

// Config describes the clients of one port.
type Config struct {
	Codec  Codec
	Routes []Route

	// Heartbeat names the message that does nothing but break the silence. The
	// default is "HeartBeat".
	Heartbeat string
	// Timeout is how long a client may go without sending a whole message, or
	// without reading one. The default of 90 s is three of the usual heartbeats.
	Timeout time.Duration
	// MaxBytes bounds a message in either direction: 256 KiB by default, and at
	// most 8 MiB. A client that announces more is dropped.
	MaxBytes int

	// Echo, if set, names a message that is sent back unchanged, whatever its
	// fields, and also before a login.
	Echo string
	// Login, if set, names the message whose strings, joined by spaces, are the
	// token for the server's authenticator. It is answered with its name and 0,
	// or with -1 before the socket closes. If Login is empty, a client is logged
	// in with an empty token, so as a guest, when it connects.
	Login string
	// Join, if set, is a kind of room in which each client is seated at login.
	Join string
	// Error, if set, names a message that tells the client of a refusal. Its
	// fields are the name of the refused message, or "Close" when the server
	// ends the session, and the error's key.
	Error string

	// Logger gets the refusals. It defaults to slog.Default().
	Logger *slog.Logger
}

// A Route gives a name to protobuf messages. Their fields travel in the order
// of their numbers: a nested message as its own fields, and a list as a count
// and then its items. They cannot have maps or oneofs, or contain themselves.
type Route struct {
	Name string
	// In is the request or notify that a client's message of this name becomes,
	// as in new(pb.MoveReq). It may be nil.
	In wire.Message
	// Out is the response, notify or view that clients get under this name. It
	// may be nil. Clients never see a type that is no route's Out.
	Out wire.Message
	// Room, if set, sends In to the client's seat in a room of this kind.
	Room string
}

// Serve serves legacy clients on ln, and closes it. In all else it is
// srv.Serve, beside which it usually runs.
func Serve(ctx context.Context, srv *evenstep.Server, ln net.Listener, config Config) error {
	l, err := newListener(srv, ln, config)
	if err != nil {
		_ = ln.Close()
		return err
	}
	return srv.Serve(ctx, l)
}

type listener struct {
	net.Listener
	srv    *evenstep.Server
	config Config
	routes routes
	log    *logsample.Logger
}

func newListener(srv *evenstep.Server, ln net.Listener, c Config) (*listener, error) {
	c.Heartbeat = cmp.Or(c.Heartbeat, "HeartBeat")
	c.Timeout = cmp.Or(c.Timeout, 90*time.Second)
	c.MaxBytes = cmp.Or(c.MaxBytes, 256<<10)
	switch {
	case c.Codec != Text && c.Codec != Bytes:
		return nil, errors.New("legacy: Config.Codec must be Text or Bytes")
	case c.Timeout < 0:
		return nil, errors.New("legacy: Config.Timeout is negative")
	case c.MaxBytes < 0 || c.MaxBytes > 8<<20:
		return nil, errors.New("legacy: Config.MaxBytes must be positive and at most 8 MiB")
	}
	routes, err := newRoutes(&c)
	if err != nil {
		return nil, fmt.Errorf("legacy: %w", err)
	}
	return &listener{ln, srv, c, routes, logsample.New(cmp.Or(c.Logger, slog.Default()))}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.bridge(socket), nil
}
