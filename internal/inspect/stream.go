// Package inspect turns the captured bytes of a connection into lines that
// people can read. It does no I/O, and takes any input.
package inspect

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

const (
	// maxMessage is the most that a server can be set to allow, and a seal.
	maxMessage = 8<<20 + 32
	// maxFaults bounds the searches for a next frame, each of which may cost a checksum.
	maxFaults = 100
)

var magic = []byte{0x4D, 0x47}

// A Stream reads one direction of one connection: bare frames, or a WebSocket.
// Offsets count its bytes from 0, those of the WebSocket included.
type Stream struct {
	catalog *catalog.Catalog
	emit    func(*Line)

	carrier carrier
	buf     []byte // the frames' bytes that are not yet read
	at      int64  // how many came before buf
	lost    bool   // since the last fault, no frame has been whole
	faults  int
	pieces  [wire.Notice + 1]unfinished
}

// NewStream returns a Stream that calls emit for each message and each fault.
func NewStream(c *catalog.Catalog, emit func(*Line)) *Stream {
	return &Stream{catalog: c, emit: emit}
}

// Write takes the next bytes. It never fails.
func (s *Stream) Write(b []byte) (int, error) {
	if s.faults < maxFaults {
		s.carrier.unwrap(s, b)
		s.readFrames()
	}
	return len(b), nil
}

// Gap notes that bytes are missing from the capture, and reads on at the next frame.
func (s *Stream) Gap(missing int) {
	s.fault(s.carrier.at+int64(len(s.carrier.buf)), "the capture lacks %d bytes here", missing)
	s.consume(len(s.buf))
	s.carrier.skip(missing, s.at)
	s.lost, s.pieces = true, [len(s.pieces)]unfinished{}
}

// End reports what the input left unfinished.
func (s *Stream) End() {
	s.carrier.end(s)
	s.readFrames()
	switch {
	case len(s.buf) >= frame.HeaderSize:
		s.fault(s.offset(0), "the input ends inside a frame: it has %d of %d bytes", len(s.buf), frameSize(s.buf))
	case len(s.buf) > 0 && !s.lost:
		s.fault(s.offset(0), "the input ends inside a frame's header: it has %d of %d bytes", len(s.buf), frame.HeaderSize)
	}
	for _, p := range s.pieces {
		if p.count > 0 {
			s.fault(p.offset, "the input ends inside the message %v, after %d fragments", p.id, p.count)
		}
	}
}

func (s *Stream) fault(offset int64, format string, args ...any) {
	if s.faults++; s.faults > maxFaults {
		return
	}
	text := fmt.Sprintf(format, args...)
	if s.faults == maxFaults {
		text += fmt.Sprintf("; that makes %d faults, so the rest is left out", maxFaults)
	}
	s.emit(&Line{Offset: offset, Fault: text})
}

// offset returns where buf[i] was in the input.
func (s *Stream) offset(i int) int64 { return s.carrier.offset(s.at + int64(i)) }

func (s *Stream) consume(n int) {
	s.buf, s.at = s.buf[n:], s.at+int64(n)
	s.carrier.forget(s.at)
}

func frameSize(header []byte) int64 {
	return frame.HeaderSize + int64(binary.LittleEndian.Uint32(header[12:]))
}

func (s *Stream) readFrames() {
	for len(s.buf) >= len(magic) && s.faults < maxFaults {
		if !bytes.HasPrefix(s.buf, magic) {
			s.skipToMagic()
			continue
		}
		if len(s.buf) < frame.HeaderSize {
			return
		}
		// A decoder for each frame, since one of its faults is final.
		var d frame.Decoder
		var f frame.Frame
		d.Allow(maxMessage)
		size := frameSize(s.buf)
		if size <= int64(len(s.buf)) {
			d.Feed(s.buf[:size])
		} else {
			d.Feed(s.buf[:frame.HeaderSize])
		}
		switch {
		case d.Next(&f):
			s.readFrame(&f, int(size))
			s.consume(int(size))
			s.lost = false
		case d.Err() == nil:
			return
		default:
			s.fault(s.offset(0), "%s", explain(d.Err(), s.buf))
			s.consume(len(magic))
			s.lost = true
		}
	}
}

func (s *Stream) skipToMagic() {
	if !s.lost {
		s.fault(s.offset(0), "a frame starts with 4d 47, and this is % x", s.buf[:len(magic)])
	}
	next := bytes.Index(s.buf, magic)
	if next < 0 {
		next = len(s.buf) - 1
	}
	s.consume(next)
	s.lost = true
}

func explain(err *wire.Error, header []byte) string {
	switch {
	case err.Is(wire.ErrVersion):
		return fmt.Sprintf("the frame has wire version %d, and only 1 is known", header[2])
	case err.Is(wire.ErrTooLarge):
		return fmt.Sprintf("the frame claims %d bytes, more than any server allows", frameSize(header))
	case err.Is(wire.ErrBadChecksum):
		return "the frame's checksum is wrong"
	}
	return "the frame's flags or envelope are malformed"
}

func (s *Stream) readFrame(f *frame.Frame, size int) {
	line := Line{Offset: s.offset(0), Seq: f.Seq, Ack: f.Ack}
	if !f.Batch {
		s.readMessage(line, &f.Message)
		return
	}
	var m frame.Message
	for records := f.Body; len(records) > 0; line.Ack = 0 {
		line.Offset, line.Batched = s.offset(size-len(records)), true
		n := frame.ParseRecord(&m, records)
		if n == 0 {
			s.fault(line.Offset, "a record of the batch is malformed")
			return
		}
		s.readMessage(line, &m)
		if records = records[n:]; line.Seq != 0 {
			line.Seq = frame.Seq(uint64(line.Seq) + 1)
		}
	}
}

// An unfinished message is the fragments of one class so far.
type unfinished struct {
	id     wire.ID
	offset int64
	count  int
	body   []byte
}

func (s *Stream) readMessage(line Line, m *frame.Message) {
	if p := &s.pieces[m.Class]; line.Seq != 0 {
		if p.count > 0 && (p.id != m.ID || len(p.body)+len(m.Body) > maxMessage) {
			s.fault(line.Offset, "this does not continue the fragments of %v, or makes them too large", p.id)
			*p = unfinished{}
		}
		if m.Fragment && p.count == 0 {
			p.id, p.offset = m.ID, line.Offset
		}
		if m.Fragment || p.count > 0 {
			p.count, p.body = p.count+1, append(p.body, m.Body...)
		}
		if !m.Fragment && p.count > 0 {
			line.Fragments, m.Body = p.count, p.body
			*p = unfinished{}
		}
	}
	line.describe(s.catalog, m)
	s.emit(&line)
}
