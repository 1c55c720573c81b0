// Package porter is the shell around package bulk that servers and clients
// share: the timer, the goroutines that read and handle, and the checksum.
package porter

import (
	"context"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/bulk"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/wire"
)

const (
	// stallTime is how long a transfer waits for a peer that is connected.
	stallTime = time.Minute
	// maxHandlers allows for those that a resync has left behind.
	maxHandlers = 2 * bulk.MaxOpen
	// writeBytes is the length of a write to which no more chunks are added.
	writeBytes = 48 << 10
	// retryTime is the wait for room in a full queue.
	retryTime = 100 * time.Millisecond
)

// A Host is the session, at either end. But for Now and Handle, its methods
// are called with the lock held.
type Host interface {
	Now() time.Duration
	Connected() bool
	// Wake makes the writer, if there is one, call Fill.
	Wake()
	// Handle runs on a goroutine of its own, and ctx ends if the transfer fails.
	Handle(ctx context.Context, id wire.ID, description []byte, in wire.Incoming) *wire.Error
	// Handled follows each offer, when its handler, if it had one, has returned.
	Handled(result *wire.Error, bytes uint64)
}

// A Porter carries one session's transfers. Its methods, but Send, need the
// session's lock to be held.
type Porter struct {
	host Host
	lock sync.Locker
	link *link.Link

	exchange bulk.Exchange
	timer    *time.Timer
	handlers int
	admitted chan struct{} // closed by Admit
	freed    chan struct{} // closed when an offer may be possible; nil if nobody waits
	stopped  error
}

// New returns a porter that takes transfers of up to maxSize bytes, or of any
// size if that is 0.
func New(host Host, lock sync.Locker, l *link.Link, maxSize uint64) *Porter {
	return &Porter{host: host, lock: lock, link: l, admitted: make(chan struct{}), exchange: bulk.Exchange{MaxSize: maxSize}}
}

// Admit lets handlers start, and is called once. Like the next five methods, it
// may be called on nil.
func (p *Porter) Admit() {
	if p != nil {
		close(p.admitted)
	}
}

// Connect follows the link's.
func (p *Porter) Connect() {
	if p != nil {
		p.exchange.Connect()
		p.host.Wake()
	}
}

// Resync fails every transfer. It follows the link's Reset.
func (p *Porter) Resync() {
	if p != nil {
		p.exchange.Interrupt()
		p.announceFreed()
	}
}

// Stop fails every transfer, and those to come, because of reason.
func (p *Porter) Stop(reason error) {
	if p != nil && p.stopped == nil {
		p.stopped = reason
		p.Resync()
		p.wakeAt(bulk.Never, 0)
	}
}

// Busy reports whether a handler is running.
func (p *Porter) Busy() bool { return p != nil && p.handlers > 0 }

// Fill adds to a write what the link has left room for, and reports whether
// either has more.
func (p *Porter) Fill(dst []byte, linkHasMore bool) (_ []byte, more bool) {
	if p == nil {
		return dst, linkHasMore
	}
	return p.fill(dst, linkHasMore)
}

func (p *Porter) fill(dst []byte, linkHasMore bool) (_ []byte, more bool) {
	now, room := p.host.Now(), writeBytes
	if linkHasMore {
		room = 0
	}
	dst, next := p.exchange.AppendOutput(dst, room, now)
	if !p.exchange.QueueMessages(p.link.Queue) {
		next = min(next, now+retryTime)
	}
	if next > now {
		p.wakeAt(next, now)
	}
	return dst, next <= now || p.link.HasOutput()
}

func (p *Porter) wakeAt(at, now time.Duration) {
	switch {
	case at == bulk.Never && p.timer == nil:
	case at == bulk.Never:
		p.timer.Stop()
	case p.timer == nil:
		p.timer = time.AfterFunc(at-now, func() { p.locked(p.host.Wake) })
	default:
		p.timer.Reset(at - now)
	}
}

func (p *Porter) locked(fn func()) {
	p.lock.Lock()
	defer p.lock.Unlock()
	fn()
}

// flush queues messages at once, so that a session that ends next sends them.
// It must not run inside the link's Receive.
func (p *Porter) flush() {
	p.exchange.QueueMessages(p.link.Queue) // Fill tries again
	p.host.Wake()
}

// ReceiveFrame is bulk's.
func (p *Porter) ReceiveFrame(m *frame.Message, now time.Duration) *wire.Error {
	p.host.Wake()
	return p.exchange.ReceiveFrame(m, now)
}

// ReceiveMessage is bulk's, and starts the handler of an offer.
func (p *Porter) ReceiveMessage(m *frame.Message, now time.Duration) *wire.Error {
	if p.stopped != nil {
		return nil
	}
	in, err := p.exchange.ReceiveMessage(m, now)
	switch {
	case in == nil:
		p.announceFreed()
	case p.handlers == maxHandlers:
		in.Finish(wire.ErrTooManyTransfers)
		p.host.Handled(wire.ErrTooManyTransfers, 0)
	default:
		p.handlers++
		go newReader(p, in).run()
	}
	p.host.Wake()
	return err
}

func (p *Porter) announceFreed() {
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

// A waiter lets one transfer's goroutine wait for the peer.
type waiter struct {
	porter  *Porter
	changed chan struct{}
	stall   *time.Timer
}

func newWaiter(p *Porter) waiter { return waiter{p, make(chan struct{}, 1), time.NewTimer(stallTime)} }

func (w *waiter) signal() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// wait lets go of the lock until on yields or ctx ends. It reports false if
// the peer was connected and stallTime passed first.
func (w *waiter) wait(ctx context.Context, on <-chan struct{}) bool {
	w.porter.lock.Unlock()
	w.stall.Reset(stallTime)
	moved := true
	select {
	case <-on:
	case <-ctx.Done():
	case <-w.stall.C:
		moved = false
	}
	w.porter.lock.Lock()
	return moved || !w.porter.host.Connected()
}
