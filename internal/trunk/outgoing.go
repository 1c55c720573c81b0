package trunk

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

type answer struct {
	body []byte
	err  error
}

var waiters = sync.Pool{New: func() any { return make(chan answer, 1) }}

// outgoing holds the calls that wait for the peer. Whoever takes a waiter out
// sends it one answer.
type outgoing struct {
	mu      sync.Mutex
	last    uint64
	waiters map[uint64]chan answer // nil once abandoned
}

func (o *outgoing) add(waiter chan answer) (id uint64, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiters == nil {
		return 0, false
	}
	o.last++
	o.waiters[o.last] = waiter
	return o.last, true
}

// settle reports false if the call has been settled already.
func (o *outgoing) settle(id uint64, a answer) bool {
	o.mu.Lock()
	waiter, ok := o.waiters[id]
	delete(o.waiters, id)
	o.mu.Unlock()
	if ok {
		waiter <- a
	}
	return ok
}

func (o *outgoing) abandon() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, waiter := range o.waiters {
		waiter <- answer{err: wire.ErrOutcomeUnknown}
	}
	o.waiters = nil
}

// Call returns ctx.Err() if ctx ends first.
func (t *trunk) Call(ctx context.Context, method string, body []byte) ([]byte, error) {
	if len(body) > fleet.MaxRecord || len(method) > maxMethod {
		t.mesh.series.callsRefused.WithLabelValues(string(reasonTooLarge)).Inc()
		return nil, wire.ErrTooLarge
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	waiter := waiters.Get().(chan answer)
	defer waiters.Put(waiter)
	id, ok := t.outgoing.add(waiter)
	if !ok {
		return nil, wire.ErrUnavailable
	}
	var space [binary.MaxVarintLen64 + 1 + maxMethod]byte
	number := binary.AppendUvarint(space[:0], id)
	if !t.put(frameCall, append(append(number, byte(len(method))), method...), nil, body) {
		t.outgoing.settle(id, answer{})
		<-waiter
		return nil, wire.ErrUnavailable
	}

	var a answer
	select {
	case a = <-waiter:
	case <-ctx.Done():
		if t.outgoing.settle(id, answer{err: ctx.Err()}) {
			t.put(frameCancel, number, nil, nil)
		}
		a = <-waiter
	}
	return a.body, a.err
}

func (t *trunk) answered(f *frame) {
	if f.typ == frameAnswer {
		t.outgoing.settle(f.id, answer{body: bytes.Clone(f.body)})
		return
	}
	var e syspb.Error
	if err := e.UnmarshalVT(f.body); err != nil {
		t.fail(reasonMalformed, fmt.Errorf("the error of a call: %w", err))
		return
	}
	t.outgoing.settle(f.id, answer{err: link.ErrorFromWire(&e)})
}
