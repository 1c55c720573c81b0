package evenstep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/admit"
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/internal/socket"
	"github.com/evenstep/evenstep/internal/workers"
	"github.com/evenstep/evenstep/wire"
)

// A Server holds sessions and rooms. Its methods are safe for concurrent use.
type Server struct {
	config       Config
	limits       link.Limits
	rate         ratelimit.Rule
	expressRate  ratelimit.Rule
	datagramRate ratelimit.Rule
	codecs       []compress.Codec
	lanes        laneTable
	log          *logsample.Logger
	metrics      *metrics.Set
	contract     *contractSeries
	pool         workers.Pool
	poller       socket.Poller
	gate         admit.Gate
	sessionGate  admit.Gate
	failures     authFailures
	overload     overload
	upgrader     socket.Upgrader
	web          webServer
	httpCalls    httpCalls
	kicks        kickLog
	rooms        directory
	born         time.Time
	bornUnix     time.Duration
	skew         atomic.Pointer[skew] // nil outside a cluster
	lastStream   atomic.Uint64

	// Written while registering, and only read once started.
	routes     map[wire.ID]*route
	middleware []Middleware
	data       []dataHooks
	buckets    int // how many routes have a rate of their own
	shared     sync.Map
	onStart    []func(context.Context)
	onSession  []func(session any, resync bool)
	screen     func(ctx context.Context, user string) error // the console's
	node       *node                                        // nil outside a cluster
	nodeCalls  map[string]inside.CallHandler
	ownCalls   map[wire.ID]sessionCall

	started   atomic.Bool
	startOnce sync.Once
	configErr error

	leaving     context.Context // ends when no more rooms are taken
	beginLeave  context.CancelFunc
	holds       atomic.Int64    // what a leaving node waits for, beside its rooms
	draining    context.Context // ends when shutdown begins
	beginDrain  context.CancelFunc
	alive       context.Context // ends when shutdown is over or out of time
	kill        context.CancelFunc
	work        sync.WaitGroup // connections, sessions and rooms
	sockets     sync.WaitGroup // the lane's, which outlasts the work
	shutdown    atomic.Bool
	drained     chan struct{} // closed once shutdownErr is set
	shutdownErr error

	// Lock order: mu, then a user's mu, then the directory's or a mailbox's.
	mu       sync.Mutex
	conns    map[*conn]struct{}
	users    map[string]*user
	sessions map[sessionID]*Session // from before loading until saved
}

// NewServer returns a server that is not yet listening. A mistake in config is
// returned by Serve.
func NewServer(config Config) *Server {
	config = config.withDefaults()
	limits := config.Limits
	srv := &Server{
		config: config,
		limits: link.Limits{
			MaxMessage: limits.MessageBytes, MaxQueued: limits.QueuedBytes,
			Interval: config.HeartbeatInterval, Timeout: config.HeartbeatTimeout,
		},
		rate:      ratelimit.NewRule(limits.Rate),
		log:       logsample.New(config.Logger),
		metrics:   metrics.New(),
		gate:      admit.Gate{Max: limits.Connections, MaxPerAddress: limits.ConnectionsPerAddress},
		upgrader:  socket.NewUpgrader(limits.MessageBytes),
		born:      time.Now(),
		routes:    make(map[wire.ID]*route),
		nodeCalls: make(map[string]inside.CallHandler),
		configErr: config.check(),
		drained:   make(chan struct{}),
		conns:     make(map[*conn]struct{}),
		users:     make(map[string]*user),
		sessions:  make(map[sessionID]*Session),
	}
	srv.expressRate, srv.limits.Dropped = ratelimit.NewRule(limits.RealtimeRate), srv.dropped
	srv.contract = metrics.Extend(srv.metrics, newContractSeries)
	srv.overload.series = metrics.Extend(srv.metrics, newOverloadSeries)
	srv.datagramRate = datagramRate(limits.RealtimeRate)
	srv.codecs, _ = payload.Codecs(config.Compression) // check has the error
	srv.lanes.byID = make(map[uint32]*Session)
	srv.sessionGate.Max, srv.sessionGate.MaxPerAddress = math.MaxInt, limits.SessionsPerAddress
	srv.bornUnix = time.Duration(srv.born.UnixNano())
	srv.draining, srv.beginDrain = context.WithCancel(context.Background())
	srv.leaving, srv.beginLeave = context.WithCancel(srv.draining)
	srv.alive, srv.kill = context.WithCancel(context.Background())
	srv.rooms.init(srv)
	handleRoomRequests(srv)
	return srv
}

// start ends registration.
func (srv *Server) start() error {
	srv.startOnce.Do(func() {
		srv.started.Store(true)
		for _, r := range srv.routes {
			r.wrap(srv.middleware)
		}
		(*insideServer)(srv).startWork()
	})
	return srv.configErr
}

func (srv *Server) mustBeUnstarted(what string) {
	if srv.started.Load() {
		panic("evenstep: " + what + " was called on a running server; register everything before serving")
	}
}

// now is the server's clock. It never steps, even if the system's does.
func (srv *Server) now() time.Duration {
	now := srv.ownTime()
	if skew := srv.skew.Load(); skew != nil {
		now += skew.at(now)
	}
	return now
}

func (srv *Server) ownTime() time.Duration { return srv.bornUnix + time.Since(srv.born) }

// Now returns the time that clients synchronise with.
func (srv *Server) Now() time.Time { return time.Unix(0, int64(srv.now())) }

// Session returns the user's live session, or nil. In a cluster it knows only the
// users who are logged in at this node or have a seat on it: see [Server.Find].
func (srv *Server) Session(userID string) *Session {
	u := srv.user(userID)
	if u == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.anySession()
}

func (srv *Server) sessionByID(id sessionID) *Session {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	return srv.sessions[id]
}

// Sessions returns this process's live sessions, connected or away, in no order.
func (srv *Server) Sessions() []*Session {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	sessions := make([]*Session, 0, len(srv.sessions))
	for _, u := range srv.users {
		u.mu.Lock()
		if s := u.liveSession(); s != nil {
			sessions = append(sessions, s)
		}
		u.mu.Unlock()
	}
	return sessions
}

// beginWork counts something that shutdown must wait for, unless it has begun.
// The caller holds mu.
func (srv *Server) beginWork() bool {
	if srv.draining.Err() != nil {
		return false
	}
	srv.work.Add(1)
	return true
}

// guard runs game code and turns its panic into an error.
func (srv *Server) guard(in string, fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = srv.recovered(in, v)
		}
	}()
	return fn()
}

// recovered must be called from the deferred function, to see the stack.
func (srv *Server) recovered(in string, v any, args ...any) *wire.Error {
	srv.metrics.Panics.WithLabelValues(in).Inc()
	args = append(args, "in", in, "panic", fmt.Sprint(v), "stack", string(debug.Stack()))
	srv.log.Sample(slog.LevelError, "game code panicked", args...)
	return wire.ErrInternal
}

// reasonFor returns what a client may be told of err. Anything but a
// wire.Error could hold secrets, so it goes to the log instead.
func (srv *Server) reasonFor(err error, args ...any) *wire.Error {
	if reason, ok := errors.AsType[*wire.Error](err); ok && reason != nil {
		return reason
	}
	srv.log.Sample(slog.LevelError, "game code failed", append(args, "error", err)...)
	return wire.ErrInternal
}
