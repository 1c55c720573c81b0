package once

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/wire"
)

// Config adjusts one type of request. A zero field takes its default.
type Config struct {
	// Retention is how long an answer is kept: a day by default, and from a second
	// to a year. After that its key counts as new.
	Retention time.Duration
	// Wait is how long a retry waits for an attempt that still runs, before it
	// fails with wire.ErrOutcomeUnknown: 5 s by default.
	Wait time.Duration
	// StoreSealed allows a request or response that is sealed. NATS holds the
	// answer unencrypted.
	StoreSealed bool
}

// An Attempt is one run of a handler.
type Attempt struct {
	// Key is 64 lower-case hexadecimal digits, for a unique column in the handler's
	// transaction. It is the same for all attempts of a request, for ever, and
	// differs between users, types of request and the client's keys.
	Key string
	// MayHaveRun is set if an earlier attempt began and left no answer: it failed,
	// its node died, or NATS was away. Its work may or may not have been done.
	MayHaveRun bool
}

// Handle is evenstep.Handle for an idempotent request. key returns the client's
// key, of 1 to 128 bytes; a generated getter such as (*pb.BuyReq).GetOrderId will
// do.
//
// A response is stored, and so is a *wire.Error of type Argument or Logic other
// than wire.ErrRateLimited. After any other error a retry runs the handler again.
// The handler's context also ends if its node is in danger of being taken for dead.
//
// It panics if config is out of range, or does not allow a sealed type.
func Handle[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	node *cluster.Node, config Config, key func(PReq) string,
	handler func(context.Context, *evenstep.Session, PReq, Attempt) (PRsp, error),
) {
	evenstep.Handle(clustered.Of(node).Server, Wrap(node, config, key, handler))
}

// Wrap returns what [Handle] would register, for evenstep.DualRun. Call it before
// the server serves. In a dry run the handler always runs, with its key, and
// nothing is read or stored.
func Wrap[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	node *cluster.Node, config Config, key func(PReq) string,
	handler func(context.Context, *evenstep.Session, PReq, Attempt) (PRsp, error),
) func(context.Context, *evenstep.Session, PReq) (PRsp, error) {
	typ, rspType := PReq(new(Req)).WireType(), PRsp(new(Rsp)).WireType()
	config.Retention = cmp.Or(config.Retention, 24*time.Hour)
	config.Wait = cmp.Or(config.Wait, 5*time.Second)
	require := func(ok bool, rule string) {
		if !ok {
			panic(fmt.Sprintf("once: %s: %s", typ.Name, rule))
		}
	}
	require(key != nil && handler != nil, "it needs a key function and a handler")
	require(config.Retention >= time.Second && config.Retention <= 366*24*time.Hour, "Config.Retention must be from a second to a year")
	require(config.Wait > 0, "Config.Wait must be positive")
	// The response to a sealed request travels sealed too.
	require(!typ.Sealed && !rspType.Sealed || config.StoreSealed, "its answer is sealed, but NATS would hold it unencrypted; set Config.StoreSealed to allow that")

	g := newGuard(clustered.Of(node), config, typ, func() wire.Message { return PRsp(new(Rsp)) })
	return func(ctx context.Context, s *evenstep.Session, req PReq) (PRsp, error) {
		rsp, err := g.serve(ctx, s.UserID(), key(req), req, func(ctx context.Context, a Attempt) (wire.Message, error) {
			rsp, err := handler(ctx, s, req, a)
			if rsp == nil {
				rsp = new(Rsp)
			}
			return rsp, err
		})
		if err != nil {
			return nil, err
		}
		return rsp.(PRsp), nil
	}
}
