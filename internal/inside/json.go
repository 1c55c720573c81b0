package inside

import (
	"context"
	"encoding/json"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// OnJSON answers the other nodes' [CallJSON].
func OnJSON[Req, Rsp any](srv Server, method string, handler func(context.Context, fleet.NodeID, Req) (Rsp, error)) {
	srv.OnCall(method, func(ctx context.Context, from fleet.NodeID, body []byte) ([]byte, error) {
		var req Req
		if json.Unmarshal(body, &req) != nil {
			return nil, wire.ErrBadBody
		}
		rsp, err := handler(ctx, from, req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(rsp)
	})
}

// CallJSON calls a node's method with bodies of JSON, to which a later version may add.
func CallJSON[Rsp any](ctx context.Context, srv Server, node fleet.NodeID, method string, req any) (rsp Rsp, _ error) {
	body, err := json.Marshal(req)
	if err == nil {
		body, err = srv.Fleet().Call(ctx, node, method, body)
	}
	if err == nil {
		err = json.Unmarshal(body, &rsp)
	}
	return rsp, err
}
