package flatbuffers

import (
	"errors"
	"fmt"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/evenstep/evenstep/wire"
)

// A table is a message that embeds a type which flatc generated, and so is read
// in place.
type table interface {
	flatbuffers.FlatBuffer
	// verify reads every field, and holds strings and vectors to their limits.
	// Go's FlatBuffers runtime has no verifier: an accessor panics on a bad
	// offset, and believes any length. After verify, none can.
	verify() error
}

var errOutOfBounds = errors.New("flatbuffers: an offset points outside the body")

// codec is the wire.Codec of every table.
type codec struct{}

func (codec) Name() string { return "flatbuffers" }

func (codec) Encode(dst []byte, m wire.Message) ([]byte, error) {
	body := m.(table).Table().Bytes
	if len(body) == 0 {
		return dst, fmt.Errorf("flatbuffers: this %s has no buffer; make it with its New function", m.WireType().Name)
	}
	return append(dst, body...), nil
}

func (codec) Decode(body []byte, m wire.Message) (err error) {
	t := m.(table)
	defer func() {
		if recover() != nil {
			err = errOutOfBounds
		}
	}()
	// The body is only on loan. Clip keeps accessors out of the copy's slack.
	open(t, slices.Clip(slices.Clone(body)))
	return t.verify()
}

func (codec) Describe(m wire.Message) string {
	return fmt.Sprintf("%d bytes", len(m.(table).Table().Bytes))
}

// open points t at the root of buffer.
func open[T table](t T, buffer []byte) T {
	t.Init(buffer, flatbuffers.GetUOffsetT(buffer))
	return t
}
