// Package console serves a server's admin address: a web page for operators, the
// JSON API behind it, metrics, probes and profiles. In a cluster, every node's
// console shows and acts on the whole fleet. docs/console.md is the guide.
//
// The package builds on the root package. It links neither NATS nor worlds and
// battles, and shows whichever of them a game uses.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

const (
	defaultAddr   = "127.0.0.1:7471"
	shortestToken = 16
)

// Config sets up a console. Every field is optional.
type Config struct {
	// Addr is where it listens: 127.0.0.1:7471 by default.
	Addr string
	// Listener, such as one with TLS, is used instead of Addr. The console closes it.
	Listener net.Listener
	// Token has at least 16 characters of printable ASCII without spaces, and is
	// required unless the address is loopback. If it is set, all but the probes and
	// the page's own files need it as a bearer token.
	Token string
	// File keeps bans and maintenance through restarts; without it they last as long
	// as the process. A cluster keeps them in NATS instead, and only starts from it.
	File string
	// Announce turns an operator's text into the game's own notify, which is sent to
	// every session. Without it announcements are refused.
	Announce func(text string) wire.Message
}

// A Console is being served.
type Console struct {
	srv      *evenstep.Server
	inside   inside.Server
	operator inside.Operator
	board    *inside.Board
	config   Config
	log      *logsample.Logger
	series   *series
	host     string
	opened   time.Time

	listener net.Listener
	web      http.Server
	served   chan struct{}
	open     atomic.Int32 // connections

	enlisted atomic.Pointer[fleet.Node] // set once it serves, in a cluster
	rules    rules
	history  history

	mu      sync.Mutex
	actions []action // oldest first
}

type series struct{ actions, refused *metrics.Counters }

func declare(m metrics.Maker) *series {
	return &series{
		actions: m.Counter("console_actions", "Operators' actions that this node was asked for.", "action", "result"),
		refused: m.Counter("console_refused", "Requests that the admin address turned away.", "reason"),
	}
}

// Open starts to serve the admin address, and goes on until srv has shut down. Call
// it once, before srv serves; in a cluster, on every node.
func Open(srv *evenstep.Server, config Config) (*Console, error) {
	c := &Console{
		srv: srv, inside: inside.ServerOf(srv), operator: inside.OperatorOf(srv), config: config,
		listener: config.Listener, opened: time.Now(), served: make(chan struct{}),
	}
	if err := c.prepare(); err != nil {
		if c.listener != nil {
			_ = c.listener.Close()
		}
		return nil, fmt.Errorf("console: %w", err)
	}
	c.board, c.log, c.series = inside.BoardOf(c.inside), c.inside.Log(), metrics.Extend(c.inside.Metrics(), declare)
	c.host, _ = os.Hostname()
	c.operator.Screen(c.screen)
	c.inside.OnSession(c.screenAgain)
	c.inside.OnStart(c.start)
	c.board.Watched.Store(true)
	for _, q := range questions {
		q.register(c)
	}
	c.web = http.Server{
		Handler: c.handler(), ConnState: c.limit, ErrorLog: slog.NewLogLogger(c.log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
	}
	go c.serve()
	go func() {
		select {
		case <-c.operator.Stopped():
			_ = c.Close()
		case <-c.served:
		}
	}()
	return c, nil
}

func (c *Console) prepare() (err error) {
	token := c.config.Token
	if token != "" && (len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return fmt.Errorf("the token needs at least %d characters of printable ASCII, and no spaces", shortestToken)
	}
	if err := c.rules.open(c.config.File); err != nil {
		return err
	}
	if c.listener != nil {
		return c.checkReach(c.listener.Addr())
	}
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(c.config.Addr, defaultAddr))
	if err == nil {
		err = c.checkReach(addr)
	}
	if err == nil {
		c.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", addr.String())
	}
	return err
}

func (c *Console) checkReach(addr net.Addr) error {
	if tcp, ok := addr.(*net.TCPAddr); c.config.Token != "" || ok && tcp.IP.IsLoopback() {
		return nil
	}
	return fmt.Errorf("%v is not a loopback address, so it needs a token", addr)
}

// start runs when the server serves, which settles whether it is in a cluster.
func (c *Console) start(context.Context) {
	ledger, self := c.operator.Cluster()
	if ledger == nil {
		c.rules.beginAlone()
		return
	}
	c.enlisted.Store(&self)
	c.followRules(c.inside.Draining(), stash{ledger})
}

func (c *Console) serve() {
	defer close(c.served)
	if err := c.web.Serve(c.listener); !errors.Is(err, http.ErrServerClosed) {
		c.log.Error("the admin address failed", "error", err)
	}
}

// Addr returns where the console listens.
func (c *Console) Addr() net.Addr { return c.listener.Addr() }

// Close stops serving the admin address. Bans and maintenance stay in force. Only a
// program that goes on without shutting its server down has to call it.
func (c *Console) Close() error {
	err := c.web.Close()
	<-c.served
	return err
}
