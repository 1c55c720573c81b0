package porter

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"github.com/evenstep/evenstep/internal/bulk"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

var errLateResume = errors.New("a transfer's Resume must come before its first Read")

// A reader is a wire.Incoming. It belongs to the handler's goroutine.
type reader struct {
	waiter
	in     *bulk.Incoming // guarded by the lock
	ctx    context.Context
	cancel context.CancelFunc

	sum            hash.Hash
	prefix, offset uint64
	accepted       bool
	verified       bool
}

func newReader(p *Porter, in *bulk.Incoming) *reader {
	r := &reader{waiter: newWaiter(p), in: in, sum: sha256.New()}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	in.Changed = func() {
		if r.signal(); in.Err() != nil {
			r.cancel()
		}
	}
	if in.Err() != nil {
		r.cancel()
	}
	return r
}

func (r *reader) run() {
	p, result := r.porter, wire.ErrInternal
	// Deferred, in case the handler ends its goroutine.
	defer p.locked(func() {
		if result != nil && r.in.Err() != nil {
			result = r.in.Err()
		}
		r.in.Finish(result)
		r.in.Fail(wire.ErrTransferCancelled) // for a Read that outlives the handler
		r.stall.Stop()
		p.handlers--
		p.flush()
		p.host.Handled(result, r.offset-r.prefix)
	})
	select {
	case <-p.admitted:
	case <-r.ctx.Done():
	}
	if r.ctx.Err() != nil {
		return
	}
	if result = p.host.Handle(r.ctx, r.in.ID, r.in.Description, r); result != nil {
		return
	}
	// A decoder stops at the end of its value, short of the checksum.
	if _, err := io.Copy(io.Discard, r); err != nil {
		result = wire.ErrTransferCorrupt
	}
}

func (r *reader) Size() int64   { return int64(r.in.Size) }
func (r *reader) Offset() int64 { return int64(r.offset) }

func (r *reader) Resume(prefix io.Reader) error {
	if r.accepted {
		return errLateResume
	}
	n, err := io.Copy(r.sum, prefix)
	r.prefix += uint64(n)
	r.offset = r.prefix
	return err
}

func (r *reader) Read(b []byte) (int, error) {
	switch {
	case r.verified:
		return 0, io.EOF
	case len(b) == 0:
		return 0, nil
	}
	n, end, err := r.take(b)
	r.sum.Write(b[:n])
	r.offset += uint64(n)
	switch {
	case err != nil:
		return 0, err
	case end == nil:
		return n, nil
	}
	if r.verified = bytes.Equal(r.sum.Sum(nil), end.Sha256); r.verified {
		return 0, io.EOF
	}
	corrupt := wire.ErrTransferCorrupt.With("cause", "checksum")
	r.porter.locked(func() { r.in.Fail(corrupt) })
	return 0, corrupt
}

// take waits for bytes, the end or an error.
func (r *reader) take(b []byte) (int, *syspb.BulkEnd, *wire.Error) {
	p := r.porter
	p.lock.Lock()
	defer p.lock.Unlock()
	if !r.accepted {
		r.accepted = true
		r.in.Accept(r.prefix)
	}
	for r.in.Err() == nil {
		n, end := r.in.Read(b)
		if r.in.AckDue() {
			p.host.Wake()
		}
		if n > 0 || end != nil {
			return n, end, nil
		}
		if !r.wait(r.ctx, r.changed) {
			r.in.Fail(wire.ErrTransferStalled)
		}
	}
	return 0, nil, r.in.Err()
}
