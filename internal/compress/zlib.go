package compress

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
)

type zlibWriter struct {
	sink
	w *zlib.Writer
}

var zlibWriters = sync.Pool{New: func() any { return &zlibWriter{w: zlib.NewWriter(nil)} }}

func shrinkZlib(buf, body []byte) []byte {
	z := zlibWriters.Get().(*zlibWriter)
	defer zlibWriters.Put(z)
	z.w.Reset(&z.sink)
	return z.collect(buf, z.w, body)
}

type zlibReader struct {
	source bytes.Reader
	r      io.Reader // nil until it has seen one valid header
	beyond [1]byte
}

var zlibReaders = sync.Pool{New: func() any { return new(zlibReader) }}

func fillZlib(out, data []byte) bool {
	z := zlibReaders.Get().(*zlibReader)
	defer zlibReaders.Put(z)
	z.source.Reset(data)
	defer z.source.Reset(nil)
	if z.open() != nil {
		return false
	}
	// Not io.ReadFull, which drops a checksum error that comes with the last byte.
	var err error
	for len(out) > 0 && err == nil {
		var n int
		n, err = z.r.Read(out)
		out = out[n:]
	}
	if err == nil {
		_, err = io.ReadFull(z.r, z.beyond[:])
	}
	return err == io.EOF && len(out) == 0 && z.source.Len() == 0
}

func (z *zlibReader) open() error {
	if z.r != nil {
		return z.r.(zlib.Resetter).Reset(&z.source, nil)
	}
	r, err := zlib.NewReader(&z.source)
	if err == nil {
		z.r = r
	}
	return err
}
