// Package client is the Go client, for games, bots and tests. It logs in,
// resumes by itself after a cut, and makes typed calls.
//
// It imports wire and the internals that both ends share, never the server.
package client

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/bulk/porter"
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/courier"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/mailbox"
	"github.com/evenstep/evenstep/internal/workers"
	"github.com/evenstep/evenstep/wire"
)

// Config sets up a [Client]. Only URL is required.
//
// The callbacks here and those given to [On] run one at a time, in the order of
// their events, on a goroutine of the client's. They may use the client.
type Config struct {
	// URL is tcp://host:port (or just host:port), tls://host:port, ws://… or wss://…,
	// or has a scheme of Dialers.
	URL string
	// Fallbacks are other ways to the same server, tried in turn.
	Fallbacks []string

	// Token goes to the server's authenticator. Empty asks to be a new guest.
	Token string
	// RefreshToken, if set, supplies the token of each login instead, until the
	// server issues a credential. Its error is retried like a network error.
	RefreshToken func(context.Context) (string, error)
	// OnCredential gets a token that the server issued. The client uses it from
	// then on; store it and pass it as Token to be the same user next time.
	OnCredential func(credential string)

	// Version is the schema version that the client states. The default is that
	// of the generated code that it links.
	Version uint32

	// ShowError is the hook for localisation. It gets the server's argument and
	// logic errors: for a call, for a notify, or as the reason for closing.
	ShowError func(*wire.Error)
	// OnState gets each change of state, and why the connection or session ended.
	OnState func(state State, reason error)
	// OnRetry gets why a connection or an attempt at one failed, such as
	// wire.ErrMaintenance, and the pause before the next. While callbacks are held
	// up, the newest of a run of failures stands for them all.
	OnRetry func(reason error, pause time.Duration)
	// OnResync runs when messages may have been lost in either direction.
	OnResync func()
	// OnRefused gets the error for a notify that the server refused, or for one
	// of the server's that does not decode.
	OnRefused func(id wire.ID, err *wire.Error)
	// OnJoined runs before anything else of a seat, however it came about.
	OnJoined func(*Seat)
	// OnLeft runs after everything else of a seat.
	OnLeft func(seat *Seat, reason error)

	// TLS is used for tls:// and wss://. Nil trusts the system's roots.
	TLS *tls.Config
	// ServerKey pins one of the server's X25519 SealKeys. The login and every
	// sealed type are then encrypted end to end, or the client does not connect.
	ServerKey *ecdh.PublicKey
	// Compression lists the codecs to offer: "lz4", "zstd", "zlib" and "snappy",
	// which is the default, or just "none".
	Compression []string
	// NoLane keeps realtime and soft messages on the control connection.
	NoLane bool
	// Dialers adds transports, by the scheme of their URLs.
	Dialers map[string]wire.Dialer
	// Dial opens the "tcp" connections and the lane's "udp" socket. Nil uses
	// net.Dialer.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
}

// A State is where a client stands.
type State uint8

// The states of a client.
const (
	Idle       State = iota // Connect has not been called
	Connecting              // not yet logged in
	Connected
	Resuming // the connection is lost; sends are queued
	Closed   // for good
)

func (s State) String() string {
	return [...]string{"idle", "connecting", "connected", "resuming", "closed"}[s]
}

// A Client is one player's session. Its methods are safe for concurrent use.
type Client struct {
	config    Config
	instance  [16]byte
	born      time.Time
	pool      workers.Pool
	callbacks mailbox.Mailbox
	delivered int             // bytes of the backlog that the running batch of callbacks has had
	ctx       context.Context // ends when the client closes
	cancel    context.CancelFunc
	wake      chan struct{} // cuts a pause between attempts short
	loggedIn  chan struct{} // closed by the first login
	stopped   chan struct{} // closed when the last connection is gone

	mu       sync.Mutex
	state    State
	reason   error    // why the last attempt failed, or why the client closed
	untold   *failure // waits for OnRetry, with no change of state behind it
	conn     *conn
	session  *session // nil before a login, and once the server has lost it
	userID   string
	token    string // the server's credential, once there is one
	limits   link.Limits
	link     link.Link
	codec    compress.Codec
	lane     laneSocket
	courier  courier.Courier
	waiting  map[latest.Slot]*delivery // keyed messages whose callbacks have not begun
	calls    map[uint64]pendingCall
	lastCall uint64
	seats    map[uint64]*Seat
	subs     map[wire.ID][]*subscription
	backlog  int // bytes that wait for callbacks
	stats    Stats

	serverVersion uint32
	dialsOnce     bool // for `evenstep call`
	greetings     []*greeting

	porter    *porter.Porter // nil until the first transfer
	downloads map[wire.ID]*downloadHandler
}

// A session is what it takes to resume.
type session struct {
	id, secret     []byte
	epoch, attempt uint64
}

// New returns a client that is not yet connected. Subscribe with [On] first,
// so as to miss nothing, then call [Client.Connect].
func New(config Config) *Client {
	config.Version = cmp.Or(config.Version, wire.SchemaVersion())
	c := &Client{
		config: config, born: time.Now(),
		wake: make(chan struct{}, 1), loggedIn: make(chan struct{}), stopped: make(chan struct{}),
		calls: make(map[uint64]pendingCall), seats: make(map[uint64]*Seat), subs: make(map[wire.ID][]*subscription),
	}
	_, _ = rand.Read(c.instance[:]) // never fails
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.link.Limits, c.limits.Dropped = &c.limits, c.dropped
	c.courier = courier.Courier{Lock: &c.mu, Pool: &c.pool, Flush: c.flush}
	c.waiting = make(map[latest.Slot]*delivery)
	c.callbacks.Pool, c.callbacks.AfterBatch = &c.pool, c.afterCallbacks
	return c
}

// Connect logs in. It keeps trying until it succeeds, the server refuses for
// good or ctx ends; if it fails, the client is closed. After that the client
// reconnects by itself, whatever becomes of ctx.
func (c *Client) Connect(ctx context.Context) error {
	c.mu.Lock()
	if c.state == Idle {
		if endpoints, err := c.config.check(); err != nil {
			c.closeLocked(err)
		} else {
			c.setState(Connecting, nil)
			go c.run(endpoints)
		}
	}
	c.mu.Unlock()
	select {
	case <-c.loggedIn:
	case <-c.ctx.Done():
	case <-ctx.Done():
		c.mu.Lock()
		if c.state == Connecting {
			c.closeLocked(errors.Join(ctx.Err(), c.reason))
		}
		c.mu.Unlock()
	}
	return c.Err()
}

// Close sends what is queued and logs out, which gives up every seat, within two
// seconds. Without a connection it only stops, and the session expires.
func (c *Client) Close() {
	c.mu.Lock()
	c.closeLocked(wire.ErrLoggedOut)
	c.mu.Unlock()
	<-c.stopped
}

func (c *Client) closeLocked(reason error) {
	if c.state == Closed {
		return
	}
	if c.state == Idle {
		c.stop()
	}
	if c.conn != nil {
		c.conn.sayGoodbye()
	}
	c.conn = nil
	c.link.Renew(nil)
	c.setCarrier(nil)
	c.courier.Stop()
	c.failCalls(reason)
	c.porter.Stop(reason)
	c.keepSeats(nil, reason)
	c.setState(Closed, reason)
	c.cancel()
}

func (c *Client) stop() {
	c.pool.Close()
	close(c.stopped)
}

func (c *Client) setState(state State, reason error) {
	changed := c.state != state
	c.state, c.reason, c.untold = state, reason, nil
	if onState := c.config.OnState; changed && onState != nil {
		c.later(func() { onState(state, reason) })
	}
}

// later queues a callback.
func (c *Client) later(fn func()) { c.callbacks.Post(mailbox.Func(fn)) }

// State returns the client's state.
func (c *Client) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// Done is closed when the client is.
func (c *Client) Done() <-chan struct{} { return c.ctx.Done() }

// Err returns why the client closed, or nil if it has not.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state != Closed {
		return nil
	}
	return c.reason
}

// UserID returns the id that the server knows the player by, or "" before the login.
func (c *Client) UserID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.userID
}

// RTT returns the round trip of the newest heartbeat.
func (c *Client) RTT() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link.Clock.RTT()
}

// ServerTime returns the server's clock as the heartbeats have measured it.
// Corrections are spread out, so it does not run backwards unless it was wrong
// by more than a second.
func (c *Client) ServerTime() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Unix(0, int64(c.link.Clock.PeerTime(c.now())))
}

func (c *Client) now() time.Duration { return time.Duration(c.born.UnixNano()) + time.Since(c.born) }

// Wake tells the client that the app is back in front or the network has
// changed. It retries at once if it is disconnected, and otherwise checks
// within a few seconds that its connection is still alive.
func (c *Client) Wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lane.addr != "" && c.state != Closed {
		c.dialLane() // the old socket may be bound to the old network
	}
	if c.conn != nil {
		c.conn.probe()
		return
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
