package inside

import (
	"context"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

// An Enlistment makes a server a node of a cluster.
type Enlistment struct {
	Self   fleet.Node
	Ledger fleet.Ledger
	Mesh   fleet.Mesh
	// DrainTimeout bounds the wait for rooms to finish or move.
	DrainTimeout time.Duration
	// Start makes the mesh take trunks.
	Start func(fleet.Accept)
	// Close runs last in a shutdown.
	Close func(context.Context)
}

// A Fleet is a server's view of its cluster. It is safe for concurrent use.
type Fleet interface {
	Self() fleet.NodeID
	// Nodes is that of fleet.Ledger.
	Nodes() []fleet.Node
	// Place picks the least loaded game node that takes new rooms of a kind,
	// which may be this one. It fails with wire.ErrUnavailable if there is none,
	// or if the ledger is out of reach.
	Place(kind string) (fleet.NodeID, error)
	// Call runs what a node, which may be this one, has registered with OnCall.
	// It fails as fleet.Trunk's Call does, and so promptly if the node dies.
	Call(ctx context.Context, node fleet.NodeID, method string, body []byte) ([]byte, error)
	// Holder returns the node that holds a *evenstep.Session.
	Holder(session any) fleet.NodeID
}

// A CallHandler answers another node. Calls run concurrently, and may last as
// long as a match.
type CallHandler func(ctx context.Context, from fleet.NodeID, body []byte) ([]byte, error)

type hereKey struct{}

// Here makes RoomKind.Create open its room in this process, for good and under
// no lease. Its id must be one that nobody else could choose.
func Here(ctx context.Context) context.Context { return context.WithValue(ctx, hereKey{}, true) }

// IsHere reports whether ctx came from Here.
func IsHere(ctx context.Context) bool { return ctx.Value(hereKey{}) != nil }
