package main

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	serverDialTimeout = 10 * time.Second

	// A small kernel buffer lets a sender feel the link's pace.
	streamReadBuffer = 64 << 10

	// The usual cause of a socket error is a lack of descriptors, which lasts.
	errorPause = 10 * time.Millisecond
)

// A stream is a TCP connection, real or in memory.
type stream interface {
	net.Conn
	CloseWrite() error
}

// acceptClients serves the clients' side of the links. The server's side is a
// flow of its own, so a close reaches it only by crossing the link.
func (p *proxy) acceptClients() {
	for {
		conn, err := p.tcp.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			p.clientErrors.Add(1)
			time.Sleep(errorPause)
			continue
		}
		p.mu.Lock()
		f := p.admit(p.keyOf("tcp", unmapped(conn.RemoteAddr().(*net.TCPAddr).AddrPort())))
		p.mu.Unlock()
		if f == nil {
			_ = conn.Close()
			continue
		}
		p.tasks.Go(func() {
			defer p.end(f)
			defer conn.Close()
			if near, err := f.client.link.Dial(f.ctx, "tcp", ""); err == nil { // it fails only when the flow has ended
				defer near.Close()
				f.splice(conn, near.(stream))
			}
		})
	}
}

func (p *proxy) acceptLink(c *proxyClient) {
	for {
		far, err := c.listener.Accept()
		if err != nil {
			return
		}
		var f *flow
		p.mu.Lock()
		if p.clients[c.key] == c {
			f = p.admit(c.key)
		}
		p.mu.Unlock()
		if f == nil {
			_ = far.Close()
			continue
		}
		p.tasks.Go(func() {
			defer p.end(f)
			defer far.Close()
			dialer := net.Dialer{Timeout: serverDialTimeout}
			conn, err := dialer.DialContext(f.ctx, "tcp", p.server.String())
			if err != nil {
				if f.ctx.Err() == nil {
					p.serverErrors.Add(1)
				}
				return
			}
			defer conn.Close()
			f.splice(conn.(*net.TCPConn), far.(stream))
		})
	}
}

// splice copies both ways until both have ended, or the flow has.
func (f *flow) splice(socket *net.TCPConn, link stream) {
	_ = socket.SetReadBuffer(streamReadBuffer)
	stop := context.AfterFunc(f.ctx, func() { _, _ = socket.Close(), link.Close() })
	defer stop()
	var other sync.WaitGroup
	other.Go(func() { f.pour(link, socket) })
	f.pour(socket, link)
	other.Wait()
}

// pour passes an error on as an end of stream, which leaves the other direction
// to deliver what it still has.
func (f *flow) pour(to, from stream) {
	_, _ = io.Copy(flowWriter{f, to}, from)
	_ = to.CloseWrite()
}

type flowWriter struct {
	flow *flow
	to   io.Writer
}

func (w flowWriter) Write(b []byte) (int, error) {
	w.flow.touch()
	return w.to.Write(b)
}
