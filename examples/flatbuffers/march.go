// Package flatbuffers sends a request and its response as FlatBuffers, through
// a wire.Codec of its own. The handler reads the request in place.
package flatbuffers

//go:generate flatc --go march.fbs

import (
	"context"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/flatbuffers/fb"
)

// March is the handler of MarchReq. An army may step diagonally.
func March(_ context.Context, _ *evenstep.Session, req *MarchReq) (*MarchRsp, error) {
	var from, to fb.Tile
	var steps uint32
	for i := 1; i < req.RouteLength(); i++ {
		req.Route(&from, i-1)
		req.Route(&to, i)
		dx, dy := int(to.X())-int(from.X()), int(to.Y())-int(from.Y())
		steps += uint32(max(dx, -dx, dy, -dy))
	}
	return NewMarchRsp(steps), nil
}
