package evenstep_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestPingIsAnsweredBeforeHello(t *testing.T) {
	garbage := func(n int) []byte { return bytes.Repeat([]byte{0xEE}, n) }
	for name, send := range map[string]func(*peer){
		"joined":                 func(p *peer) { p.write(ping("one"), ping("two")) },
		"split byte by byte":     func(p *peer) { p.trickle(append(ping("one"), ping("two")...)) },
		"after 4 KiB of garbage": func(p *peer) { p.write(garbage(4096), ping("one"), garbage(4096), ping("two")) },
		"after the start of a PROXY header or a method": func(p *peer) {
			p.trickle([]byte("PRO"))
			p.write(ping("one"), ping("two"))
		},
		"after a half-close": func(p *peer) {
			p.write(ping("one"), ping("two"))
			must(p.t, p.conn.(interface{ CloseWrite() error }).CloseWrite())
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				p := newRig(t, evenstep.Config{}).peer()
				send(p)
				p.wantPong("one")
				p.wantPong("two")
			})
		})
	}
}

func TestBrokenOpeningIsClosedWithItsReason(t *testing.T) {
	changed := func(offset int, to ...byte) []byte {
		b := ping("body")
		copy(b[offset:], to)
		return b
	}
	numbered := frame.Append(nil, &frame.Frame{Message: frame.Message{ID: idOf(&testpb.Note{})}, Seq: 1})
	for name, c := range map[string]struct {
		send []byte
		want *wire.Error
	}{
		"garbage beyond 4 KiB":     {append(bytes.Repeat([]byte{0xEE}, 4097), ping("")...), wire.ErrBadFrame},
		"another wire version":     {changed(2, 2), wire.ErrVersion},
		"a reserved flag":          {changed(3, 0x80), wire.ErrBadFrame},
		"a length of 4 GiB":        {changed(12, 0xFF, 0xFF, 0xFF, 0xFF), wire.ErrTooLarge},
		"a long body before login": {changed(12, binary.LittleEndian.AppendUint32(nil, 16_641)...), wire.ErrTooLarge},
		"a wrong checksum":         {changed(20, 'B'), wire.ErrBadChecksum},
		"a long ping":              {ping(strings.Repeat("x", 65)), wire.ErrTooLarge},
		"a flood of pings":         {bytes.Repeat(ping(""), 2100), wire.ErrAbuse},
		"protocol version 0":       {link.AppendSystem(nil, &syspb.HelloReq{}), wire.ErrVersion},
		"a login before hello":     {loginAs("ann"), wire.ErrProtocol},
		"hello twice":              {append(hello(), hello()...), wire.ErrProtocol},
		"a login with no instance": {link.AppendSystem(hello(), &syspb.LoginReq{Token: "ann"}), wire.ErrBadBody},
		"a message before login":   {append(hello(), numbered...), wire.ErrProtocol},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				p := r.peer()
				p.write(c.send)
				p.wantClose(c.want, c.want == wire.ErrVersion)
				r.wantMetric(fmt.Sprintf("connections_closed_total{reason=%q}", c.want.Key), 1)
				r.wantMetric("logins_total", 0)
			})
		})
	}
}

func TestFramesInAnHTTPBodyNeverRun(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		p := r.peer()
		body := slices.Concat(ping("smuggled"), hello(), loginAs("ann"))
		p.trickle(fmt.Appendf(nil, "POST / HTTP/1.1\r\nHost: game.test\r\nContent-Length: %d\r\n\r\n", len(body)))
		p.write(body, body) // the second lies where the next request would
		answer, _ := io.ReadAll(p.conn)
		if !bytes.HasPrefix(answer, []byte("HTTP/1.1 404")) || bytes.Contains(answer, []byte("smuggled")) {
			t.Errorf("the server answered %q", answer)
		}
		r.wantMetric("logins_total", 0)
	})
}

// A tamperedConn lets a test change what is written and read.
type tamperedConn struct {
	net.Conn
	up, down func([]byte) []byte
}

func (c *tamperedConn) Write(b []byte) (int, error) {
	_, err := c.Conn.Write(c.up(bytes.Clone(b)))
	return len(b), err
}

func (c *tamperedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	return copy(b, c.down(b[:n])), err
}

func untouched(b []byte) []byte { return b }

// tamperedPlayer is login with a say in the bytes of each connection.
func (r *rig) tamperedPlayer(user string, up, down func([]byte) []byte) *player {
	l := r.link()
	p := newPlayer(r.t, client.Config{URL: "game.test:7470", Token: user, Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := l.Dial(ctx, network, addr)
		return &tamperedConn{conn, up, down}, err
	}})
	p.link = l
	return p.connect()
}

func TestResumeRepairsADamagedStream(t *testing.T) {
	damages := map[string]func([]byte) []byte{
		"bad_checksum": func(b []byte) []byte { b[len(b)-1] ^= 1; return b },
		"sequence_gap": func([]byte) []byte { return nil },
	}
	for reason, damage := range damages {
		for _, direction := range []string{"up", "down"} {
			t.Run(reason+" "+direction, func(t *testing.T) {
				simulate(t, func(t *testing.T) {
					var done atomic.Bool
					once := func(b []byte) []byte {
						if bytes.Contains(b, []byte("second")) && !done.Swap(true) {
							return damage(b)
						}
						return b
					}
					up, down := once, untouched
					if direction == "down" {
						up, down = down, up
					}
					r := newRig(t, evenstep.Config{})
					evenstep.HandleNotify(r.srv, func(_ context.Context, s *evenstep.Session, note *testpb.Note) error { return s.Send(note) })
					ann := r.tamperedPlayer("ann", up, down)
					for _, text := range []string{"first", "second", "third"} {
						say(t, ann, text)
						settle()
					}
					ann.inbox.want("first", "second", "third")
					ann.states.want("resuming "+reason, "connected")
				})
			})
		}
	}
}

func TestOverLongFrameAfterLoginIsRefusedByItsHeader(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{MessageBytes: 32 << 10}})
		p := r.peer().login("ann")
		p.write(p.numbered(&testpb.Note{Padding: make([]byte, 33<<10)})[:frame.HeaderSize])
		p.wantClose(wire.ErrTooLarge, false)
		wantEqual(t, "away", r.srv.Session("ann").Away(), true)
	})
}
