package evenstep_test

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// A peer writes and reads bare frames, to do what the Go client never would.
type peer struct {
	t       *testing.T
	conn    net.Conn
	decoder frame.Decoder
	session *syspb.LoginRsp
	sent    uint32
}

func newPeer(t *testing.T, conn net.Conn) *peer {
	t.Cleanup(func() { _ = conn.Close() })
	return &peer{t: t, conn: conn}
}

func (r *rig) peer() *peer { return r.peerOn(r.link()) }

func (r *rig) peerOn(l *netsim.Link) *peer {
	r.t.Helper()
	conn, err := l.Dial(context.Background(), "tcp", "")
	must(r.t, err)
	return newPeer(r.t, conn)
}

func (p *peer) write(parts ...[]byte) {
	p.t.Helper()
	_, err := p.conn.Write(slices.Concat(parts...))
	must(p.t, err)
}

// trickle lets the server see each byte by itself.
func (p *peer) trickle(b []byte) {
	p.t.Helper()
	for i := range b {
		p.write(b[i : i+1])
		pass(time.Millisecond)
	}
}

func (p *peer) next() (f frame.Frame, err error) {
	_ = p.conn.SetReadDeadline(time.Now().Add(time.Minute))
	for !p.decoder.Next(&f) {
		if err := p.decoder.Err(); err != nil {
			return f, err
		}
		buf := make([]byte, 4<<10)
		n, err := p.conn.Read(buf)
		if n == 0 {
			return f, err
		}
		p.decoder.Feed(buf[:n])
	}
	return f, nil
}

// await skips to the next frame with that id.
func (p *peer) await(id wire.ID) frame.Frame {
	p.t.Helper()
	for {
		f, err := p.next()
		if err != nil {
			p.t.Fatalf("waiting for %v: %v", id, err)
		}
		if f.ID == id {
			return f
		}
	}
}

func (p *peer) read(msg wire.Message) {
	p.t.Helper()
	f := p.await(msg.WireType().ID)
	if f.Error {
		p.t.Fatalf("%s: %v", msg.WireType().Name, link.ParseRefusal(f.Body))
	}
	must(p.t, wire.CodecOf(msg).Decode(f.Body, msg))
}

func (p *peer) wantPong(body string) {
	p.t.Helper()
	wantEqual(p.t, "pong", string(p.await(frame.Pong).Body), body)
}

// wantClose also checks that the stream ends after the reason.
func (p *peer) wantClose(want *wire.Error, final bool) *wire.Error {
	p.t.Helper()
	var bye syspb.Close
	p.read(&bye)
	reason := link.ErrorFromWire(bye.Reason)
	wantError(p.t, reason, want)
	wantEqual(p.t, "final", bye.Final, final)
	_, err := p.next()
	wantError(p.t, err, io.EOF)
	return reason
}

func (p *peer) login(user string) *peer {
	p.t.Helper()
	p.write(hello(), loginAs(user))
	p.session = new(syspb.LoginRsp)
	p.read(p.session)
	p.write(link.AppendSystem(nil, &syspb.Heartbeat{TimeUs: 1}))
	return p
}

// numbered returns msg as the peer's next frame.
func (p *peer) numbered(msg wire.Message) []byte {
	body, err := wire.CodecOf(msg).Encode(nil, msg)
	must(p.t, err)
	return p.numberedBody(msg.WireType().ID, body)
}

func (p *peer) numberedBody(id wire.ID, body []byte) []byte {
	p.sent++
	f := frame.Frame{Message: frame.Message{ID: id, Body: body}, Seq: p.sent}
	if id.Kind() == wire.Request {
		f.Call = uint64(p.sent)
	}
	return frame.Append(nil, &f)
}

func (p *peer) resumeRequest(attempt uint64) *syspb.ResumeReq {
	req := &syspb.ResumeReq{SessionId: p.session.SessionId, Attempt: attempt}
	req.Proof = link.ResumeProof(p.session.Secret, req)
	return req
}

func hello() []byte { return link.AppendSystem(nil, &syspb.HelloReq{Version: link.Version}) }

func loginAs(user string) []byte {
	return link.AppendSystem(nil, &syspb.LoginReq{Token: user, Instance: []byte(rand.Text()[:16])})
}

func ping(body string) []byte {
	return frame.Append(nil, &frame.Frame{Message: frame.Message{ID: frame.Ping, Body: []byte(body)}})
}

func idOf(msg wire.Message) wire.ID { return msg.WireType().ID }
