// Package game is what the Evenstep server and its load agree on: the messages,
// the kinds of room, login tokens, the world's map and the battles' simulation.
package game

import (
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/evenstep/evenstep/wire"
)

//go:generate go run -C ../../.. ./cmd/evenstep gen bench/internal/game

const (
	// RoomKind is the room of the fan-out.
	RoomKind = "bench"
	// TableKind is a room that only fills up, with TableSize members.
	TableKind, TableSize = "table", 10
	// WorldKind is the world.
	WorldKind = "plain"
	// TokenKey signs logins. It guards nothing: the server is on loopback.
	TokenKey = "a key for benchmarks and nothing else"
)

// Token returns the login of the user "player-INDEX".
func Token(index int) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Subject:   "player-" + strconv.Itoa(index),
		ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).SignedString([]byte(TokenKey))
}

// The ids of the raw messages.
const (
	EchoReqID wire.ID = 0x09000101
	EchoRspID wire.ID = 0x09000102
	AimID     wire.ID = 0x09000403
	SayID     wire.ID = 0x09000303
	EnlistID  wire.ID = 0x09000503
	LitterID  wire.ID = 0x09000603
)

var (
	echoReqType = wire.Type{ID: EchoReqID, Name: "EchoReq", Codec: wire.Raw()}
	echoRspType = wire.Type{ID: EchoRspID, Name: "EchoRsp", Codec: wire.Raw()}
	aimType     = wire.Type{ID: AimID, Name: "Aim", Class: wire.Realtime, Keyless: true, Codec: wire.Raw()}
	enlistType  = wire.Type{ID: EnlistID, Name: "Enlist", Codec: wire.Raw()}
	litterType  = wire.Type{ID: LitterID, Name: "Litter", Codec: wire.Raw()}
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

// Enlist asks for a place in the next battle.
type Enlist struct{ wire.Bytes }

// WireType implements [wire.Message].
func (*Enlist) WireType() *wire.Type { return &enlistType }

// Litter has a handler make garbage.
type Litter struct{ wire.Bytes }

// WireType implements [wire.Message].
func (*Litter) WireType() *wire.Type { return &litterType }
