// Package replayfile is the format of replays, as docs/replays.md specifies it:
// bytes in, bytes out. It uses no I/O, clock, fmt or compression library, so
// that a WebAssembly module can afford it; key frames pass through it packed.
package replayfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strconv"
)

// A file is the signature, the version and then chunks:
//
//	0    1 byte   kind
//	1    4 bytes  n, little endian
//	5    1 byte   the complement of the exclusive or of those five
//	6    n bytes  body
//	6+n  4 bytes  CRC-32 of the file so far, earlier CRCs left out
//
// Byte 5 tells a damaged length from a file that was cut short.
const (
	signature = "\x89EVR\r\n\x1a"
	version   = 1
	startSize = len(signature) + 1
	headSize  = 6
	sumSize   = 4
)

const (
	kindHeader   = 'H'
	kindInputs   = 'I'
	kindHashes   = 'S'
	kindKeyFrame = 'K'
	kindPlaces   = 'P'
	kindEnd      = 'E'
)

// Limits, which writing and reading both enforce.
const (
	MaxFileSize = 256 << 20
	// MaxMemory bounds the decoded inputs, hashes and places of one file.
	MaxMemory = 256 << 20
	// MaxTicks is above every tick's number: 77 hours at 60 Hz.
	MaxTicks = 1 << 24
	// MaxCommands is the most in one tick.
	MaxCommands = 1 << 16
	// MaxText is the longest id, name or reason, in bytes.
	MaxText = 4096
	// MaxData is the longest set-up data, and the longest description.
	MaxData = 16 << 20

	recordCost = 64 // what a hash, place or key frame counts towards MaxMemory
)

// What can be wrong with a file.
var (
	ErrCutShort = errors.New("the replay is cut short")
	ErrDamaged  = errors.New("the replay is damaged")
	ErrVersion  = errors.New("the replay is damaged or in a newer format")
)

type flaw struct {
	kind   error
	detail string
}

func (f *flaw) Error() string { return f.kind.Error() + ": " + f.detail }
func (f *flaw) Unwrap() error { return f.kind }

func itoa[T int | int32 | uint64](v T) string { return strconv.FormatInt(int64(v), 10) }

func check(head []byte) byte { return ^(head[0] ^ head[1] ^ head[2] ^ head[3] ^ head[4]) }

// appendChunk returns the chain's next CRC too.
func appendChunk(b []byte, sum uint32, kind byte, body []byte) ([]byte, uint32) {
	start := len(b)
	b = binary.LittleEndian.AppendUint32(append(b, kind), uint32(len(body)))
	b = append(append(b, check(b[start:])), body...)
	sum = crc32.Update(sum, crc32.IEEETable, b[start:])
	return binary.LittleEndian.AppendUint32(b, sum), sum
}

// chunks walks a file.
type chunks struct {
	data   []byte
	offset int
	sum    uint32
}

func openChunks(data []byte) (*chunks, error) {
	n := min(len(data), len(signature))
	switch {
	case string(data[:n]) != signature[:n]:
		return nil, &flaw{ErrDamaged, "it does not start as a replay does; it is another kind of file, or was copied as text"}
	case len(data) < startSize:
		return nil, &flaw{ErrCutShort, "it has only " + itoa(len(data)) + " bytes"}
	case data[n] != version:
		return nil, &flaw{ErrVersion, "it claims version " + itoa(int(data[n])) + ", and this build reads version " + itoa(version)}
	case len(data) > MaxFileSize:
		return nil, &flaw{ErrDamaged, "it is larger than " + itoa(MaxFileSize) + " bytes"}
	}
	return &chunks{data, startSize, crc32.ChecksumIEEE(data[:startSize])}, nil
}

func (c *chunks) next() (kind byte, body []byte, err error) {
	rest, at := c.data[c.offset:], "the chunk at byte "+itoa(c.offset)
	switch {
	case len(rest) == 0:
		return 0, nil, &flaw{ErrCutShort, "it stops at byte " + itoa(c.offset) + ", before the end of the match"}
	case len(rest) < headSize:
		return 0, nil, &flaw{ErrCutShort, "it stops inside " + at}
	case rest[5] != check(rest):
		return 0, nil, &flaw{ErrDamaged, at + " has a bad kind or length"}
	}
	size := uint64(binary.LittleEndian.Uint32(rest[1:]))
	if size+headSize+sumSize > uint64(len(rest)) {
		return 0, nil, &flaw{ErrCutShort, "it stops inside " + at}
	}
	end := headSize + int(size)
	c.sum = crc32.Update(c.sum, crc32.IEEETable, rest[:end])
	if c.sum != binary.LittleEndian.Uint32(rest[end:]) {
		return 0, nil, &flaw{ErrDamaged, at + " fails its checksum; it was changed, or does not belong after the one before"}
	}
	c.offset += end + sumSize
	return rest[0], rest[headSize:end:end], nil
}

// ModulePrefix is how much of a file ModuleOf needs.
const ModulePrefix = startSize + headSize + 32

// ModuleOf returns the module's hash from the start of a file, unchecked.
func ModuleOf(prefix *[ModulePrefix]byte) [32]byte { return [32]byte(prefix[startSize+headSize:]) }
