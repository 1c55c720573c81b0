package evenstep

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/wire"
)

// Config sets up a [Server]. The zero value is a server for guests.
type Config struct {
	// Auth checks logins. Nil means Guests().
	Auth Authenticator

	// OnLogin runs before the first message of a session, in order with its
	// handlers.
	OnLogin func(context.Context, *Session)
	// OnResync runs, in order with the session's handlers, when the client may
	// have missed pushes: send it afresh what it must know. If the client lost
	// its whole session, OnResync follows OnLogin of the new one.
	OnResync func(context.Context, *Session)
	// OnEnd runs once for each OnLogin, after the session's last handler and
	// before its data is saved.
	OnEnd func(s *Session, reason error)

	// HTTP serves the requests that are not WebSocket upgrades, such as the
	// game's page. Nil answers them with 404.
	HTTP http.Handler
	// TLS encrypts the connections that Serve accepts. It makes the server
	// refuse plain ones unless AllowPlaintext is set.
	TLS            *tls.Config
	AllowPlaintext bool
	// SealKeys are X25519 keys, of which a client may pin one to get sealing.
	// Keep an old key listed for as long as clients that pin it are in use.
	SealKeys []*ecdh.PrivateKey
	// Compression lists the codecs to agree to, the preferred first: "lz4",
	// "zstd", "zlib" and "snappy", which is the default, or just "none".
	Compression []string
	// LaneAddr is where clients reach the lane's socket, as "host:port" or
	// ":port", if that is not its own port on the host that they connect to.
	LaneAddr string
	// Origins are the sites, beside the server's own host, whose pages may
	// connect: "https://example.com", "https://*.example.com" or "*".
	Origins []string
	// TrustedProxies may name the client, by a PROXY protocol header or by
	// ForwardedHeader. Nobody else can.
	TrustedProxies []netip.Prefix
	// ForwardedHeader is the header that the proxies set: "X-Forwarded-For"
	// (the default), "Forwarded", or one that holds a single address.
	ForwardedHeader string

	// HeartbeatInterval defaults to 5 s. Keep it under the 30 s after which the
	// most forgetful NATs drop a mapping.
	HeartbeatInterval time.Duration
	// HeartbeatTimeout is the silence after which both ends give a connection
	// up. It defaults to three intervals and must be at least two.
	HeartbeatTimeout time.Duration
	// ResumeWindow is how long a session without a connection lives: 2 minutes
	// by default.
	ResumeWindow time.Duration
	// LoginTimeout bounds the time from connecting to being logged in,
	// authenticator and load hooks included: 10 s by default.
	LoginTimeout time.Duration
	// SaveTimeout bounds the context of a session's save hooks, a closing
	// room's wait for its work, and then its Close hook: 30 s each by default.
	SaveTimeout time.Duration
	// ShutdownTimeout bounds the drain that begins when Serve's context ends:
	// 25 s by default, inside the 30 s that Kubernetes allows.
	ShutdownTimeout time.Duration

	// AdmitWhenOverloaded lets new players in however late the server runs. By
	// default they then wait, and are refused, so that those present can play.
	AdmitWhenOverloaded bool

	Versions Versions
	Limits   Limits
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Limits bound what clients can make a server hold or do. A zero field takes
// its default.
type Limits struct {
	// Rate is how many control and notice messages a session may send: 50 a
	// second, 100 at once.
	Rate wire.Rate
	// RealtimeRate is the same for realtime and soft: 200 a second, 400 at once.
	RealtimeRate wire.Rate
	// MessageBytes bounds one body, in either direction and before compression:
	// 256 KiB. A realtime or soft one is at most 32 KiB.
	MessageBytes int
	// QueuedBytes bounds what a session has sent without acknowledgement, in
	// each direction. The default is four messages, and at least 1 MiB. It
	// must be at least 64 KiB more than a message.
	QueuedBytes int
	// Connections bounds open sockets, those for HTTP included: 20,000.
	Connections int
	// ConnectionsPerAddress bounds those from one IPv4 address or IPv6 /64.
	// The default of 256 allows for a carrier's or a campus's NAT.
	ConnectionsPerAddress int
	// Sessions bounds live sessions, connected or away. The default is nine
	// tenths of Connections, which leaves a full server room for resumes.
	Sessions int
	// SessionsPerAddress bounds the sessions that logged in from one address.
	// The default is twice ConnectionsPerAddress. Each counts for at least 10 s,
	// so this bounds an address's logins too.
	SessionsPerAddress int
	// Rooms bounds open rooms: 20,000.
	Rooms int
	// SeatsPerUser bounds the rooms that one user is in: 16.
	SeatsPerUser int
	// UploadBytes bounds one transfer from a client: 16 MiB.
	UploadBytes int64
}

func (c Config) withDefaults() Config {
	if c.Auth == nil {
		c.Auth = Guests()
	}
	if c.HTTP == nil {
		c.HTTP = http.NotFoundHandler()
	}
	if c.TLS != nil && slices.Contains(c.TLS.NextProtos, "h2") {
		// A browser would pick HTTP/2, which the server's own port does not speak.
		c.TLS = c.TLS.Clone()
		c.TLS.NextProtos = slices.Clone(c.TLS.NextProtos)
		c.TLS.NextProtos[slices.Index(c.TLS.NextProtos, "h2")] = "http/1.1"
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.ForwardedHeader = cmp.Or(c.ForwardedHeader, "X-Forwarded-For")
	c.HeartbeatInterval = cmp.Or(c.HeartbeatInterval, 5*time.Second)
	c.HeartbeatTimeout = cmp.Or(c.HeartbeatTimeout, 3*c.HeartbeatInterval)
	c.ResumeWindow = cmp.Or(c.ResumeWindow, 2*time.Minute)
	c.LoginTimeout = cmp.Or(c.LoginTimeout, 10*time.Second)
	c.SaveTimeout = cmp.Or(c.SaveTimeout, 30*time.Second)
	c.ShutdownTimeout = cmp.Or(c.ShutdownTimeout, 25*time.Second)

	l := &c.Limits
	if l.Rate.PerSecond == 0 {
		l.Rate = wire.Rate{PerSecond: 50, Burst: cmp.Or(l.Rate.Burst, 100)}
	}
	if l.RealtimeRate.PerSecond == 0 {
		l.RealtimeRate = wire.Rate{PerSecond: 200, Burst: cmp.Or(l.RealtimeRate.Burst, 400)}
	}
	l.MessageBytes = cmp.Or(l.MessageBytes, 256<<10)
	l.QueuedBytes = cmp.Or(l.QueuedBytes, max(4*l.MessageBytes, 1<<20))
	l.Connections = cmp.Or(l.Connections, 20_000)
	l.ConnectionsPerAddress = cmp.Or(l.ConnectionsPerAddress, 256)
	l.Sessions = cmp.Or(l.Sessions, l.Connections-l.Connections/10)
	l.SessionsPerAddress = cmp.Or(l.SessionsPerAddress, 2*min(l.ConnectionsPerAddress, math.MaxInt/2))
	l.Rooms = cmp.Or(l.Rooms, 20_000)
	l.SeatsPerUser = cmp.Or(l.SeatsPerUser, 16)
	l.UploadBytes = cmp.Or(l.UploadBytes, 16<<20)
	return c
}

func (c *Config) check() error {
	var errs []error
	require := func(ok bool, rule string) {
		if !ok {
			errs = append(errs, errors.New("evenstep: Config."+rule))
		}
	}
	l, day := &c.Limits, 24*time.Hour
	require(c.HeartbeatInterval >= 10*time.Millisecond, "HeartbeatInterval must be at least 10 ms")
	require(c.HeartbeatTimeout >= 2*c.HeartbeatInterval && c.HeartbeatTimeout <= day, "HeartbeatTimeout must be from two intervals to a day")
	require(c.ResumeWindow > 0 && c.ResumeWindow <= day, "ResumeWindow must be positive and at most a day")
	require(min(c.LoginTimeout, c.SaveTimeout, c.ShutdownTimeout) > 0, "LoginTimeout, SaveTimeout and ShutdownTimeout must be positive")
	require(l.Rate.PerSecond > 0 && l.Rate.Burst >= 0, "Limits.Rate must be positive")
	require(l.RealtimeRate.PerSecond > 0 && l.RealtimeRate.Burst >= 0, "Limits.RealtimeRate must be positive")
	for _, key := range c.SealKeys {
		require(key != nil && key.Curve() == ecdh.X25519(), "SealKeys must be X25519 keys")
	}
	require(l.MessageBytes >= 1<<10 && l.MessageBytes <= 8<<20, "Limits.MessageBytes must be from 1 KiB to 8 MiB")
	require(l.QueuedBytes >= l.MessageBytes+64<<10 && l.QueuedBytes <= 1<<30, "Limits.QueuedBytes must be from 64 KiB above MessageBytes to 1 GiB")
	require(min(l.Connections, l.ConnectionsPerAddress, l.Sessions, l.SessionsPerAddress, l.Rooms, l.SeatsPerUser) > 0 && l.UploadBytes > 0, "Limits must not be negative")
	require(l.SeatsPerUser <= 64, "Limits.SeatsPerUser must be at most 64, so that a login's answer fits in one frame")
	if err := ingress.Origins(c.Origins).Check(); err != nil {
		errs = append(errs, fmt.Errorf("evenstep: Config.Origins: %w", err))
	}
	if _, err := payload.Codecs(c.Compression); err != nil {
		errs = append(errs, fmt.Errorf("evenstep: Config.Compression: %w", err))
	}
	if _, _, err := splitLaneAddr(c.LaneAddr); c.LaneAddr != "" {
		errs = append(errs, err)
	}
	return errors.Join(append(errs, checkAuth(c.Auth), c.Versions.check())...)
}
