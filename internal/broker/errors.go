package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

var outages = []error{
	context.DeadlineExceeded, io.EOF, io.ErrClosedPipe,
	nats.ErrTimeout, nats.ErrNoResponders, nats.ErrNoServers, nats.ErrNoStreamResponse,
	nats.ErrConnectionClosed, nats.ErrConnectionDraining, nats.ErrConnectionReconnecting,
	nats.ErrDisconnected, nats.ErrStaleConnection, nats.ErrReconnectBufExceeded,
	jetstream.ErrNoStreamResponse, jetstream.ErrNoHeartbeat, jetstream.ErrServerShutdown,
	jetstream.ErrConnectionClosed, jetstream.ErrAsyncPublishTimeout, jetstream.ErrConsumerLeadershipChanged,
}

// Unavailable makes a timeout, a disconnection, or a NATS without a leader match
// wire.ErrUnavailable, and returns other errors as they are. A write that timed
// out may have been made all the same.
func Unavailable(err error) error {
	if err == nil || errors.Is(err, wire.ErrUnavailable) || !outage(err) {
		return err
	}
	return fmt.Errorf("%w: %w", wire.ErrUnavailable, err)
}

func outage(err error) bool {
	for _, target := range outages {
		if errors.Is(err, target) {
			return true
		}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		// The others are TLS alerts.
		return op.Op == "dial" || op.Op == "read" || op.Op == "write"
	}
	switch code(err) {
	case server.JSClusterNotAvailErr, server.JSClusterNotActiveErr, server.JSClusterNotLeaderErr,
		server.JSClusterIncompleteErr, server.JSClusterNotAssignedErr, server.JSClusterNoPeersErrF,
		server.JSStreamOfflineErr, server.JSConsumerOfflineErr, server.JSStreamTooManyRequests:
		return true
	}
	return false
}

// code returns JetStream's number for err, or 0.
func code(err error) server.ErrorIdentifier {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return server.ErrorIdentifier(api.ErrorCode)
	}
	if api, ok := errors.AsType[*nats.APIError](err); ok {
		return server.ErrorIdentifier(api.ErrorCode)
	}
	return 0
}

// Conflict reports whether a compare-and-swap was refused, because the key has
// another revision or another write to it is under way.
func Conflict(err error) bool {
	c := code(err)
	return c == server.JSStreamWrongLastSequenceErrF || c == server.JSStreamWrongLastSequenceConstantErr
}

// Retry calls try until it ends in neither an outage nor a Conflict, or ctx
// ends. If time runs out, the error matches wire.ErrUnavailable.
func Retry(ctx context.Context, try func(context.Context) error) error {
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 200*time.Millisecond) {
		err := Unavailable(try(ctx))
		if !errors.Is(err, wire.ErrUnavailable) && !Conflict(err) {
			return err
		}
		if !pause.For(ctx, wait/2+rand.N(wait)) {
			if Conflict(err) || errors.Is(ctx.Err(), context.Canceled) {
				return Unavailable(ctx.Err())
			}
			return err
		}
	}
}
