package once

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/records"
	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

const (
	// maxAnswer leaves a record well inside the 1 MiB that NATS takes by default.
	maxAnswer = 512 << 10
	// An answer that NATS did not take is offered every storeEvery, for storeFor.
	storeEvery, storeFor = 250 * time.Millisecond, time.Minute
)

var (
	// errOthers means that another attempt runs, or has changed the record.
	errOthers = errors.New("once: another attempt has the key")
	errDoubt  = errors.New("once: the node may lose its lease, and another may run this request")
	errAway   = wire.ErrUnavailable.With("cause", "nats")
)

// A claim is one attempt's hold on a key. Its lease keeps other attempts from
// running while this node lives. Its revision keeps it from writing over one that
// ran because this node was taken for dead.
type claim struct {
	*guard
	Attempt
	record   *recordpb.Request
	revision uint64
	lease    fleet.Lease
	ctx      context.Context // the handler's
	cancel   context.CancelCauseFunc
}

// take gets the lease, and records that an attempt has begun.
func (c *claim) take(ctx context.Context) (err error) {
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	// Cutting these short for a session that ends would only leave them in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*records.Timeout)
	defer cancel()
	c.lease, err = c.Ledger.Acquire(ctx, "once/"+c.Key, func(state fleet.LeaseState) {
		if state != fleet.Held {
			c.cancel(errDoubt)
		}
	})
	if err != nil {
		c.cancel(nil)
		if _, taken := errors.AsType[*fleet.Taken](err); taken {
			return errOthers
		}
		return err
	}
	// The hour keeps a short Retention from ending while the handler runs.
	c.revision, err = c.store.Write(ctx, c.Key, c.revision, c.record, max(c.Retention, time.Hour))
	switch {
	case errors.Is(err, records.ErrConflict):
		err = errOthers
	case errors.Is(err, wire.ErrOutcomeUnknown), err == nil && c.lease.State() != fleet.Held:
		err = errAway // whatever became of the write, the handler has not run
	}
	if err != nil {
		c.release()
	}
	return err
}

func (c *claim) release() {
	c.cancel(nil)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), records.Timeout)
	defer cancel()
	_ = c.lease.Release(ctx, false) // the ledger goes on trying by itself
}

// run runs the handler, stores its answer and releases the key.
func (c *claim) run(h handler) (wire.Message, error) {
	late := false
	defer func() {
		if !late {
			c.release()
		}
	}()
	if c.MayHaveRun {
		c.count("again")
	} else {
		c.count("first")
	}
	rsp, result := h(c.ctx, c.Attempt)
	if !final(result) {
		if errors.Is(context.Cause(c.ctx), errDoubt) {
			result = wire.ErrOutcomeUnknown.With("cause", "nats")
		}
		return nil, result
	}
	if err := setAnswer(c.record, rsp, result); err != nil {
		c.giveUp("unencodable", err)
		return rsp, result
	}
	if size := proto.Size(c.record); size > maxAnswer {
		c.giveUp("too_large", fmt.Errorf("it has %d bytes, and the limit is %d", size, maxAnswer))
		return rsp, result
	}
	switch err := c.write(context.WithoutCancel(c.ctx)); {
	case errors.Is(err, records.ErrConflict):
		// The other attempt's answer is the one that counts, and a retry gets it.
		c.giveUp("overtaken", err)
		return nil, wire.ErrOutcomeUnknown.With("cause", "overtaken")
	case err != nil:
		// The work is done, so the player should hear of it now.
		late = true
		c.Inside.Go(c.writeLate)
	}
	return rsp, result
}

func (c *claim) write(ctx context.Context) error {
	_, err := c.store.Write(ctx, c.Key, c.revision, c.record, c.Retention)
	return err
}

// writeLate keeps the key until NATS has the answer, or time is up.
func (c *claim) writeLate(context.Context) {
	defer c.release()
	ctx, cancel := context.WithTimeout(c.Inside.Draining(), storeFor)
	defer cancel()
	for {
		if !pause.For(ctx, storeEvery) {
			c.giveUp("nats", ctx.Err())
			return
		}
		// A conflict is an earlier try that arrived after all, or a later attempt.
		if err := c.write(ctx); err == nil || errors.Is(err, records.ErrConflict) {
			return
		}
	}
}

func (c *claim) giveUp(reason string, err error) {
	c.unstored.WithLabelValues(c.typ.Name, reason).Inc()
	c.Inside.Log().Sample(slog.LevelError, "the answer to an idempotent request was not stored", "type", c.typ.Name, "key", c.Key, "reason", reason, "error", err)
}
