// This program prints what the code generated from testdata/game does.
package main

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/game/pb"
	itempb "github.com/evenstep/evenstep/game/pb/items"
	_ "github.com/evenstep/evenstep/internal/syspb" // start-up panics if names clash
	"github.com/evenstep/evenstep/wire"
)

var (
	_ wire.Call[*pb.ShopBuyRsp]  = (*pb.ShopBuyReq)(nil)
	_ wire.Call[*pb.MailReadRsp] = (*pb.Mail_ReadReq)(nil)
)

func main() {
	for _, m := range []wire.Message{
		(*pb.ShopBuyReq)(nil), new(pb.ShopBuyReq).NewResponse(), new(pb.ChatSay), new(pb.Hand),
		new(pb.Mail_ReadReq), new(pb.MailReadRsp), new(pb.Object),
	} {
		t := m.WireType()
		fmt.Println(t.ID, t.Name, t.Class, t.Rate, wire.CodecOf(m).Name(), t == m.WireType())
	}

	for _, m := range []wire.Message{
		&pb.Move{Unit_2DId: -1}, &pb.Score{ValueOf: proto.Uint64(1 << 63)}, new(pb.Score), &pb.Ready{Reset_: true}, new(pb.Ready),
		&pb.Flag{Team: pb.Flag_NOBODY}, new(pb.Emote), new(pb.Badge), new(pb.Asset), new(pb.MailReadRsp),
	} {
		t, key := m.WireType(), "-"
		if keyed, ok := m.(wire.Keyed); ok {
			key = fmt.Sprintf("%x", keyed.WireKey())
		}
		fmt.Println(t.Name, "class", t.Class, "key", key, "keyless", t.Keyless, "compression", t.Compression, "sealed", t.Sealed)
	}

	body, err := wire.Protobuf().Encode(nil, &pb.ShopBuyReq{Item: &itempb.Item{Name: proto.String("剑")}})
	var got pb.ShopBuyReq
	fmt.Println(err, wire.Protobuf().Decode(body, &got), got.Item.GetName(), got.Item.GetCount())

	// Our options are gone from the descriptors; others stay.
	fmt.Println(proto.Size(got.ProtoReflect().Descriptor().Options()), proto.Size(new(pb.Hand).ProtoReflect().Descriptor().Options()),
		proto.GetExtension(got.Item.ProtoReflect().Descriptor().Options(), itempb.E_Table))
	for i, imports := 0, pb.File_shop_proto.Imports(); i < imports.Len(); i++ {
		fmt.Println(imports.Get(i).Path(), imports.Get(i).IsPublic)
	}
}
