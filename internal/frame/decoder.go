package frame

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/wire"
)

// MaxSkip bounds the search for a magic, from one whole frame to the next.
const MaxSkip = 4096

// A Decoder cuts a stream into frames. The zero Decoder has the size limit of
// a connection that has not logged in.
type Decoder struct {
	data       []byte          // not yet decoded: in the caller's buffer, or in stash
	stash      *bufpool.Buffer // the start of a frame whose end has not come
	maxMessage int
	skipped    int
	started    bool // the stream is known not to be HTTP
	err        *wire.Error
}

// Allow raises the size limit to that for messages of maxMessage bytes.
func (d *Decoder) Allow(maxMessage int) { d.maxMessage = maxMessage }

// Feed adds bytes. They are borrowed until Next has returned false.
func (d *Decoder) Feed(b []byte) {
	if d.stash == nil {
		d.data = b
		return
	}
	d.stash.B = append(d.stash.B, b...)
	d.data = d.stash.B
}

// Err returns the fault that ended the stream, or nil.
func (d *Decoder) Err() *wire.Error { return d.err }

// Next fills f with the next frame, whose Body is valid until the next call.
// It returns false when it needs more bytes, or for good after a fault.
func (d *Decoder) Next(f *Frame) bool {
	if d.err == nil && d.findMagic() && d.decode(f) {
		return true
	}
	if d.err != nil {
		d.data = nil
	}
	d.keepRest()
	return false
}

// findMagic reports whether data now starts with a magic.
func (d *Decoder) findMagic() bool {
	if !d.started {
		// A page can make a browser post any bytes to any port. Searching
		// past the headers would run them as frames.
		isHTTP, known := BeginsLikeHTTP(d.data)
		if isHTTP {
			d.err = wire.ErrBadFrame.With("cause", "http")
		}
		if isHTTP || !known {
			return false
		}
		d.started = true
	}
	for len(d.data) >= 2 {
		if d.data[0] == magic0 && d.data[1] == magic1 {
			return true
		}
		if d.skipped == MaxSkip {
			d.err = wire.ErrBadFrame.With("cause", "magic")
			return false
		}
		d.skipped++
		d.data = d.data[1:]
	}
	return false
}

func (d *Decoder) decode(f *Frame) bool {
	if len(d.data) < HeaderSize {
		return false
	}
	header := d.data[:HeaderSize]
	if d.err = d.checkHeader(header); d.err != nil {
		return false
	}
	end := HeaderSize + int(binary.LittleEndian.Uint32(header[12:]))
	if len(d.data) < end {
		return false
	}
	body := d.data[HeaderSize:end]
	if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(header[16:]) {
		d.err = wire.ErrBadChecksum
		return false
	}
	f.ID = wire.ID(binary.LittleEndian.Uint32(header[4:]))
	f.Seq = binary.LittleEndian.Uint32(header[8:])
	f.Batch = header[3]&flagBatch != 0
	var ok bool
	f.Ack, ok = parseBody(&f.Message, header[3], body)
	if !ok || f.Batch && (f.ID != batch || header[3]&^(flagBatch|flagEnvelope) != 0 || len(f.Body) == 0 || len(f.Body) > MaxBatch) {
		d.err = wire.ErrBadFrame
		return false
	}
	d.data, d.skipped = d.data[end:], 0
	return true
}

func (d *Decoder) checkHeader(header []byte) *wire.Error {
	switch limit := max(d.maxMessage, MaxBatch) + maxEnvelope; {
	case header[2] != version:
		return wire.ErrVersion
	case header[3]&flagReserved != 0:
		return wire.ErrBadFrame.With("cause", "flags")
	case int64(binary.LittleEndian.Uint32(header[12:])) > int64(limit):
		return wire.ErrTooLarge.With("limit", limit)
	}
	return nil
}

// keepRest copies what is left out of the caller's buffer. Memory grows with
// the bytes that have come, never with the length that a header claims.
func (d *Decoder) keepRest() {
	switch {
	case len(d.data) == 0:
		if d.stash != nil {
			d.stash.Release()
		}
		d.stash, d.data = nil, nil
		return
	case d.stash == nil:
		d.stash = bufpool.Get()
	case len(d.data) == len(d.stash.B):
		return
	}
	d.stash.B = append(d.stash.B[:0], d.data...)
	d.data = d.stash.B
}

var httpStarts = bytes.Split([]byte("GET ,HEAD ,POST ,PUT ,DELETE ,CONNECT ,OPTIONS ,TRACE ,PATCH ,PRI "), []byte(","))

// BeginsLikeHTTP reports whether a stream that starts with b is an HTTP
// request. If known is false, only more bytes can tell.
func BeginsLikeHTTP(b []byte) (isHTTP, known bool) {
	known = true
	for _, start := range httpStarts {
		if bytes.HasPrefix(b, start) {
			return true, true
		}
		if bytes.HasPrefix(start, b) {
			known = false
		}
	}
	return false, known
}
