package evenstep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// DualRunOptions adjust [DualRun].
type DualRunOptions struct {
	// Sample is the share of requests that the new handler sees too, up to 1.
	// The default is 0.01.
	Sample float64
	// Timeout ends the new handler's context: 5 s by default.
	Timeout time.Duration
	// Concurrency bounds the new handlers that run at once: 16 by default. A
	// sample that would exceed it is skipped.
	Concurrency int
	// Ignore names the top-level fields of a protobuf response that may differ,
	// such as a time.
	Ignore []string
}

// DualRun returns a handler for [Handle] that answers with old, and tries
// candidate on a sample of the same requests. Differences between their
// responses, or the codes of their errors, are counted and logged.
//
// candidate runs after old, on a goroutine of its own, with a copy of the
// request and a stand-in for the session, through which nothing reaches the
// player. The stand-in has the session's [Data] as it was before old ran, if
// the data's type has a method Clone() *T. The game itself must hold back any
// other effect, such as a write to a database: see [IsDryRun].
func DualRun[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	old, candidate func(context.Context, *Session, PReq) (PRsp, error), options DualRunOptions,
) func(context.Context, *Session, PReq) (PRsp, error) {
	d := newDualRun(PRsp(new(Rsp)), options)
	d.newRequest = func() wire.Message { return PReq(new(Req)) }
	d.newResponse = func() wire.Message { return PRsp(new(Rsp)) }
	return func(ctx context.Context, s *Session, req PReq) (PRsp, error) {
		if rand.Float64() >= d.Sample || IsDryRun(ctx) {
			return old(ctx, s, req)
		}
		t := d.prepare(s, req)
		if t == nil {
			return old(ctx, s, req)
		}
		started := false
		defer func() {
			if !started { // old has panicked
				<-d.running
			}
		}()
		rsp, err := old(ctx, s, req)
		t.old, started = outcomeOf(orEmpty(rsp, err)), true
		go t.run(func(ctx context.Context, s *Session, req wire.Message) (wire.Message, error) {
			return orEmpty(candidate(ctx, s, req.(PReq)))
		})
		return rsp, err
	}
}

type dualRun struct {
	DualRunOptions
	running                 chan struct{}
	newRequest, newResponse func() wire.Message
}

func newDualRun(rsp wire.Message, o DualRunOptions) *dualRun {
	if !(o.Sample >= 0 && o.Sample <= 1) || o.Timeout < 0 || o.Concurrency < 0 {
		panic("evenstep: DualRunOptions need a Sample from 0 to 1, and nothing negative")
	}
	for _, name := range o.Ignore {
		if p, ok := rsp.(proto.Message); !ok || p.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name)) == nil {
			panic(fmt.Sprintf("evenstep: DualRunOptions.Ignore has %q, which is no protobuf field of %s", name, rsp.WireType().Name))
		}
	}
	o.Sample, o.Timeout = cmp.Or(o.Sample, 0.01), cmp.Or(o.Timeout, 5*time.Second)
	return &dualRun{DualRunOptions: o, running: make(chan struct{}, cmp.Or(o.Concurrency, 16))}
}

// A trial is one sampled request. It shares no memory with the old handler.
type trial struct {
	*dualRun
	standIn *Session
	typ     *wire.Type
	request []byte
	old     outcome
}

// An outcome is what a client would be told.
type outcome struct {
	body []byte
	err  *wire.Error
}

func outcomeOf(rsp wire.Message, err error) outcome {
	var body []byte
	if err == nil {
		body, err = wire.CodecOf(rsp).Encode(nil, rsp)
	}
	if err == nil {
		return outcome{body: body}
	}
	reason, _ := errors.AsType[*wire.Error](err)
	return outcome{err: cmp.Or(reason, wire.ErrInternal)}
}

// prepare takes a place in d.running, or returns nil.
func (d *dualRun) prepare(s *Session, req wire.Message) *trial {
	t := &trial{dualRun: d, typ: req.WireType()}
	select {
	case d.running <- struct{}{}:
		if s.srv.guard("dual_run", func() (err error) {
			t.standIn = s.standIn()
			t.request, err = wire.CodecOf(req).Encode(nil, req)
			return err
		}) == nil {
			return t
		}
		<-d.running
	default:
	}
	s.srv.contract.dualRuns.WithLabelValues(t.typ.Name, "skipped").Inc()
	return nil
}

func (t *trial) copyOfRequest() wire.Message {
	req := t.newRequest()
	_ = wire.CodecOf(req).Decode(t.request, req) // it was just encoded
	return req
}

func (t *trial) run(candidate Handler) {
	s, result := t.standIn, "panic"
	s.ctx, s.cancel = context.WithTimeout(context.WithValue(s.srv.alive, dryRunKey{}, true), t.Timeout)
	defer func() {
		s.cancel()
		<-t.running
		s.srv.contract.dualRuns.WithLabelValues(t.typ.Name, result).Inc()
	}()
	_ = s.srv.guard("dual_run", func() error { // which logs a panic
		got := outcomeOf(candidate(s.ctx, s, t.copyOfRequest()))
		if s.ctx.Err() != nil {
			result = "timeout"
			return nil
		}
		before, after := t.newResponse(), t.newResponse()
		parts := t.differences(got, before, after)
		if result = "same"; len(parts) == 0 {
			return nil
		}
		result = "different"
		args := []any{"type", t.typ.Name, "user", s.user.id, "in", parts}
		if !t.typ.Sealed && !before.WireType().Sealed {
			req := t.copyOfRequest()
			args = append(args, "request", wire.CodecOf(req).Describe(req), "old", t.old.describe(before), "new", got.describe(after))
		}
		s.srv.log.Sample(slog.LevelWarn, "a dual run's handlers differ", args...)
		return nil
	})
}

// differences names the parts in which got differs from the old outcome. It
// decodes the two responses into before and after.
func (t *trial) differences(got outcome, before, after wire.Message) (parts []string) {
	codec := wire.CodecOf(before)
	if t.old.err == nil {
		_ = codec.Decode(t.old.body, before) // it was just encoded, as was the other
	}
	if got.err == nil {
		_ = codec.Decode(got.body, after)
	}
	p, isProto := before.(proto.Message)
	switch {
	case t.old.err != nil && got.err != nil && got.err.Code == t.old.err.Code:
		return nil
	case t.old.err != nil || got.err != nil:
		return []string{"error"}
	case bytes.Equal(t.old.body, got.body):
		return nil
	case !isProto:
		return []string{"body"}
	}
	a, b := p.ProtoReflect(), after.(proto.Message).ProtoReflect()
	for i := range a.Descriptor().Fields().Len() {
		field := a.Descriptor().Fields().Get(i)
		if name := string(field.Name()); !slices.Contains(t.Ignore, name) && (a.Has(field) != b.Has(field) || !a.Get(field).Equal(b.Get(field))) {
			parts = append(parts, name)
		}
	}
	return parts
}

func (o outcome) describe(decoded wire.Message) string {
	if o.err != nil {
		return o.err.Error()
	}
	return wire.CodecOf(decoded).Describe(decoded)
}
