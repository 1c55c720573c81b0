package trunk

import (
	"encoding/binary"
	"math"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/varint"
)

// The first message each way is a hello: the oldest and the newest version that
// its sender speaks, as varints, then bytes that this version ignores. The
// newest that both speak applies.
const (
	oldestVersion = 1
	newestVersion = 1
)

// Every later message is a batch of whole frames:
//
//	type (1 byte) | length of the payload (varint) | payload
//
// A frame of an unknown type is skipped. Each side numbers its own calls.
const (
	frameRecord  = 1 // kind (1 byte) | body
	frameCall    = 2 // id (varint) | length of the method (1 byte) | method | body
	frameAnswer  = 3 // id | body
	frameError   = 4 // id | syspb.Error
	frameCancel  = 5 // id
	framePing    = 6 // answered by framePong
	framePong    = 7
	frameLeaving = 8 // the sender is closing; answered by frameTaken
	frameTaken   = 9 // every frame before frameLeaving has been taken
)

const (
	maxMethod  = math.MaxUint8
	maxHeader  = 1 + binary.MaxVarintLen32
	maxMessage = fleet.MaxRecord + 1024 // one frame, with room for any prefix
)

func hello(oldest, newest uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(nil, oldest), newest)
}

func checkHello(message []byte) error {
	r := varint.Reader{Rest: message}
	oldest, newest := r.Uint(math.MaxUint32), r.Uint(math.MaxUint32)
	switch {
	case r.Bad || oldest > newest:
		return reasonMalformed.because("the stream does not open with a hello")
	case oldest > newestVersion || newest < oldestVersion:
		return reasonVersion.because("the peer speaks versions %d to %d and this node %d to %d; upgrade through a release in between",
			oldest, newest, oldestVersion, newestVersion)
	}
	return nil
}

// appendFrame adds a frame whose payload is the three parts.
func appendFrame(batch []byte, typ byte, prefix, head, body []byte) []byte {
	batch = binary.AppendUvarint(append(batch, typ), uint64(len(prefix)+len(head)+len(body)))
	return append(append(append(batch, prefix...), head...), body...)
}

// A frame points into its batch.
type frame struct {
	typ, kind    byte
	id           uint64
	method, body []byte
}

// read fills in the fields that the first frame's type has, and returns what
// follows it in batch.
func (f *frame) read(batch []byte) (rest []byte, ok bool) {
	outer := varint.Reader{Rest: batch}
	f.typ = outer.Byte()
	r := varint.Reader{Rest: outer.Bytes(outer.Uint(maxMessage))}
	switch f.typ {
	case frameRecord:
		f.kind = r.Byte()
	case frameCall:
		f.id = r.Uint(math.MaxUint64)
		f.method = r.Bytes(uint64(r.Byte()))
	case frameAnswer, frameError, frameCancel:
		f.id = r.Uint(math.MaxUint64)
	}
	f.body = r.Rest
	return outer.Rest, !outer.Bad && !r.Bad && len(f.body) <= fleet.MaxRecord
}
