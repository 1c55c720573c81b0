package main

import (
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/evenstep/evenstep/wire"
)

// The tests in C have the same ids.
type (
	echoReq   struct{ wire.Bytes }
	echoRsp   struct{ wire.Bytes }
	secretReq struct{ wire.Bytes }
	secretRsp struct{ wire.Bytes }
	control   struct{ wire.Bytes }
	realtime  struct{ wire.Bytes }
	soft      struct{ wire.Bytes }
	notice    struct{ wire.Bytes }
	file      struct{ wire.Bytes }
	board     struct{ wrapperspb.StringValue }
	lobby     struct{ wire.Bytes }
	startReq  struct{ wire.Bytes }
	startRsp  struct{ wire.Bytes }
)

var (
	echoReqType   = wire.Type{ID: 0x09000101, Name: "echoReq", Codec: wire.Raw()}
	echoRspType   = wire.Type{ID: 0x09000102, Name: "echoRsp", Codec: wire.Raw()}
	secretReqType = wire.Type{ID: 0x09000201, Name: "secretReq", Codec: wire.Raw(), Sealed: true}
	secretRspType = wire.Type{ID: 0x09000202, Name: "secretRsp", Codec: wire.Raw(), Sealed: true}
	controlType   = wire.Type{ID: 0x09000303, Name: "control", Codec: wire.Raw()}
	realtimeType  = wire.Type{ID: 0x09000403, Name: "realtime", Codec: wire.Raw(), Class: wire.Realtime}
	softType      = wire.Type{ID: 0x09000503, Name: "soft", Codec: wire.Raw(), Class: wire.Soft}
	noticeType    = wire.Type{ID: 0x09000603, Name: "notice", Codec: wire.Raw(), Class: wire.Notice}
	fileType      = wire.Type{ID: 0x09000703, Name: "file", Codec: wire.Raw(), Class: wire.Bulk}
	boardType     = wire.Type{ID: 0x09000804, Name: "board"}
	lobbyType     = wire.Type{ID: 0x09000903, Name: "lobby", Codec: wire.Raw()}
	startReqType  = wire.Type{ID: 0x03000101, Name: "startReq", Codec: wire.Raw()}
	startRspType  = wire.Type{ID: 0x03000102, Name: "startRsp", Codec: wire.Raw()}
)

func (*echoReq) WireType() *wire.Type   { return &echoReqType }
func (*echoRsp) WireType() *wire.Type   { return &echoRspType }
func (*secretReq) WireType() *wire.Type { return &secretReqType }
func (*secretRsp) WireType() *wire.Type { return &secretRspType }
func (*control) WireType() *wire.Type   { return &controlType }
func (*realtime) WireType() *wire.Type  { return &realtimeType }
func (*soft) WireType() *wire.Type      { return &softType }
func (*notice) WireType() *wire.Type    { return &noticeType }
func (*file) WireType() *wire.Type      { return &fileType }
func (*board) WireType() *wire.Type     { return &boardType }
func (*lobby) WireType() *wire.Type     { return &lobbyType }
func (*startReq) WireType() *wire.Type  { return &startReqType }
func (*startRsp) WireType() *wire.Type  { return &startRspType }
