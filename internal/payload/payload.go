// Package payload turns a typed message into the form that a link sends, and
// back: its codec, its class and key, and compression.
package payload

import (
	"errors"
	"fmt"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/wire"
)

// Limit returns the bound on a body of the class, given that on any message.
func Limit(class wire.Class, maxMessage int) int {
	if class == wire.Realtime || class == wire.Soft {
		return min(maxMessage, latest.MaxBody)
	}
	return maxMessage
}

// Check returns an error if typ's options contradict each other.
func Check(typ *wire.Type) error {
	switch {
	case typ.Class > wire.Bulk, typ.Class != wire.Control && typ.ID.Kind() != wire.Notify:
		return fmt.Errorf("%s (%v) has a class that does not fit: only a notify may be other than Control", typ.Name, typ.ID)
	case typ.Keyless && typ.Class != wire.Realtime:
		return fmt.Errorf("%s (%v) is Keyless, which only a Realtime message may be", typ.Name, typ.ID)
	}
	return nil
}

// EncodeBody replaces buf's contents with the body of msg, whose type is typ.
func EncodeBody(buf *bufpool.Buffer, msg wire.Message, typ *wire.Type, maxMessage int) error {
	codec := typ.Codec
	if codec == nil {
		codec = wire.Protobuf()
	}
	body, err := codec.Encode(buf.B[:0], msg)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", typ.Name, err)
	}
	buf.B = body
	if limit := Limit(typ.Class, maxMessage); len(body) > limit {
		return fmt.Errorf("%s has %d bytes; see the server's Limits.MessageBytes: %w", typ.Name, len(body), wire.ErrTooLarge.With("limit", limit))
	}
	return nil
}

// Encode makes m the uncompressed form of msg, with its body in buf.
func Encode(m *frame.Message, buf *bufpool.Buffer, msg wire.Message, maxMessage int) error {
	typ := msg.WireType()
	if err := EncodeBody(buf, msg, typ, maxMessage); err != nil {
		return err
	}
	*m = frame.Message{ID: typ.ID, Class: typ.Class, Sealed: typ.Sealed, Body: buf.B}
	if m.Keyed = !m.Numbered() && !typ.Keyless; m.Keyed {
		if keyed, ok := msg.(wire.Keyed); ok {
			m.Key = keyed.WireKey()
		}
	}
	return nil
}

// Compressible reports whether compressing m is worth a try. A sealed body is
// never compressed, since its length would tell of its contents.
func Compressible(m *frame.Message, choice wire.Compression) bool {
	switch {
	case len(m.Body) < 64, choice == wire.CompressNever, m.Sealed, frame.Core(m.ID):
		return false
	}
	return len(m.Body) > 256 || choice == wire.CompressFrom64
}

// Compress points m at a compressed body, if that is called for and is smaller.
// The body goes at the end of buf, which may hold the original.
func Compress(m *frame.Message, buf *bufpool.Buffer, choice wire.Compression, codec compress.Codec) {
	if codec == compress.None || !Compressible(m, choice) {
		return
	}
	start := len(buf.B)
	if packed, smaller := codec.Append(buf.B, m.Body); smaller {
		buf.B, m.Body, m.Codec = packed, packed[start:], uint8(codec)
	}
}

// Inflate points m at its original body, which goes into buf if m is
// compressed. agreed is the session's codec.
func Inflate(m *frame.Message, buf *bufpool.Buffer, agreed compress.Codec, maxMessage int) *wire.Error {
	limit := Limit(m.Class, maxMessage)
	switch {
	case len(m.Body) > limit:
		return wire.ErrTooLarge.With("limit", limit)
	case m.Codec == 0:
		return nil
	case compress.Codec(m.Codec) != agreed:
		return wire.ErrBadBody.With("cause", "codec")
	}
	body, err := agreed.Inflate(buf.B[:0], m.Body, limit)
	switch {
	case errors.Is(err, compress.ErrTooLarge):
		return wire.ErrTooLarge.With("limit", limit)
	case err != nil:
		return wire.ErrBadBody.With("cause", "compression")
	}
	buf.B, m.Body, m.Codec = body, body, 0
	return nil
}

// Codecs returns the codecs that a configuration names: all of them for nil,
// and none for "none".
func Codecs(names []string) ([]compress.Codec, error) {
	if len(names) == 0 {
		return []compress.Codec{compress.LZ4, compress.Zstd, compress.Zlib, compress.Snappy}, nil
	}
	var codecs []compress.Codec
	for _, name := range names {
		if codec, ok := compress.Parse(name); ok && codec != compress.None {
			codecs = append(codecs, codec)
		} else if name != "none" {
			return nil, fmt.Errorf(`%q is no codec; use "lz4", "zstd", "zlib", "snappy" or "none"`, name)
		}
	}
	return codecs, nil
}
