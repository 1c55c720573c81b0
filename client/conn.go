package client

import (
	"cmp"
	"time"

	"github.com/evenstep/evenstep/internal/bulk"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/socket"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/transport"
	"github.com/evenstep/evenstep/wire"
)

const (
	// handshakeTimeout is the silence after which a login or resume is given
	// up. It is longer than a server's default time for a login.
	handshakeTimeout = 15 * time.Second
	// probeTimeout is how long after Wake the server must have been heard.
	probeTimeout = 3 * time.Second
)

var closeID = (*syspb.Close)(nil).WireType().ID

// A conn is one connection. The client acts only for its current one. All
// fields but sock and released are guarded by the client's mu.
type conn struct {
	client   *Client
	sock     socket.Conn
	released chan struct{}
	timer    *time.Timer

	host, port string              // where the lane is, unless hello names another
	datagrams  transport.Datagrams // or nil

	terms        terms
	laneAddr     string
	askedForLane bool
	token        string
	greetedAt    time.Duration // when hello left
	greeted      bool          // hello was answered
	attachedAt   time.Duration // 0 during the handshake
	deadline     time.Duration // by which something must arrive, or 0
}

// serve reads a connection until it ends.
func (cn *conn) serve(stream socket.Stream) (lasted time.Duration, attached bool) {
	c := cn.client
	cn.sock.Init(stream, cn, &c.pool)
	c.mu.Lock()
	if c.state == Closed {
		cn.sock.Abort()
	} else {
		c.conn = cn
		select {
		case <-c.wake: // this connection answers it, so it must not cut a later pause short
		default:
		}
		cn.greet()
	}
	c.mu.Unlock()
	cn.sock.Read()
	<-cn.released
	if cn.attachedAt == 0 {
		return 0, false
	}
	return c.now() - cn.attachedAt, true
}

// drop gives the connection up, so that the client tries another.
func (cn *conn) drop(reason *wire.Error, tell bool) {
	c := cn.client
	if c.conn != cn {
		return
	}
	if tell {
		cn.sock.Close(link.AppendClose(nil, reason, false))
	} else {
		cn.sock.Abort()
	}
	cn.timer.Stop()
	c.conn = nil
	c.link.Disconnect()
	c.courier.Call()
	if c.state == Connected {
		c.setState(Resuming, reason)
	}
	c.reason = reason
}

// sayGoodbye sends what is queued and logs out.
func (cn *conn) sayGoodbye() {
	c := cn.client
	cn.timer.Stop()
	if cn.attachedAt == 0 {
		cn.sock.Abort()
		return
	}
	cn.sock.Close(link.AppendClose(c.link.AppendRest(nil), wire.ErrLoggedOut, true))
}

func (cn *conn) probe() {
	c := cn.client
	deadline := c.now() + probeTimeout + c.link.Clock.RTT()
	if cn.deadline == 0 || deadline < cn.deadline {
		cn.deadline = deadline
	}
	if cn.attachedAt != 0 {
		c.link.Probe()
	}
	cn.checkTimes()
}

func (cn *conn) onTimer() {
	cn.client.mu.Lock()
	defer cn.client.mu.Unlock()
	if cn.client.conn == cn {
		cn.checkTimes()
	}
}

func (cn *conn) checkTimes() {
	c := cn.client
	now := c.now()
	wait, alive := handshakeTimeout, true
	if cn.attachedAt != 0 {
		wait, alive = c.link.Tick(now)
		c.link.Shrink()
	}
	if cn.deadline != 0 {
		wait, alive = min(wait, cn.deadline-now), alive && now < cn.deadline
	}
	if !alive {
		cn.drop(wire.ErrTimeout, false)
		return
	}
	cn.timer.Reset(wait)
	c.wakeWriter()
}

func (c *Client) wakeWriter() {
	if c.conn != nil && c.conn.attachedAt != 0 && c.link.HasOutput() {
		c.conn.sock.Wake()
	}
}

// Receive implements socket.Owner.
func (cn *conn) Receive(d *frame.Decoder) {
	c := cn.client
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.now()
	if cn.attachedAt != 0 {
		c.link.Hear(now)
		cn.deadline = 0
	} else {
		cn.deadline = now + handshakeTimeout
	}
	var err *wire.Error
	for f := new(frame.Frame); c.conn == cn && err == nil && d.Next(f); {
		switch {
		case f.ID == closeID && f.Seq == 0:
			cn.closedByServer(f.Body)
		case cn.attachedAt == 0:
			err = cn.handshake(f, now)
			d.Allow(c.limits.MaxMessage)
		case f.Seq == 0 && c.porter != nil && bulk.IsFrame(f.ID):
			err = cmp.Or(c.porter.ReceiveFrame(&f.Message, now), c.link.Receive(f, now, (*receiver)(c)))
		case f.ID == laneRspID && f.Seq == 0:
			err = cn.takeLane(f, now)
		default:
			if err = c.link.Receive(f, now, (*receiver)(c)); err == wire.ErrBadSeal {
				c.session = nil // a message is gone, so only a new login can follow
			}
		}
		if f.Seq == 0 && c.link.NeedsFlush() {
			c.courier.Call()
		}
	}
	if err = cmp.Or(err, d.Err()); err != nil {
		cn.drop(err, true)
	}
	c.acknowledge()
}

func (cn *conn) closedByServer(body []byte) {
	var bye syspb.Close
	_ = bye.UnmarshalVT(body) // an unreadable reason still closes
	reason := link.ErrorFromWire(bye.Reason)
	cn.sock.Abort()
	if bye.Final {
		cn.client.show(reason)
		cn.client.closeLocked(reason)
	} else {
		cn.drop(reason, false)
	}
}

// Fill implements socket.Owner.
func (cn *conn) Fill(dst []byte) ([]byte, bool) {
	c := cn.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != cn || cn.attachedAt == 0 {
		return dst, false
	}
	dst = c.link.AppendOutput(dst, c.now)
	return c.porter.Fill(dst, c.link.HasOutput())
}

// Ended implements socket.Owner.
func (cn *conn) Ended() {
	cn.client.mu.Lock()
	defer cn.client.mu.Unlock()
	cn.drop(wire.ErrDisconnected, false)
}

// Released implements socket.Owner.
func (cn *conn) Released() { close(cn.released) }
