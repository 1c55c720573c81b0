package socket

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/lxzan/gws"
)

// wsChunk bounds a WebSocket message. A browser shows nothing of a message
// until all of it has come, so a large one on a slow link would look like silence.
const wsChunk = 8 << 10

// wsSlack is what a peer's WebSocket message may exceed its largest body by.
const wsSlack = 32 << 10

type wsStream struct {
	ws   *gws.Conn
	conn *Conn
}

const streamKey = "stream"

type wsEvents struct{ gws.BuiltinEventHandler }

func (wsEvents) OnPing(ws *gws.Conn, payload []byte) { _ = ws.WritePong(payload) }

func (wsEvents) OnMessage(ws *gws.Conn, m *gws.Message) {
	if m.Opcode != gws.OpcodeBinary {
		const unsupportedData = 1003
		_ = ws.WriteClose(unsupportedData, []byte("evenstep takes binary messages only"))
	} else if s, ok := ws.Session().Load(streamKey); ok {
		s.(*wsStream).conn.Feed(m.Bytes())
	}
	_ = m.Close() // returns the buffer to its pool
}

// An Upgrader turns HTTP requests into Streams.
type Upgrader struct{ gws *gws.Upgrader }

// NewUpgrader returns an Upgrader for messages of up to maxMessage bytes.
func NewUpgrader(maxMessage int) Upgrader {
	return Upgrader{gws.NewUpgrader(wsEvents{}, &gws.ServerOption{
		ReadMaxPayloadSize: maxMessage + wsSlack,
		ReadBufferSize:     2 << 10,
	})}
}

// Upgrade takes over the request's connection.
func (u Upgrader) Upgrade(w http.ResponseWriter, r *http.Request) (Stream, error) {
	ws, err := u.gws.Upgrade(hijacker{w}, r)
	if err != nil {
		return nil, err
	}
	// The HTTP server's timeouts are not a session's.
	_ = ws.SetDeadline(time.Time{})
	return &wsStream{ws: ws}, nil
}

// hijacker finds the connection behind a ResponseWriter that middleware wrapped.
type hijacker struct{ http.ResponseWriter }

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, rw, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		http.Error(h.ResponseWriter, "this route cannot carry a WebSocket: "+err.Error(), http.StatusInternalServerError)
	}
	return conn, rw, err
}

// DialWebSocket does a client's handshake on conn, which has TLS if url needs it.
func DialWebSocket(conn net.Conn, url string, timeout time.Duration) (Stream, error) {
	ws, rsp, err := gws.NewClientFromConn(wsEvents{}, &gws.ClientOption{Addr: url, HandshakeTimeout: timeout}, conn)
	if rsp != nil {
		_ = rsp.Body.Close()
		if err != nil {
			err = fmt.Errorf("%w: the server answered %s", err, rsp.Status)
		}
	}
	if err != nil {
		return nil, err
	}
	return &wsStream{ws: ws}, nil
}

func (s *wsStream) Receive(c *Conn) {
	s.conn = c
	s.ws.Session().Store(streamKey, s)
	// gws 1.8.9 panics on a frame whose 64-bit length has its top bit set.
	// That must cost the one connection, not the process.
	defer func() { _ = recover() }()
	s.ws.ReadLoop()
}

func (s *wsStream) Write(b []byte) error {
	for len(b) > 0 {
		n := min(len(b), wsChunk)
		if err := s.ws.WriteMessage(gws.OpcodeBinary, b[:n]); err != nil {
			return err
		}
		b = b[n:]
	}
	return nil
}

func (s *wsStream) CloseWrite() {
	// WriteClose would also close the socket, without waiting for the peer.
	normalClosure := []byte{0x03, 0xE8}
	_ = s.ws.WriteMessage(gws.OpcodeCloseConnection, normalClosure)
}

func (s *wsStream) SetDeadline(t time.Time) error { return s.ws.SetDeadline(t) }

func (s *wsStream) Close() error { return s.ws.NetConn().Close() }
