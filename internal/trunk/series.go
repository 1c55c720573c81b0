package trunk

import (
	"errors"
	"fmt"

	"github.com/evenstep/evenstep/internal/metrics"
)

// A reason is a label of the series, and an error so that it can be wrapped.
type reason string

func (r reason) Error() string { return string(r) }

// Why a trunk broke.
const (
	reasonClosed     reason = "closed"      // this node left, and the peer has all that it sent
	reasonUnflushed  reason = "unflushed"   // this node left without hearing so
	reasonPeerClosed reason = "peer_closed" // the peer left
	reasonLost       reason = "lost"        // the connection ended
	reasonSilent     reason = "silent"      // nothing arrived for Timeout
	reasonOverflow   reason = "overflow"    // the peer fell too far behind
	reasonTooLarge   reason = "too_large"   // over fleet.MaxRecord; also refuses a call
	reasonMalformed  reason = "malformed"   // a batch or a hello could not be read
	reasonRejected   reason = "rejected"    // End.Record failed
	reasonBroken     reason = "broken"      // Break was called
)

// Why a trunk did not open.
const (
	reasonUnknown     reason = "unknown_node"
	reasonWrongKey    reason = "wrong_key"
	reasonVersion     reason = "version"
	reasonUnreachable reason = "unreachable"
	reasonHandshake   reason = "handshake" // any other failure of TLS or gRPC, or too slow
	reasonBusy        reason = "busy"      // too many at once; also refuses a call
)

func (r reason) because(format string, args ...any) error {
	return fmt.Errorf("%w: %w", r, fmt.Errorf(format, args...))
}

func reasonOf(err error, otherwise reason) reason {
	if r, ok := errors.AsType[reason](err); ok {
		return r
	}
	return otherwise
}

type flow struct{ bytes, batches metrics.Counter }

func (f flow) count(batch []byte) {
	f.bytes.Add(float64(len(batch)))
	f.batches.Inc()
}

type series struct {
	open                         metrics.Gauge
	broken, failed, callsRefused *metrics.Counters
	sent, received               flow
}

func declare(m metrics.Maker) *series {
	bytes := m.Counter("trunk_bytes", "Bytes of batches on trunks.", "direction")
	batches := m.Counter("trunk_batches", "Batches on trunks.", "direction")
	return &series{
		open:         m.Gauge("trunks", "Open trunks, whichever node opened them.").WithLabelValues(),
		broken:       m.Counter("trunks_broken", "Trunks that ended.", "reason"),
		failed:       m.Counter("trunks_failed", "Trunks that did not open, dialled (out) or refused (in).", "direction", "reason"),
		callsRefused: m.Counter("trunk_calls_refused", "Calls between nodes that met a limit.", "reason"),
		sent:         flow{bytes.WithLabelValues("out"), batches.WithLabelValues("out")},
		received:     flow{bytes.WithLabelValues("in"), batches.WithLabelValues("in")},
	}
}
