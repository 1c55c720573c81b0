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
