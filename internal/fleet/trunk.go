package fleet

import "context"

// MaxRecord bounds a record, and the body of a call or of its answer.
const MaxRecord = 9 << 20

// A Mesh opens trunks. It is safe for concurrent use.
type Mesh interface {
	// Trunk returns the trunk that this node opened to another, and opens one
	// if there is none or it has broken. It fails with wire.ErrUnavailable.
	Trunk(ctx context.Context, to NodeID) (Trunk, error)
}

// A Trunk is one authenticated stream between two nodes, the same from both
// ends. Records, calls and answers arrive once and in the order in which they
// were sent, until it breaks, which is for good. It is safe for concurrent use.
type Trunk interface {
	Peer() NodeID
	// End returns what Accept made for this trunk.
	End() End
	// Send queues a record of head and then body, which it copies. It never
	// waits. A peer that falls too far behind breaks the trunk.
	Send(kind byte, head, body []byte)
	// Call waits for the answer of the peer's End.Call. A *wire.Error crosses as
	// it is, and any other error as wire.ErrInternal. A trunk that was broken
	// already gives wire.ErrUnavailable, and one that breaks meanwhile
	// wire.ErrOutcomeUnknown. If ctx ends, so does the peer's context.
	Call(ctx context.Context, method string, body []byte) ([]byte, error)
	// Break ends the trunk, and logs why.
	Break(cause error)
	// Done is closed once it has broken and End.Closed has returned.
	Done() <-chan struct{}
}

// Accept makes this node's end of a new trunk, whichever node opened it, before
// anything arrives on it.
type Accept func(Trunk) End

// An End takes what arrives on a trunk.
type End interface {
	// Record runs on the trunk's reader, so it must not wait. body is valid only
	// during the call. An error breaks the trunk.
	Record(kind byte, body []byte) error
	// Call runs on a goroutine of its own, once every record before it has been
	// taken. body belongs to it. ctx ends when the caller gives up or the trunk
	// breaks.
	Call(ctx context.Context, method string, body []byte) ([]byte, error)
	// Closed runs once, after the last Record.
	Closed()
}
