package link

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/seal"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// Version is the protocol version that hello offers.
const Version = 1

// NoTransfers is the feature of a client that cannot receive transfers.
const NoTransfers = "no_transfers"

// ResumeProof returns the proof that req must carry.
func ResumeProof(secret []byte, req *syspb.ResumeReq) []byte {
	text := append([]byte("evenstep resume"), req.SessionId...)
	for _, n := range [...]uint64{req.Attempt, req.Epoch, req.Received} {
		text = binary.LittleEndian.AppendUint64(text, n)
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(text)
	return mac.Sum(nil)
}

// A System message is one of the protocol's own.
type System interface {
	wire.Message
	MarshalVT() ([]byte, error)
}

// Encode returns m as a message to queue.
func Encode(m System) *frame.Message {
	body, _ := m.MarshalVT() // generated code without oneofs has no way to fail
	return &frame.Message{ID: m.WireType().ID, Body: body}
}

// AppendSystem appends m as an unnumbered frame.
func AppendSystem(dst []byte, m System) []byte {
	return frame.Append(dst, &frame.Frame{Message: *Encode(m)})
}

// AppendSealed is AppendSystem, sealed unless keys is nil.
func AppendSealed(dst []byte, m System, keys *seal.Keys) []byte {
	f := frame.Frame{Message: *Encode(m)}
	if f.Sealed = keys != nil; f.Sealed {
		f.Body = keys.Seal(nil, &f.Message)
	}
	return frame.Append(dst, &f)
}

// OpenSystem undoes AppendSealed. It reports false if m does not open, or is
// sealed where it must not be, or the reverse.
func OpenSystem(m *frame.Message, keys *seal.Keys) bool {
	return m.Sealed == (keys != nil) && (keys == nil || keys.Open(m))
}

// AppendClose appends the frame that gives the reason for closing.
func AppendClose(dst []byte, reason *wire.Error, final bool) []byte {
	return AppendSystem(dst, &syspb.Close{Reason: ErrorToWire(reason), Final: final})
}

// Refusal returns the message that answers the message id with err.
func Refusal(id wire.ID, call uint64, err *wire.Error) *frame.Message {
	if id.Kind() == wire.Request {
		id = id.WithKind(wire.Response)
	}
	body, _ := ErrorToWire(err).MarshalVT()
	return &frame.Message{ID: id, Error: true, Call: call, Body: body}
}

// ParseRefusal decodes the body of a message that has the error mark.
func ParseRefusal(body []byte) *wire.Error {
	var e syspb.Error
	if e.UnmarshalVT(body) != nil {
		return wire.ErrBadBody
	}
	return ErrorFromWire(&e)
}

// ErrorToWire converts err for sending.
func ErrorToWire(err *wire.Error) *syspb.Error {
	return &syspb.Error{Code: uint32(err.Code), Key: strings.ToValidUTF8(err.Key, "\uFFFD"), Args: err.Args}
}

// ErrorFromWire converts a received error, which may be nil.
func ErrorFromWire(e *syspb.Error) *wire.Error {
	if e == nil {
		return wire.ErrDisconnected
	}
	return &wire.Error{Code: wire.Code(e.Code), Key: e.Key, Args: e.Args}
}
