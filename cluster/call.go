package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

func method(typ *wire.Type) string { return fmt.Sprintf("game.%08x", uint32(typ.ID)) }

// Handle registers, before serving, the handler of a request that nodes send
// each other with [Call]. No client can reach it. Handlers run concurrently, and
// their errors are treated as in evenstep.Handle.
func Handle[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](n *Node, handler func(context.Context, PReq) (PRsp, error)) {
	typ, rspType := PReq(new(Req)).WireType(), PRsp(new(Rsp)).WireType()
	if typ.ID.Kind() != wire.Request || rspType.ID != typ.ID.WithKind(wire.Response) {
		panic(fmt.Sprintf("cluster: %s (%v) and %s (%v) are not a request and its response", typ.Name, typ.ID, rspType.Name, rspType.ID))
	}
	n.parts.Inside.OnCall(method(typ), func(ctx context.Context, _ fleet.NodeID, body []byte) ([]byte, error) {
		req := PReq(new(Req))
		if wire.CodecOf(req).Decode(body, req) != nil {
			return nil, wire.ErrBadBody
		}
		if checked, ok := any(req).(wire.Checked); ok {
			if refusal := checked.WireCheck(); refusal != nil {
				return nil, refusal
			}
		}
		rsp, err := handler(ctx, req)
		if err != nil {
			return nil, err
		}
		if rsp == nil {
			rsp = new(Rsp)
		}
		return wire.CodecOf(rsp).Encode(nil, rsp)
	})
}

// Call sends a request of up to 9 MiB to the newest live node of that name,
// which may be this one, and waits for the response. wire.ErrUnavailable means
// that the handler did not run, and wire.ErrOutcomeUnknown that the node was lost
// meanwhile. If ctx ends, so does the handler's.
func Call[Rsp wire.Message](ctx context.Context, n *Node, name string, req wire.Call[Rsp]) (Rsp, error) {
	var none Rsp
	body, err := wire.CodecOf(req).Encode(nil, req)
	if err != nil {
		return none, err
	}
	for _, node := range slices.Backward(n.parts.Ledger.Nodes()) {
		if describe(node).Name != name {
			continue
		}
		if body, err = n.parts.Inside.Fleet().Call(ctx, node.ID, method(req.WireType()), body); err != nil {
			return none, err
		}
		rsp := req.NewResponse()
		return rsp, wire.CodecOf(rsp).Decode(body, rsp)
	}
	return none, wire.ErrUnavailable.With("cause", "no such node")
}
