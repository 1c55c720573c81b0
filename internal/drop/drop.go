// Package drop names the reasons for which a datagram, or a realtime or soft
// message, is dropped without an error.
package drop

// A Reason is a label in the metrics.
type Reason string

// Datagrams.
const (
	Malformed   Reason = "malformed"
	UnknownLane Reason = "unknown_lane"
	Replayed    Reason = "replayed"
	Forged      Reason = "forged"
	Unfinished  Reason = "unfinished_fragments"
	SendFailed  Reason = "send_failed"
)

// Messages.
const (
	Replaced    Reason = "replaced" // by a newer one, while it waited
	Expired     Reason = "expired"
	NoPath      Reason = "no_path"
	Stale       Reason = "stale"
	NoSeat      Reason = "no_seat"
	RateLimited Reason = "rate_limited"
	Backlog     Reason = "backlog"
	TooManyKeys Reason = "too_many_keys"
	Unsendable  Reason = "unsendable" // a room's message that its member's session refused
)

// A Counter is told of each drop. It must not block.
type Counter func(Reason)
