// Package fleet is what a server needs of the cluster that it is in: a ledger
// of nodes and leases, and a trunk to each other node. Packages ledger and trunk
// implement it on NATS and gRPC, which the root package must not link.
package fleet

import (
	"context"
	"strconv"
)

// A NodeID names one run of one process, and is never given out again. The
// numbers start at 1 and rise.
type NodeID uint32

// MaxNodeID leaves 32 bits beside it in a seat's number, which JavaScript must
// hold exactly.
const MaxNodeID = 1<<21 - 1

// A Node is a process of the cluster, as it last described itself.
type Node struct {
	ID   NodeID
	Name string
	// Addr is where its trunks listen, and Key the Ed25519 public key that it
	// proves on them.
	Addr string
	Key  []byte
	// Gateway nodes hold sessions, and Game nodes rooms.
	Gateway, Game bool
	// Modules are those whose requests outside rooms it handles for the gateways.
	Modules []uint8
	Status
}

// Title returns its Name, or else its role and id.
func (n Node) Title() string {
	role := "both"
	switch {
	case n.Name != "":
		return n.Name
	case !n.Game:
		role = "gateway"
	case !n.Gateway:
		role = "game"
	}
	return role + "-" + strconv.Itoa(int(n.ID))
}

// A Status is the part of a Node that changes.
type Status struct {
	// Ready is set from when it serves until it begins to drain.
	Ready, Draining        bool
	Sessions, Rooms, Seats int
	// Strained is set while it runs too late to take more players.
	Strained bool
	// Kinds are the kinds of room that it defines.
	Kinds []string
	// Weight is its size beside the others: 1 for each core.
	Weight float64
}

// A Ledger is the cluster's shared record. It is safe for concurrent use. Its
// methods fail with wire.ErrUnavailable, promptly, while it cannot be reached.
type Ledger interface {
	Self() NodeID
	// Nodes returns the live nodes, this one included, in the order of their
	// ids. It never waits, and the result must not be changed. While the ledger
	// cannot be reached it stays as it was.
	Nodes() []Node
	// Report sets this node's status. It never waits. The others hear of it at
	// once if Ready or Draining changed, and otherwise with the next renewal.
	Report(Status)
	// Sound reports whether this node's own lease certainly holds, and the
	// ledger is not known to be out of reach. It never waits.
	Sound() bool

	// Acquire takes a name, of up to 512 arbitrary bytes, that is free or whose
	// owner's node has lost its lease. Otherwise it fails with a *Taken, also if
	// the owner is this node. onChange, which may be nil, gets each later state,
	// one call at a time, and must not block.
	Acquire(ctx context.Context, name string, onChange func(LeaseState)) (Lease, error)
	// Owner returns the live node that holds a name, or 0.
	Owner(ctx context.Context, name string) (NodeID, error)

	// Stash keeps up to MaxStash bytes under a name, through restarts. Stashed
	// returns them, or nil if there are none, and Discard forgets them.
	Stash(ctx context.Context, name string, data []byte) error
	Stashed(ctx context.Context, name string) ([]byte, error)
	Discard(ctx context.Context, name string) error
}

// MaxStash bounds what is stashed under one name.
const MaxStash = 64 << 20

// Taken says who holds a name.
type Taken struct{ Owner NodeID }

func (t *Taken) Error() string { return "held by node " + strconv.Itoa(int(t.Owner)) }

// A LeaseState says whether a name may be acted on.
type LeaseState uint8

const (
	// Held means that nobody else can have the name.
	Held LeaseState = iota
	// InDoubt means that the node has failed to renew its lease for so long that
	// another could soon take the name. It is followed by Held or Lost.
	InDoubt
	// Lost is final: another node has had the name, or it was released.
	Lost
)

// A Lease is a name held for as long as its node's lease is. It costs nothing to
// keep.
type Lease interface {
	// Fence is greater than that of every earlier holder of the name.
	Fence() uint64
	// Inherited reports whether the previous holder died, or left something.
	Inherited() bool
	// State never waits, and reads the clock, so it is right even just after
	// the process was paused.
	State() LeaseState
	// Release frees the name. With bequeath, its next holder within a day finds
	// Inherited set. If it fails, the ledger goes on trying by itself. onChange
	// is not called for it.
	Release(ctx context.Context, bequeath bool) error
}
