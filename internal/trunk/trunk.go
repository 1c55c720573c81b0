package trunk

import (
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

// checks is how often in one Timeout a trunk listens for silence. Counting
// them, rather than reading a clock, does not blame a peer for our own pause.
const checks = 8

// A trunk has three goroutines: run, read and write.
type trunk struct {
	mesh   *Mesh
	peer   fleet.NodeID
	conn   *conn
	stream stream
	end    atomic.Pointer[fleet.End]

	wake         chan struct{} // the queue is no longer empty
	broken, done chan struct{}
	peerLeaving  atomic.Bool
	quiet        int // checks in a row that heard nothing; run's

	mu     sync.Mutex
	queue  queue
	reason reason // set once, with cause, before broken is closed
	cause  error

	outgoing outgoing
	incoming incoming
}

func newTrunk(m *Mesh, peer fleet.NodeID, conn *conn, stream stream) *trunk {
	return &trunk{
		mesh: m, peer: peer, conn: conn, stream: stream,
		wake: make(chan struct{}, 1), broken: make(chan struct{}), done: make(chan struct{}),
		outgoing: outgoing{waiters: make(map[uint64]chan answer)},
		incoming: incoming{calls: make(map[uint64]*call), methods: make(map[string]string)},
	}
}

func (t *trunk) Peer() fleet.NodeID    { return t.peer }
func (t *trunk) Done() <-chan struct{} { return t.done }
func (t *trunk) Break(cause error)     { t.fail(reasonBroken, cause) }

// End returns nil until Accept has returned.
func (t *trunk) End() fleet.End {
	if end := t.end.Load(); end != nil {
		return *end
	}
	return nil
}

func (t *trunk) accept() {
	end := t.mesh.config.Accept(t)
	t.end.Store(&end)
}

// Send breaks the trunk on a record that is too large, since it has no other
// way to keep the later ones from arriving without it.
func (t *trunk) Send(kind byte, head, body []byte) {
	if size := len(head) + len(body); size > fleet.MaxRecord {
		t.fail(reasonTooLarge, fmt.Errorf("a record of kind %d has %d bytes, over the limit of %d", kind, size, fleet.MaxRecord))
		return
	}
	t.put(frameRecord, []byte{kind}, head, body)
}

func (t *trunk) signal(typ byte) { t.put(typ, nil, nil, nil) }

// put queues a frame, and reports false if the trunk is broken.
func (t *trunk) put(typ byte, prefix, head, body []byte) bool {
	t.mu.Lock()
	if limit := t.mesh.limits.queue; t.reason == "" && t.queue.bytes+len(prefix)+len(head)+len(body) > limit {
		t.failLocked(reasonOverflow, fmt.Errorf("the peer is more than %d bytes behind", limit))
	}
	if t.reason != "" {
		t.mu.Unlock()
		return false
	}
	first := t.queue.bytes == 0
	t.queue.push(typ, prefix, head, body)
	t.mu.Unlock()
	if first {
		select {
		case t.wake <- struct{}{}:
		default:
		}
	}
	return true
}

// fail leaves all the work to run, since its caller may hold any lock.
func (t *trunk) fail(why reason, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failLocked(why, cause)
}

func (t *trunk) failLocked(why reason, cause error) {
	if t.reason == "" {
		t.reason, t.cause, t.queue = why, cause, queue{}
		close(t.broken)
	}
}

func (t *trunk) isBroken() bool {
	select {
	case <-t.broken:
		return true
	default:
		return false
	}
}

// run returns when the trunk is done.
func (t *trunk) run() {
	var pumps sync.WaitGroup
	pumps.Go(t.read)
	pumps.Go(t.write)
	t.watch()

	t.conn.Close()
	t.outgoing.abandon()
	t.incoming.abandon()
	pumps.Wait()
	t.End().Closed()
	t.report()
	t.mesh.remove(t)
	close(t.done)
}

// watch returns when the trunk breaks.
func (t *trunk) watch() {
	ticker := time.NewTicker(max(t.mesh.config.Timeout/checks, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-t.broken:
			return
		case <-ticker.C:
			t.check()
		}
	}
}

// check pings a quiet peer, and gives up on a silent one.
func (t *trunk) check() {
	if t.conn.heard.Swap(false) {
		t.quiet = 0
	} else if t.quiet++; t.quiet < checks {
		t.signal(framePing)
	} else {
		t.fail(reasonSilent, fmt.Errorf("nothing has arrived for %v", t.mesh.config.Timeout))
	}
}

func (t *trunk) report() {
	m := t.mesh
	m.series.broken.WithLabelValues(string(t.reason)).Inc()
	if t.reason == reasonClosed || t.reason == reasonPeerClosed {
		m.log.Debug("trunk closed", "peer", t.peer, "reason", string(t.reason))
	} else {
		m.log.Sample(slog.LevelWarn, "trunk broke", "peer", t.peer, "reason", string(t.reason), "error", t.cause)
	}
}

func (t *trunk) write() {
	for {
		t.mu.Lock()
		b := t.queue.pop()
		t.mu.Unlock()
		if b == nil {
			select {
			case <-t.wake:
				// A woken goroutine runs next, ahead of other senders that are ready,
				// which would give each its own batch. If none is, this returns at once.
				runtime.Gosched()
				continue
			case <-t.broken:
				return
			}
		}
		t.mesh.series.sent.count(b.frames)
		err := t.stream.SendMsg(&b.frames)
		b.release()
		if err != nil {
			return // the reader fails too, after what has already arrived
		}
	}
}

func (t *trunk) read() {
	var batch []byte
	for !t.isBroken() {
		if err := t.stream.RecvMsg(&batch); err != nil {
			why := reasonLost
			if t.peerLeaving.Load() {
				why = reasonPeerClosed
			}
			t.fail(why, err)
			return
		}
		t.mesh.series.received.count(batch)
		t.deliver(batch)
		if len(batch) > batchSize {
			batch = nil
		}
	}
}

func (t *trunk) deliver(batch []byte) {
	end := t.End()
	var f frame
	for len(batch) > 0 && !t.isBroken() {
		var ok bool
		if batch, ok = f.read(batch); !ok {
			t.fail(reasonMalformed, fmt.Errorf("a frame of type %d is cut short or too large", f.typ))
			return
		}
		switch f.typ {
		case frameRecord:
			if err := end.Record(f.kind, f.body); err != nil {
				t.fail(reasonRejected, fmt.Errorf("a record of kind %d: %w", f.kind, err))
			}
		case frameCall:
			t.begin(&f)
		case frameAnswer, frameError:
			t.answered(&f)
		case frameCancel:
			t.incoming.cancel(f.id)
		case framePing:
			t.signal(framePong)
		case frameLeaving:
			t.peerLeaving.Store(true)
			t.signal(frameTaken)
		case frameTaken:
			t.fail(reasonClosed, nil)
		}
	}
}
