package legacy

import (
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/socket"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/transport"
	"github.com/evenstep/evenstep/wire"
)

// A bridge plays an Evenstep client on a legacy client's behalf. One goroutine
// translates upstream and one downstream, so either side's back-pressure
// reaches the other.
type bridge struct {
	*listener
	client net.Conn
	server net.Conn // a pipe, which keeps concurrent writes apart

	sending sync.Mutex // to the client

	mu         sync.Mutex
	changed    sync.Cond
	maxMessage int // the server's
	loggedIn   bool
	ready      bool // and seated, if Config.Join asks for that
	over       bool
	seats      []*syspb.Seat // oldest first
	acked      uint64
	settled    uint64 // the highest stamp
	calls      int    // that wait for a response
}

// A serverEnd is what the server accepts.
type serverEnd struct {
	net.Conn
	client net.Conn
}

var _ transport.Described = serverEnd{}

func (e serverEnd) LocalAddr() net.Addr  { return e.client.LocalAddr() }
func (e serverEnd) RemoteAddr() net.Addr { return e.client.RemoteAddr() }

func (e serverEnd) Transport() (name string, encrypted bool) {
	_, encrypted = e.client.(*tls.Conn)
	return "legacy", encrypted
}

// Close leaves the client a moment to read the last bytes. Closing its socket
// while it still sends would reset it, and lose them.
func (e serverEnd) Close() error {
	time.AfterFunc(socket.Linger, func() { _ = e.client.Close() })
	return e.Conn.Close()
}

func (l *listener) bridge(client net.Conn) net.Conn {
	ours, theirs := net.Pipe()
	b := &bridge{listener: l, client: client, server: ours}
	b.changed.L = &b.mu
	go (&upstream{bridge: b}).run()
	go (&downstream{bridge: b}).run()
	return serverEnd{theirs, client}
}

func (b *bridge) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

// await reports false if the session ends first. done runs under mu.
func (b *bridge) await(done func() bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.over && !done() {
		b.changed.Wait()
	}
	return !b.over
}

// toServer needs no error: a closed pipe ends downstream, and that the bridge.
func (b *bridge) toServer(f *frame.Frame) { _, _ = b.server.Write(frame.Append(nil, f)) }

func (b *bridge) toClient(message []byte) {
	b.sending.Lock()
	defer b.sending.Unlock()
	_ = b.client.SetWriteDeadline(time.Now().Add(b.config.Timeout))
	if _, err := b.client.Write(message); err != nil {
		_ = b.client.Close() // upstream notices, and logs out
	}
}

// send passes on the message in w, unless building it failed.
func (b *bridge) send(name string, w *writer, err error) (sent bool) {
	var message []byte
	if err == nil {
		message, err = w.message(b.config.MaxBytes)
	}
	if err != nil {
		b.log.Sample(slog.LevelError, "a message cannot be sent to a legacy client", "name", name, "error", err)
		return false
	}
	b.toClient(message)
	return true
}

// refuse reports a message of the client's that will not run. detail may be nil.
func (b *bridge) refuse(name string, reason *wire.Error, detail error) {
	if !validName(name) {
		name = "?"
	}
	args := []any{"address", b.client.RemoteAddr(), "name", name, "reason", reason}
	if detail != nil {
		args = append(args, "error", detail)
	}
	b.log.Sample(slog.LevelWarn, "legacy message refused", args...)
	b.tell(name, reason)
}

func (b *bridge) tell(name string, reason *wire.Error) {
	if b.config.Error != "" {
		w := newWriter(b.config.Codec, b.config.Error)
		_ = w.string(name) // a valid name is a valid field
		b.send(b.config.Error, w, w.string(reason.Key))
	}
}
