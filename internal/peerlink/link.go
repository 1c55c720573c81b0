package peerlink

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/pion/stun/v4"

	"github.com/evenstep/evenstep/internal/ratelimit"
)

// queueSize bounds each queue of datagrams or signals.
const queueSize = 256

// A Link is one end. Its methods may be called from any goroutine, never block,
// and do not keep their arguments.
type Link struct {
	config  Config
	servers []*stun.URI
	log     *slog.Logger
	opened  time.Time

	outgoing chan []byte
	incoming chan arrival
	signals  chan signal
	progress chan progress
	restarts chan struct{}

	stop    context.CancelFunc
	running sync.WaitGroup // the attempts' goroutines
	done    chan struct{}

	// The link's goroutine owns these.
	sealer     *sealer
	chooser    chooser
	legs       [3]*leg // nil for a path that needs none or is not wanted
	signalRate ratelimit.Bucket
	pongRate   ratelimit.Bucket

	mu    sync.Mutex
	stats Stats
}

type arrival struct {
	path   Path
	sealed []byte
}

// Open returns a link that works at once, through the server, and looks for
// better paths. Either end may be opened again under the same Secret.
func Open(config Config) (*Link, error) {
	servers, err := config.check()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &Link{
		config: config, servers: servers, opened: time.Now(),
		log:      cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		outgoing: make(chan []byte, queueSize), incoming: make(chan arrival, queueSize),
		signals: make(chan signal, queueSize), progress: make(chan progress), restarts: make(chan struct{}, 1),
		stop: stop, done: make(chan struct{}),
	}
	var id linkID
	rand.Read(id[:])
	l.sealer = newSealer(config.Secret, config.Controlling, id, l.drop)
	l.chooser.reset(ViaServer, true, 0)
	if config.Signal != nil && !config.RelayOnly {
		l.legs[Direct] = &leg{link: l, path: Direct}
	}
	if config.Signal != nil && slices.ContainsFunc(servers, relays) {
		l.legs[Relayed] = &leg{link: l, path: Relayed}
	}
	go l.run(ctx)
	return l, nil
}

// Send sends up to MaxDatagram bytes, which may be lost or overtaken.
func (l *Link) Send(datagram []byte) {
	if len(datagram) > MaxDatagram {
		l.drop(TooLarge)
		return
	}
	enqueue(l, l.outgoing, bytes.Clone(datagram))
}

// HandleSignal takes what the peer gave to its Config.Signal.
func (l *Link) HandleSignal(b []byte) {
	defer l.contain()
	if s, ok := parseSignal(b); ok {
		enqueue(l, l.signals, s)
	} else {
		l.drop(BadSignal)
	}
}

// HandleViaServer takes what the peer gave to its Config.ViaServer.
func (l *Link) HandleViaServer(sealed []byte) { l.arrived(ViaServer, sealed) }

func (l *Link) arrived(path Path, sealed []byte) {
	if len(sealed) > MaxSealed {
		l.drop(Malformed)
		return
	}
	enqueue(l, l.incoming, arrival{path, bytes.Clone(sealed)})
}

// Restart tries again now for each path that does not work, rather than after
// the back-off. Call it when the network has changed or signals were lost.
func (l *Link) Restart() {
	select {
	case l.restarts <- struct{}{}:
	default:
	}
}

// Stats returns the figures so far, also after Close.
func (l *Link) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stats
}

// Close ends the link and discards what is queued. It does not wait: see Done.
func (l *Link) Close() { l.stop() }

// Done is closed after Close, once the last of Config's functions has returned
// and the sockets are released.
func (l *Link) Done() <-chan struct{} { return l.done }

func (l *Link) drop(why Drop) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stats.Dropped[why]++
}

// contain is deferred wherever a peer's bytes are handled, so that they cannot
// end the game's process. pion's own goroutines are out of its reach.
func (l *Link) contain() {
	if v := recover(); v != nil {
		l.drop(Panicked)
		l.log.Error("a link panicked", "panic", v, "stack", string(debug.Stack()))
	}
}

func enqueue[T any](l *Link, queue chan<- T, v T) {
	select {
	case queue <- v:
	default:
		l.drop(Backlog)
	}
}
