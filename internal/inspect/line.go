package inspect

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/wire"
)

// A Line is one message, lane packet or fault. docs/debugging.md explains the fields.
type Line struct {
	Time string `json:"time,omitempty"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`

	Offset int64  `json:"offset"`
	ID     string `json:"id,omitempty"`
	Type   string `json:"type,omitempty"`
	Lane   uint32 `json:"lane,omitempty"`
	Packet uint64 `json:"packet,omitempty"`

	Seq         uint32  `json:"seq,omitempty"`
	Ack         uint64  `json:"ack,omitempty"`
	Call        uint64  `json:"call,omitempty"`
	Seat        uint64  `json:"seat,omitempty"`
	Class       string  `json:"class,omitempty"`
	Key         *uint64 `json:"key,omitempty"`
	Stamp       uint64  `json:"stamp,omitempty"`
	Batched     bool    `json:"batched,omitempty"`
	Fragment    bool    `json:"fragment,omitempty"`
	Fragments   int     `json:"fragments,omitempty"`
	Compression string  `json:"compression,omitempty"`
	Sealed      bool    `json:"sealed,omitempty"`
	Bytes       int     `json:"bytes,omitempty"`

	Changed []string        `json:"changed,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
	Unknown []int           `json:"unknown_fields,omitempty"`
	Hex     string          `json:"hex,omitempty"`
	Fault   string          `json:"fault,omitempty"`
}

// Datagram returns the line of a lane packet, or nil if b is none.
func Datagram(b []byte) *Line {
	id, ok := lane.ParseID(b)
	if !ok {
		return nil
	}
	// A lane is replaced long before its numbers get this high.
	if number := binary.LittleEndian.Uint64(b[5:]); number > 0 && number < 1<<32 {
		return &Line{Type: "LanePacket", Lane: id, Packet: number, Sealed: true, Bytes: len(b)}
	}
	return nil
}

var classNames = [...]string{wire.Realtime: "realtime", wire.Soft: "soft", wire.Notice: "notice"}

func (l *Line) describe(c *catalog.Catalog, m *frame.Message) {
	l.ID, l.Type, l.Class = m.ID.String(), c.Name(m.ID), classNames[m.Class]
	l.Call, l.Seat, l.Stamp, l.Fragment, l.Sealed, l.Bytes = m.Call, m.Seat, m.Stamp, m.Fragment, m.Sealed, len(m.Body)
	if m.Keyed {
		l.Key = new(m.Key)
	}
	if m.Fragment || m.Sealed {
		return
	}
	body := m.Body
	if codec := compress.Codec(m.Codec); codec != compress.None {
		var err error
		l.Compression = codec.String()
		if body, err = codec.Inflate(nil, m.Body, maxMessage); err != nil {
			l.Hex, l.Fault = hex.EncodeToString(m.Body), fmt.Sprintf("the body does not inflate as %v: %v", codec, err)
			return
		}
	}
	if err := l.show(c, m, body); err != nil {
		l.Hex, l.Fault = hex.EncodeToString(body), fmt.Sprintf("the body is no %s: %v", l.Type, err)
	}
}

// numbered names the varints that the bodies of transfers start with.
var numbered = map[string][]string{
	"BulkData": {"transfer", "offset"},
	"BulkAck":  {"transfer", "received", "limit", "timeUs"},
}

var errVarint = errors.New("a varint is cut short")

func (l *Line) show(c *catalog.Catalog, m *frame.Message, body []byte) (err error) {
	typ := c.ByID(m.ID)
	switch names := numbered[catalog.Unschemed[m.ID]]; {
	case m.Error:
		l.Error, _, err = c.Error.Show(body)
	case m.ID == frame.Settle:
		var stamps []uint64
		if stamps, _, err = varints(body, -1); err == nil {
			l.Body, err = json.Marshal(map[string]any{"stamps": stamps})
		}
	case names != nil:
		values, _, err := varints(body, len(names))
		if err != nil {
			return err
		}
		fields := make(map[string]uint64)
		for i, name := range names {
			fields[name] = values[i]
		}
		l.Body, err = json.Marshal(fields)
		return err
	case typ == nil:
		l.Hex = hex.EncodeToString(body)
	case m.ID.Kind() == wire.Sync:
		if body, err = l.readChanged(typ.Desc.Fields(), body); err != nil {
			return err
		}
		fallthrough
	default:
		l.Body, l.Unknown, err = typ.Show(body)
	}
	return err
}

func (l *Line) readChanged(fields protoreflect.FieldDescriptors, update []byte) (rest []byte, _ error) {
	count, rest, err := varints(update, 1)
	if err != nil || count[0] > uint64(len(rest)) {
		return nil, errVarint
	}
	numbers, rest, err := varints(rest, int(count[0]))
	for _, number := range numbers {
		name := strconv.FormatUint(number, 10)
		if field := fields.ByNumber(protoreflect.FieldNumber(number)); field != nil {
			name = field.JSONName()
		}
		l.Changed = append(l.Changed, name)
	}
	return rest, err
}

// varints reads count of them, or all of b if count is negative.
func varints(b []byte, count int) (values []uint64, rest []byte, _ error) {
	for len(values) < count || count < 0 && len(b) > 0 {
		v, n := binary.Uvarint(b)
		if n <= 0 {
			return nil, nil, errVarint
		}
		values, b = append(values, v), b[n:]
	}
	return values, b, nil
}
