package trunk

import (
	"net"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

const (
	serviceName = "evenstep.Trunk"
	// window covers 10 Gbit/s at a round trip of 10 ms. It takes memory only
	// while a reader is behind.
	window       = 16 << 20
	socketBuffer = 128 << 10
)

var streamDesc = grpc.StreamDesc{StreamName: "Open", ServerStreams: true, ClientStreams: true}

// A stream is either end of a gRPC stream. Its messages are *[]byte.
type stream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

// rawCodec copies both ways, so that the caller can reuse its buffer.
type rawCodec struct{}

func (rawCodec) Name() string { return "trunk" }

func (rawCodec) Marshal(v any) (mem.BufferSlice, error) {
	// gRPC's next size of buffer is 1 MiB, all of which it clears for each use.
	const piece = 32 << 10
	message := *v.(*[]byte)
	pieces := make(mem.BufferSlice, 0, (len(message)+piece-1)/piece)
	for part := range slices.Chunk(message, piece) {
		pieces = append(pieces, mem.Copy(part, mem.DefaultBufferPool()))
	}
	return pieces, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, v any) error {
	message, size := v.(*[]byte), data.Len()
	*message = slices.Grow((*message)[:0], size)[:size]
	data.CopyTo(*message)
	return nil
}

// A conn notes that bytes arrive, so that a large batch on a slow link is not
// taken for silence.
type conn struct {
	net.Conn
	heard atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}
