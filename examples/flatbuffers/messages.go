package flatbuffers

import (
	"fmt"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/evenstep/evenstep/examples/flatbuffers/fb"
	"github.com/evenstep/evenstep/wire"
)

const (
	maxArmyName = 32 // bytes
	maxRoute    = 256
)

var (
	marchReqType = wire.Type{ID: 0x03000101, Name: "MarchReq", Codec: codec{}}
	marchRspType = wire.Type{ID: 0x03000102, Name: "MarchRsp", Codec: codec{}}
)

// A Tile is a square of the map.
type Tile struct{ X, Y int16 }

// A MarchReq orders an army along a route of up to 256 tiles.
type MarchReq struct{ fb.MarchReq }

// NewMarchReq builds a request.
func NewMarchReq(army string, route ...Tile) *MarchReq {
	b := flatbuffers.NewBuilder(0)
	name := b.CreateString(army)
	fb.MarchReqStartRouteVector(b, len(route))
	for _, tile := range slices.Backward(route) { // a builder works from the end
		fb.CreateTile(b, tile.X, tile.Y)
	}
	tiles := b.EndVector(len(route))
	fb.MarchReqStart(b)
	fb.MarchReqAddArmy(b, name)
	fb.MarchReqAddRoute(b, tiles)
	b.Finish(fb.MarchReqEnd(b))
	return open(new(MarchReq), b.FinishedBytes())
}

// WireType returns the message's id and how it travels.
func (*MarchReq) WireType() *wire.Type { return &marchReqType }

// NewResponse returns an empty response to this request.
func (*MarchReq) NewResponse() *MarchRsp { return new(MarchRsp) }

func (m *MarchReq) verify() error {
	if n := len(m.Army()); n > maxArmyName {
		return fmt.Errorf("flatbuffers: an army's name has %d bytes; the limit is %d", n, maxArmyName)
	}
	n := m.RouteLength()
	if n < 0 || n > maxRoute {
		return fmt.Errorf("flatbuffers: a route has %d tiles; the limit is %d", uint32(n), maxRoute)
	}
	var tile fb.Tile
	for i := range n {
		m.Route(&tile, i)
		tile.X()
		tile.Y()
	}
	return nil
}

// A MarchRsp says how many steps the march takes.
type MarchRsp struct{ fb.MarchRsp }

// NewMarchRsp builds a response.
func NewMarchRsp(steps uint32) *MarchRsp {
	b := flatbuffers.NewBuilder(0)
	fb.MarchRspStart(b)
	fb.MarchRspAddSteps(b, steps)
	b.Finish(fb.MarchRspEnd(b))
	return open(new(MarchRsp), b.FinishedBytes())
}

// WireType returns the message's id and how it travels.
func (*MarchRsp) WireType() *wire.Type { return &marchRspType }

func (m *MarchRsp) verify() error {
	m.Steps()
	return nil
}
