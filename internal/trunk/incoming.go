package trunk

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/wire"
)

// maxMethods bounds the names that a trunk remembers to save allocating them.
const maxMethods = 1024

// A call is one of the peer's, running here.
type call struct {
	trunk  *trunk
	id     uint64
	method string
	body   []byte
	ctx    context.Context
	cancel context.CancelFunc
}

// incoming holds the peer's calls that run. Their contexts have no parent,
// which would keep a second map of them.
type incoming struct {
	methods map[string]string // the reader's

	mu    sync.Mutex
	calls map[uint64]*call // nil once abandoned
}

func (in *incoming) intern(method []byte) string {
	name, ok := in.methods[string(method)]
	if !ok {
		if name = string(method); len(in.methods) < maxMethods {
			in.methods[name] = name
		}
	}
	return name
}

// add reports false if the id is in use or the trunk has broken.
func (in *incoming) add(c *call) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.calls == nil || in.calls[c.id] != nil {
		return false
	}
	in.calls[c.id] = c
	return true
}

// cancel reports whether the call was still wanted.
func (in *incoming) cancel(id uint64) bool {
	in.mu.Lock()
	c := in.calls[id]
	delete(in.calls, id)
	in.mu.Unlock()
	if c != nil {
		c.cancel()
	}
	return c != nil
}

func (in *incoming) abandon() {
	in.mu.Lock()
	calls := in.calls
	in.calls = nil
	in.mu.Unlock()
	for _, c := range calls {
		c.cancel()
	}
}

// begin starts a call, on the reader.
func (t *trunk) begin(f *frame) {
	m := t.mesh
	if m.running.Add(1) > m.limits.calls {
		m.callEnded()
		t.refuse(f.id, reasonBusy, wire.ErrUnavailable)
		return
	}
	c := &call{trunk: t, id: f.id, method: t.incoming.intern(f.method), body: bytes.Clone(f.body)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if !t.incoming.add(c) {
		m.callEnded()
		t.fail(reasonMalformed, fmt.Errorf("call %d is running already", f.id))
		return
	}
	m.workers.Go(c)
}

func (m *Mesh) callEnded() {
	if m.running.Add(-1) == 0 && m.ctx.Err() != nil {
		select {
		case m.idle <- struct{}{}:
		default:
		}
	}
}

// Run implements workers.Job.
func (c *call) Run() {
	t, m := c.trunk, c.trunk.mesh
	a := answer{err: wire.ErrInternal}
	defer func() {
		if value := recover(); value != nil {
			m.config.Metrics.Panics.WithLabelValues("trunk").Inc()
			m.log.Sample(slog.LevelError, "panic in a call from another node", "peer", t.peer, "method", c.method, "panic", value, "stack", string(debug.Stack()))
		}
		if t.incoming.cancel(c.id) {
			c.reply(a)
		}
		m.callEnded()
	}()
	a.body, a.err = t.End().Call(c.ctx, c.method, c.body)
}

func (c *call) reply(a answer) {
	t := c.trunk
	if a.err == nil {
		t.answer(frameAnswer, c.id, a.body)
		return
	}
	failure, _ := errors.AsType[*wire.Error](a.err)
	if failure == nil {
		failure = wire.ErrInternal
		t.mesh.log.Sample(slog.LevelError, "a call from another node failed", "peer", t.peer, "method", c.method, "error", a.err)
	}
	t.answerError(c.id, failure)
}

func (t *trunk) answer(typ byte, id uint64, body []byte) {
	if len(body) > fleet.MaxRecord {
		t.refuse(id, reasonTooLarge, wire.ErrTooLarge)
		return
	}
	var space [binary.MaxVarintLen64]byte
	t.put(typ, binary.AppendUvarint(space[:0], id), nil, body)
}

func (t *trunk) answerError(id uint64, failure *wire.Error) {
	body, _ := link.ErrorToWire(failure).MarshalVT() // has no way to fail
	t.answer(frameError, id, body)
}

func (t *trunk) refuse(id uint64, why reason, failure *wire.Error) {
	t.mesh.series.callsRefused.WithLabelValues(string(why)).Inc()
	t.answerError(id, failure)
}
