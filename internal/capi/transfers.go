package capi

// #include "bridge.h"
import "C"

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/evenstep/evenstep/wire"
)

const (
	uploadBuffer  = 256 << 10
	downloadChunk = 32 << 10
	maxPrefix     = 1 << 30
)

// An outgoing is the reader of an upload, which the game fills without waiting.
type outgoing struct {
	ctx  context.Context
	more chan struct{}

	mu      sync.Mutex
	waiting bytes.Buffer
	ended   bool
}

func (o *outgoing) Read(p []byte) (int, error) {
	for {
		o.mu.Lock()
		n, _ := o.waiting.Read(p)
		ended := o.ended
		o.mu.Unlock()
		if n > 0 || len(p) == 0 {
			return n, nil
		}
		if ended {
			return 0, io.EOF
		}
		select {
		case <-o.more:
		case <-o.ctx.Done():
			return 0, o.ctx.Err()
		}
	}
}

func (t *task) offer(data []byte, end bool) (taken int, _ error) {
	o := t.upload
	if o == nil {
		return 0, fail(errHandle, "%#x is a task, but not an upload", t.handle)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ended {
		return 0, fail(errState, "the upload has been ended")
	}
	taken, _ = o.waiting.Write(data[:min(len(data), uploadBuffer-o.waiting.Len())])
	o.ended = end
	select {
	case o.more <- struct{}{}:
	default:
	}
	return taken, nil
}

//export evenstep_upload
func evenstep_upload(handle C.evenstep_session, typ C.in_type, description C.in_data, size C.size_t, total C.uint64_t, out *C.evenstep_task) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		result(&a, "task", out)
		m := a.message(typ, wire.Notify)
		if m.Data = bytes.Clone(a.body("description", description, size)); m.typ.Class != wire.Bulk || total > math.MaxInt64 {
			a.refuse("an upload needs a type with EVENSTEP_BULK, and a total below 2^63")
		}
		if a.err != nil {
			return a.err
		}
		t := &task{upload: &outgoing{more: make(chan struct{}, 1)}}
		if err := s.add(t, 0); err != nil {
			return err
		}
		*out, t.upload.ctx = t.handle, t.ctx
		options := wire.TransferOptions{Size: int64(total), Progress: func(received int64) {
			s.queue.push(event{kind: C.EVENSTEP_EVENT_UPLOAD_PROGRESS, task: t.handle, value: uint64(received)})
		}}
		go func() { t.finish(caught(func() error { return s.client.Transfer(t.ctx, m, t.upload, options) })) }()
		return nil
	})
}

//export evenstep_upload_write
func evenstep_upload_write(handle C.evenstep_task, p C.in_data, size C.size_t, taken *C.size_t) C.evenstep_status {
	return withTask(handle, func(t *task, a *arguments) error {
		result(a, "taken", taken)
		data := a.body("data", p, min(size, uploadBuffer))
		if a.err != nil {
			return a.err
		}
		n, err := t.offer(data, false)
		*taken = C.size_t(n)
		return err
	})
}

//export evenstep_upload_end
func evenstep_upload_end(handle C.evenstep_task) C.evenstep_status {
	return withTask(handle, func(t *task, _ *arguments) error {
		_, err := t.offer(nil, true)
		return err
	})
}

// download runs on the transfer's own goroutine.
func (s *session) download(id wire.ID, description []byte, in wire.Incoming) error {
	t := &task{accepted: make(chan []byte, 1)}
	if s.add(t, 0) != nil {
		return wire.ErrTooManyTransfers
	}
	s.queue.push(event{kind: C.EVENSTEP_EVENT_DOWNLOAD, task: t.handle, id: id, body: bytes.Clone(description), value: uint64(in.Size())})
	err := caught(func() error { return t.receive(in) })
	t.finish(err)
	if errors.Is(err, context.Canceled) {
		return wire.ErrTransferCancelled
	}
	return err
}

func (t *task) receive(in wire.Incoming) (err error) {
	select {
	case prefix := <-t.accepted:
		if len(prefix) > 0 {
			err = in.Resume(bytes.NewReader(prefix))
		}
	case <-t.ctx.Done():
	}
	for chunk := make([]byte, downloadChunk); err == nil; {
		if err := t.ctx.Err(); err != nil {
			return err
		}
		var n int
		offset := uint64(in.Offset())
		if n, err = in.Read(chunk); n > 0 {
			t.session.queue.push(event{kind: C.EVENSTEP_EVENT_DOWNLOAD_DATA, task: t.handle, value: offset, body: bytes.Clone(chunk[:n])})
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}

//export evenstep_download_accept
func evenstep_download_accept(handle C.evenstep_task, p C.in_data, size C.size_t) C.evenstep_status {
	return withTask(handle, func(t *task, a *arguments) error {
		if t.accepted == nil {
			return fail(errHandle, "%#x is a task, but not a download", handle)
		}
		prefix := borrow(a, "prefix", (*byte)(p), size, maxPrefix)
		if a.err != nil {
			return a.err
		}
		err := fail(errState, "the download has been accepted already")
		t.accept.Do(func() {
			t.accepted <- bytes.Clone(prefix)
			err = nil
		})
		return err
	})
}
