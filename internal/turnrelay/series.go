package turnrelay

import "github.com/evenstep/evenstep/internal/metrics"

// A reason is why a request or a packet was refused.
type reason string

const (
	badCredentials  reason = "bad_credentials"
	expired         reason = "expired"
	revoked         reason = "revoked"
	full            reason = "full"
	credentialQuota reason = "credential_quota"
	noPort          reason = "no_port"
	unsupported     reason = "unsupported" // TCP, an even port, the other address family
	forbiddenPeer   reason = "forbidden_peer"
	tooManyPeers    reason = "too_many_peers"
	stranger        reason = "stranger" // a packet from an address without a permission
	byteQuota       reason = "byte_quota"
	oversized       reason = "oversized"
)

type series struct {
	allocations            metrics.Gauge
	made, toPeer, toClient metrics.Counter
	refused                *metrics.Counters
}

func declare(m metrics.Maker) *series {
	bytes := m.Counter("turn_relayed_bytes", "Payload that the relay passed on.", "direction")
	return &series{
		allocations: m.Gauge("turn_allocations", "Allocations that the relay holds.").WithLabelValues(),
		made:        m.Counter("turn_allocated", "Allocations that the relay has made.").WithLabelValues(),
		refused:     m.Counter("turn_refused", "Requests and packets that the relay refused.", "reason"),
		toPeer:      bytes.WithLabelValues("to_peer"),
		toClient:    bytes.WithLabelValues("to_client"),
	}
}

func (r *Relay) refuse(why reason) { r.series.refused.WithLabelValues(string(why)).Inc() }
