package compress

import (
	"slices"
	"sync"

	"github.com/pierrec/lz4/v4"
)

var lz4Compressors = sync.Pool{New: func() any { return new(lz4.Compressor) }}

func shrinkLZ4(buf, body []byte) []byte {
	c := lz4Compressors.Get().(*lz4.Compressor)
	defer lz4Compressors.Put(c)
	// Room for no more than body lets it give up early on what cannot shrink.
	buf = slices.Grow(buf, len(body))
	n, err := c.CompressBlock(body, buf[:len(body)])
	if err != nil {
		return buf
	}
	return buf[:n]
}

func fillLZ4(out, data []byte) bool {
	n, err := lz4.UncompressBlock(data, out)
	return err == nil && n == len(out)
}
