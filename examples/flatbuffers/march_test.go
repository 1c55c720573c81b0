package flatbuffers

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/wire"
)

func Example() {
	sent := NewMarchReq("north", Tile{0, 0}, Tile{3, 4})
	body, _ := wire.CodecOf(sent).Encode(nil, sent)

	var got MarchReq
	err := wire.CodecOf(&got).Decode(body, &got)
	fmt.Println(string(got.Army()), got.RouteLength(), err)
	fmt.Println(wire.CodecOf(&got).Decode(body[:10], new(MarchReq)))
	// Output:
	// north 2 <nil>
	// flatbuffers: an offset points outside the body
}

func order() *MarchReq { return NewMarchReq("north", Tile{0, 0}, Tile{3, -4}, Tile{-7, -4}) }

// A forgedReq is any bytes under MarchReq's id.
type forgedReq struct{ wire.Bytes }

var forgedType = wire.Type{ID: marchReqType.ID, Name: "MarchReq", Codec: wire.Raw()}

func (*forgedReq) WireType() *wire.Type   { return &forgedType }
func (*forgedReq) NewResponse() *MarchRsp { return new(MarchRsp) }

func hostileBodies() map[string][]byte {
	good := order().Table().Bytes
	claiming := func(tiles uint32) []byte {
		body := slices.Clone(good)
		binary.LittleEndian.PutUint32(body[bytes.Index(body, []byte{3, 0, 0, 0}):], tiles)
		return body
	}
	return map[string][]byte{
		"empty":                 nil,
		"root outside the body": {0xFF, 0xFF, 0xFF, 0x7F},
		"cut in the name":       good[:bytes.Index(good, []byte("north"))+4],
		"route past the end":    claiming(maxRoute),
		"four billion tiles":    claiming(0xFFFFFFFF),
		"long route":            NewMarchReq("", make([]Tile, maxRoute+1)...).Table().Bytes,
		"long name":             NewMarchReq(strings.Repeat("a", maxArmyName+1)).Table().Bytes,
	}
}

func TestTheServerRefusesHostileBuffersAndAnswersAGoodOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests()})
		evenstep.Handle(srv, March)
		c := evensteptest.Serve(t, srv).Connect(evensteptest.ClientOptions{})

		for name, body := range hostileBodies() {
			if _, err := client.Call(t.Context(), c.Client, &forgedReq{wire.Bytes{Data: body}}); !errors.Is(err, wire.ErrBadBody) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		rsp, err := client.Call(t.Context(), c.Client, order())
		if err != nil {
			t.Fatal(err)
		}
		if rsp.Steps() != 14 {
			t.Errorf("the march takes %d steps, want 14", rsp.Steps())
		}
	})
}

func TestADecodedMessageOutlivesItsBody(t *testing.T) {
	body := order().Table().Bytes
	var req MarchReq
	err := codec{}.Decode(body, &req)
	clear(body)
	if err != nil || string(req.Army()) != "north" {
		t.Errorf("got %q, %v", req.Army(), err)
	}
}

// Whatever decodes, the game can read without a panic.
func FuzzDecode(f *testing.F) {
	f.Add(order().Table().Bytes)
	for _, body := range hostileBodies() {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if req := new(MarchReq); (codec{}).Decode(body, req) == nil {
			if _, err := March(context.Background(), nil, req); err != nil || len(req.Army()) > maxArmyName {
				t.Fatalf("army %q, %v", req.Army(), err)
			}
		}
		if rsp := new(MarchRsp); (codec{}).Decode(body, rsp) == nil {
			rsp.Steps()
		}
	})
}
