// Package game is what the Evenstep server and its load agree on: the messages,
// the kind of room and the key of login tokens.
package game

import "github.com/evenstep/evenstep/wire"

//go:generate go run -C ../../.. ./cmd/evenstep gen bench/internal/game

const (
	// RoomKind is the room of the fan-out.
	RoomKind = "bench"
	// TokenKey signs logins. It guards nothing: the server is on loopback.
	TokenKey = "a key for benchmarks and nothing else"
)

// The ids of the raw messages.
const (
	EchoReqID wire.ID = 0x09000101
	EchoRspID wire.ID = 0x09000102
	AimID     wire.ID = 0x09000403
	SayID     wire.ID = 0x09000303
)

var (
	echoReqType = wire.Type{ID: EchoReqID, Name: "EchoReq", Codec: wire.Raw()}
	echoRspType = wire.Type{ID: EchoRspID, Name: "EchoRsp", Codec: wire.Raw()}
	aimType     = wire.Type{ID: AimID, Name: "Aim", Class: wire.Realtime, Keyless: true, Codec: wire.Raw()}
	sayType     = wire.Type{ID: SayID, Name: "Say", Class: wire.Control, Codec: wire.Raw()}
)

// EchoReq asks for its bytes back.
type EchoReq struct{ wire.Bytes }

// WireType implements [wire.Message].
func (*EchoReq) WireType() *wire.Type { return &echoReqType }

// NewResponse implements [wire.Call].
func (*EchoReq) NewResponse() *EchoRsp { return new(EchoRsp) }

// EchoRsp answers [EchoReq].
type EchoRsp struct{ wire.Bytes }

// WireType implements [wire.Message].
func (*EchoRsp) WireType() *wire.Type { return &echoRspType }

// Aim is a realtime message that the server sends back. It is keyless, so that
// none replaces another and each can be counted.
type Aim struct{ wire.Bytes }

// WireType implements [wire.Message].
func (*Aim) WireType() *wire.Type { return &aimType }

// Say goes from a member to the room, and on to the other members.
type Say struct{ wire.Bytes }

// WireType implements [wire.Message].
func (*Say) WireType() *wire.Type { return &sayType }
