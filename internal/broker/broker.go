// Package broker runs and reaches NATS: a server in this process or a cluster by
// URL, the names that a game has there, and its streams and buckets. Whoever
// imports it links NATS, so the root package must not.
package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Config says which NATS to use.
type Config struct {
	// URL lists servers, separated by commas. Empty embeds a server.
	URL string
	// Dir is the embedded server's store, which one process may use at a time.
	Dir string
	// Listen is where the embedded server also accepts other processes. Beyond
	// loopback it needs a Token, or a User and Password.
	Listen string
	// These are shown to the servers of URL, or asked of those who come to
	// Listen. CredentialsFile is for URL only.
	User, Password, Token, CredentialsFile string
	// TLS is the client's configuration with URL, and the server's with Listen.
	TLS *tls.Config
	// Prefix begins every subject, stream and bucket, so that games can share a
	// NATS: up to 64 letters, digits, "-" and "_". The default is "evenstep".
	Prefix string
	// Replicas, up to 5, is for new streams and buckets. The default is 3 if the
	// server is in a cluster, and otherwise 1.
	Replicas int
	Logger   *slog.Logger
}

const (
	// A server that goes silent is left after three pings, which is within a
	// node's default lease.
	pingEvery    = time.Second
	pingsMissed  = 2
	dialTimeout  = 2 * time.Second
	redialEvery  = 100 * time.Millisecond
	writeTimeout = 5 * time.Second
	// startTimeout bounds the wait for NATS at a start. It outlasts two
	// elections.
	startTimeout = 30 * time.Second
)

// A Broker is a connection to NATS, and the server too if that is embedded. It
// is safe for concurrent use.
type Broker struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	server   *Server
	prefix   string
	replicas int
	sole     string
	closing  sync.Once
	// The connection's own status is behind a lock that it holds while it dials.
	away, closed atomic.Bool
}

// Open connects, and from then on reconnects for ever. It waits for a server
// that is not up yet until ctx ends, and for 30 s at most.
func Open(ctx context.Context, cfg Config) (*Broker, error) {
	cfg.Prefix = cmp.Or(cfg.Prefix, "evenstep")
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	if err := cfg.check(); err != nil {
		return nil, err
	}
	b := &Broker{prefix: cfg.Prefix, replicas: cfg.Replicas}
	hide := secretsOf(cfg.URL, cfg.Password, cfg.Token)
	options := b.options(cfg, hide)
	var err error
	if cfg.URL == "" {
		if b.server, err = embed(cfg); err != nil {
			return nil, err
		}
		// Pings could only mistake a busy process for a dead server.
		options = append(options, nats.InProcessServer(b.server.nats), nats.PingInterval(time.Minute), nats.Timeout(startTimeout))
		if cfg.Listen == "" {
			b.sole = rand.Text()
		}
	}
	if b.conn, err = connect(ctx, cfg.URL, options); err == nil {
		b.js, err = jetstream.New(b.conn)
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("connect to NATS at %s: %w", cmp.Or(hide.text(cfg.URL), "this process"), hide.err(err))
	}
	if b.replicas == 0 {
		b.replicas = 1
		if b.conn.ConnectedClusterName() != "" {
			b.replicas = 3
		}
	}
	return b, nil
}

func (cfg Config) check() error {
	switch {
	case !plain(cfg.Prefix) || len(cfg.Prefix) > 64:
		return fmt.Errorf(`the NATS prefix %q must be up to 64 letters, digits, "-" and "_"`, cfg.Prefix)
	case cfg.Replicas < 0 || cfg.Replicas > 5:
		return fmt.Errorf("NATS keeps 1 to 5 replicas, not %d", cfg.Replicas)
	case cfg.Password != "" && cfg.User == "":
		return errors.New("a NATS password needs a user")
	case cfg.Token != "" && cfg.User != "":
		return errors.New("give NATS a token or a user, not both")
	case cfg.URL != "" && cfg.Listen != "":
		return errors.New("only an embedded NATS server listens; give a URL or an address to listen on, not both")
	case cfg.URL != "":
		return checkURLs(cfg.URL)
	case cfg.CredentialsFile != "":
		return errors.New("an embedded NATS server takes a token, or a user and password; a credentials file needs a URL")
	case cfg.User != "" && cfg.Password == "":
		return errors.New("the user of an embedded NATS server needs a password")
	case cfg.Replicas > 1:
		return fmt.Errorf("an embedded NATS server cannot keep %d replicas; give the URL of a cluster", cfg.Replicas)
	}
	return nil
}

func (b *Broker) options(cfg Config, hide secrets) []nats.Option {
	log := cfg.Logger
	options := []nats.Option{
		nats.Name(cfg.Prefix),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(redialEvery),
		nats.ReconnectJitter(redialEvery, redialEvery),
		// A write that was refused must not run when the connection is back.
		nats.ReconnectBufSize(-1),
		// A server may come back with its accounts not yet loaded.
		nats.IgnoreAuthErrorAbort(),
		nats.Timeout(dialTimeout),
		nats.PingInterval(pingEvery),
		nats.MaxPingsOutstanding(pingsMissed),
		nats.FlusherTimeout(writeTimeout),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			b.away.Store(true)
			log.Warn("NATS is out of reach", "error", hide.err(err))
		}),
		nats.ReconnectHandler(func(c *nats.Conn) {
			b.away.Store(false)
			log.Info("NATS is back", "server", c.ConnectedAddr())
		}),
		nats.ClosedHandler(func(c *nats.Conn) {
			b.closed.Store(true)
			log.Error("NATS ended the connection for good", "error", hide.err(c.LastError()))
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("NATS reported an error", "error", hide.err(err))
		}),
	}
	if cfg.User != "" {
		options = append(options, nats.UserInfo(cfg.User, cfg.Password))
	}
	if cfg.Token != "" {
		options = append(options, nats.Token(cfg.Token))
	}
	if cfg.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(cfg.CredentialsFile))
	}
	if cfg.TLS != nil && cfg.URL != "" {
		options = append(options, nats.Secure(cfg.TLS))
	}
	return options
}

func connect(ctx context.Context, url string, options []nats.Option) (conn *nats.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err = Retry(ctx, func(context.Context) (err error) {
		conn, err = nats.Connect(url, options...)
		return err
	})
	return conn, err
}

// Conn returns the connection, on which a publish fails while NATS is away.
func (b *Broker) Conn() *nats.Conn { return b.conn }

// JetStream returns the connection's JetStream.
func (b *Broker) JetStream() jetstream.JetStream { return b.js }

// Subject joins the prefix and parts, which must be constants or Tokens.
func (b *Broker) Subject(parts ...string) string {
	return strings.Join(append([]string{b.prefix}, parts...), ".")
}

// Name returns what NATS calls one of this game's streams or buckets.
func (b *Broker) Name(name string) string { return b.prefix + "_" + name }

// Connected reports whether a server is in reach, as far as is known. It never
// waits, whereas a call on Conn can wait for a dial, whatever its context says.
func (b *Broker) Connected() bool { return !b.away.Load() && !b.closed.Load() }

// Sole is empty unless the server is embedded and no other process can reach
// it. Then it names this opening of the store, and whoever meets another such
// name there knows that its writer has gone.
func (b *Broker) Sole() string { return b.sole }

// Close disconnects, and stops the server if it is embedded.
func (b *Broker) Close() {
	b.closing.Do(func() {
		b.closed.Store(true)
		if b.conn != nil {
			b.conn.Close()
		}
		if b.server != nil {
			b.server.Close()
		}
	})
}
