// Package peerlink carries sealed datagrams between two players by the best
// path that works: directly, through a TURN relay, or through the game server.
// docs/nat.md is its specification. It does not import the server.
package peerlink

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/pion/stun/v4"
	"github.com/pion/transport/v5"
)

// A Path is a way to the peer. A higher one is better.
type Path uint8

// The paths.
const (
	ViaServer Path = iota
	Relayed
	Direct
)

func (p Path) String() string {
	if p > Direct {
		return fmt.Sprintf("path(%d)", p)
	}
	return [...]string{"server", "relayed", "direct"}[p]
}

const (
	// MaxDatagram is the most that Send takes.
	MaxDatagram = 1000
	// MaxSealed is the most that Config.ViaServer is given.
	MaxSealed = MaxDatagram + overhead
	// MaxSignal bounds what Config.Signal is given.
	MaxSignal = 1024
	// MaxServers bounds Config.Servers.
	MaxServers = 8
)

// A Server is a STUN or TURN server. A turn: server over UDP serves as both.
type Server struct{ URL, Username, Password string }

// A Config describes one end of a link.
//
// Its functions are called one at a time on the link's own goroutine, never from
// inside one of its methods. They may call any method, and must not block. They
// may keep their argument, except for Receive.
type Config struct {
	// Secret belongs to this pair in this match.
	Secret [32]byte
	// Controlling is true at exactly one end.
	Controlling bool
	Servers     []Server
	// RelayOnly keeps this end's addresses from the peer.
	RelayOnly bool
	// Net is the real network if nil.
	Net transport.Net
	// Loopback uses loopback addresses and no others, for tests and local play.
	Loopback bool

	// Signal sends to the peer's HandleSignal, in order. A lost signal only
	// delays a path. If nil, the link stays on the server.
	Signal func([]byte)
	// ViaServer sends to the peer's HandleViaServer. It may lose and reorder.
	ViaServer func([]byte)
	// Receive gets each of the peer's datagrams at most once.
	Receive func([]byte)
	// OnPath, if set, hears of each change. A link starts on ViaServer.
	OnPath func(Path)
	// Logger, if set, gets details at debug level.
	Logger *slog.Logger
}

// check returns the parsed Servers.
func (c *Config) check() (urls []*stun.URI, _ error) {
	switch {
	case c.Secret == [32]byte{}:
		return nil, errors.New("peerlink: Secret is not set")
	case c.ViaServer == nil || c.Receive == nil:
		return nil, errors.New("peerlink: ViaServer and Receive must be set")
	case len(c.Servers) > MaxServers:
		return nil, fmt.Errorf("peerlink: %d servers, and the limit is %d", len(c.Servers), MaxServers)
	}
	for _, s := range c.Servers {
		url, err := stun.ParseURI(s.URL)
		if err != nil {
			return nil, fmt.Errorf("peerlink: server %q is not like stun:host:port or turn:host:port: %w", s.URL, err)
		}
		if relays(url) && (s.Username == "" || s.Password == "") {
			return nil, fmt.Errorf("peerlink: server %q needs a username and a password", s.URL)
		}
		url.Username, url.Password = s.Username, s.Password
		urls = append(urls, url)
	}
	return urls, nil
}

func relays(url *stun.URI) bool {
	return url.Scheme == stun.SchemeTypeTURN || url.Scheme == stun.SchemeTypeTURNS
}

// Stats describe a link so far.
type Stats struct {
	Path Path
	// RTT is the smoothed round trip on Path, or 0 before it is measured.
	RTT time.Duration
	// TimeToDirect and TimeToRelay run from Open until that path first worked
	// both ways, in use or not. They are 0 until then.
	TimeToDirect, TimeToRelay time.Duration
	// Sent is the sealed size of what Send was given, by Path. It omits probes.
	Sent [3]uint64
	// Dropped is by Drop.
	Dropped [dropKinds]uint64
}

// A Drop is a reason to discard a datagram, a signal or a candidate.
type Drop uint8

// The reasons.
const (
	TooLarge         Drop = iota // Send was given more than MaxDatagram
	Backlog                      // a queue was full
	SendFailed                   // a socket refused it
	Malformed                    // a datagram
	Forged                       // a datagram
	Duplicate                    // replayed, or sent on two paths at once
	TooManyLinks                 // the peer has opened more than maxSenders
	BadSignal                    // malformed, or of another version
	TooManySignals               // or too many restarts
	RefusedCandidate             // a forbidden address, or one too many
	Panicked                     // a bug, while handling one
	TooManyProbes                // through the server
	dropKinds
)

func (d Drop) String() string {
	if d >= dropKinds {
		return fmt.Sprintf("drop(%d)", d)
	}
	return [...]string{
		"too_large", "backlog", "send_failed", "malformed", "forged", "duplicate",
		"too_many_links", "bad_signal", "too_many_signals", "refused_candidate", "panicked", "too_many_probes",
	}[d]
}
