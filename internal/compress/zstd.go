package compress

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The library's EncodeAll and DecodeAll keep their state in a channel, and a
// channel made inside a testing/synctest bubble is fatal to use outside it. So
// the pooled writers use the streaming calls, which need none, and the one
// decoder is made before any bubble can exist.

// zstdWindow is how far back our writers look, which bounds the memory of each.
const zstdWindow = 256 << 10

type zstdWriter struct {
	sink
	w *zstd.Encoder
}

var zstdWriters = sync.Pool{New: func() any {
	return &zstdWriter{w: must(zstd.NewWriter(nil,
		zstd.WithEncoderConcurrency(1), // no goroutines
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithWindowSize(zstdWindow),
		zstd.WithEncoderCRC(false), // frames and datagrams have their own check
	))}
}}

// The decoder uses its output as the window, so the window that a frame claims
// costs nothing. It overshoots the output by at most one block of 128 KiB.
var zstdDecoder = must(zstd.NewReader(nil,
	zstd.WithDecoderConcurrency(0), // one caller for each CPU
	zstd.WithDecodeAllCapLimit(true),
))

// must is for constructors that fail only on invalid options.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func shrinkZstd(buf, body []byte) []byte {
	z := zstdWriters.Get().(*zstdWriter)
	defer zstdWriters.Put(z)
	z.w.ResetContentSize(&z.sink, int64(len(body)))
	return z.collect(buf, z.w, body)
}

func fillZstd(out, data []byte) bool {
	if !isOneFrame(data) {
		return false
	}
	got, err := zstdDecoder.DecodeAll(data, out[:0])
	if err != nil || len(got) != len(out) {
		return false
	}
	// The decoder may have moved to a buffer with slack at its end.
	if len(got) > 0 && &got[0] != &out[0] {
		copy(out, got)
	}
	return true
}

// isOneFrame walks the block headers (RFC 8878, section 3.1.1.2), because
// DecodeAll would go on into whatever frames follow the first.
func isOneFrame(data []byte) bool {
	const (
		blockHeaderSize = 3
		checksumSize    = 4
		runLengthBlock  = 1
	)
	var frame zstd.Header
	if frame.Decode(data) != nil || frame.Skippable {
		return false
	}
	at := frame.HeaderSize
	for last := false; !last; {
		if len(data)-at < blockHeaderSize {
			return false
		}
		header := int(data[at]) | int(data[at+1])<<8 | int(data[at+2])<<16
		last = header&1 != 0
		size := header >> 3
		if header>>1&3 == runLengthBlock {
			size = 1
		}
		at += blockHeaderSize + size
	}
	if frame.HasCheckSum {
		at += checksumSize
	}
	return at == len(data)
}
