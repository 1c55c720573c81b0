package client

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/evenstep/evenstep/internal/courier"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/transport"
	"github.com/evenstep/evenstep/wire"
)

// redialAfter is how long a lane may be down before it gets a new socket. A
// socket keeps the source address of the network on which it was opened.
const redialAfter = 2 * time.Second

// longestRedial is where that wait stops doubling, as where UDP is blocked.
const longestRedial = 30 * time.Second

var laneRspID = (*syspb.LaneRsp)(nil).WireType().ID

// A laneSocket is what the client knows of its carrier. It is guarded by the
// client's mu, as is everything here that does not take it.
type laneSocket struct {
	carrier lane.Carrier
	addr    string // of the server's UDP socket; "" if the connection carries the lane
	dialing bool
	// While the lane is down:
	redialAt, redialWait time.Duration
}

type udpCarrier struct{ net.Conn }

// Carry implements lane.Carrier. A failed send is one more lost packet.
func (u *udpCarrier) Carry(packet []byte, _ netip.AddrPort) { _, _ = u.Write(packet) }

// Quality returns how the link is doing.
func (c *Client) Quality() wire.Quality {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link.Quality(c.now())
}

// findCarrier gives the lane a way to the server that cn is attached to.
func (cn *conn) findCarrier() {
	c := cn.client
	switch {
	case c.config.NoLane:
	case cn.datagrams != nil:
		carrier := &transport.Carrier{Datagrams: cn.datagrams}
		c.lane.addr = ""
		c.setCarrier(carrier)
		go carrier.Serve(func(packet []byte) { c.receiveDatagram(packet, carrier) })
	case cn.laneAddr == "":
		c.lane.addr = ""
		c.setCarrier(nil)
	case cn.laneAddr != c.lane.addr || !c.link.Quality(c.now()).Lane:
		c.lane.addr, c.lane.redialWait = cn.laneAddr, 0
		c.dialLane()
	}
}

// laneAddrOf returns where hello says that the lane listens, or "".
func (cn *conn) laneAddrOf(rsp *syspb.HelloRsp) string {
	if rsp.LanePort == 0 {
		return ""
	}
	port := strconv.Itoa(int(rsp.LanePort))
	if rsp.LaneSamePort {
		port = cmp.Or(cn.port, port)
	}
	return net.JoinHostPort(cmp.Or(rsp.LaneHost, cn.host), port)
}

func (c *Client) dialLane() {
	if c.lane.dialing {
		return
	}
	c.lane.dialing = true
	c.lane.redialWait = min(max(2*c.lane.redialWait, redialAfter), longestRedial)
	addr := c.lane.addr
	go func() {
		ctx, cancel := context.WithTimeout(c.ctx, dialTimeout)
		socket, err := c.dialer()(ctx, "udp", addr)
		cancel()
		c.mu.Lock()
		c.lane.dialing, c.lane.redialAt = false, c.now()+c.lane.redialWait
		carrier := &udpCarrier{socket}
		wanted := err == nil && c.state != Closed && c.lane.addr == addr
		if wanted {
			c.setCarrier(carrier)
		}
		c.courier.Call()
		c.mu.Unlock()
		if wanted {
			c.readLane(carrier)
		} else if err == nil {
			_ = socket.Close()
		}
	}()
}

// readLane holds no lock. It returns when the socket is no longer the carrier.
func (c *Client) readLane(carrier *udpCarrier) {
	buf := make([]byte, lane.MaxPacket+1)
	// A read also fails when an earlier packet was refused, which passes. If
	// it does not, the lane goes down and gets a new socket.
	const maxFailures = 100
	for failures := 0; failures < maxFailures; failures++ {
		if n, err := carrier.Read(buf); err == nil {
			failures = 0
			c.receiveDatagram(buf[:n], carrier)
		}
	}
}

func (c *Client) setCarrier(carrier lane.Carrier) {
	if old, ok := c.lane.carrier.(*udpCarrier); ok {
		_ = old.Close()
	}
	c.lane.carrier = carrier
	for _, ln := range c.link.Lanes() {
		if ln != nil {
			ln.SetPeer(lane.Addr{Via: carrier}, c.now())
		}
	}
	c.courier.Call()
}

func (c *Client) receiveDatagram(packet []byte, carrier lane.Carrier) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, ok := lane.ParseID(packet)
	switch {
	case c.state == Closed:
	case !ok:
		c.dropped(drop.Malformed)
	case c.link.ReceiveDatagram(id, packet, lane.Addr{Via: carrier}, c.now(), (*receiver)(c)):
		c.courier.Call()
	}
}

// flush is the courier's call.
func (c *Client) flush() time.Duration {
	if c.state == Closed {
		return lane.Never
	}
	now := c.now()
	next := min(c.link.Flush(now), c.tendLane(now))
	c.wakeWriter()
	return courier.Until(next, now)
}

// tendLane asks for a lane or a socket where one is needed, and returns when
// it must look again.
func (c *Client) tendLane(now time.Duration) time.Duration {
	lanes, cn := c.link.Lanes(), c.conn
	present, attached := lanes[0], cn != nil && cn.attachedAt != 0
	if attached && !cn.askedForLane && c.lane.carrier != nil && lanes[1] == nil && (present == nil || present.Worn()) {
		cn.askedForLane = true
		cn.sock.Send(link.AppendSystem(nil, &syspb.LaneReq{}))
	}
	switch {
	case present != nil && present.Up():
		c.lane.redialAt, c.lane.redialWait = 0, 0
		// A new address, which the control connection has probably not survived.
		if present.TakeMoved() && attached {
			cn.probe()
		}
	case c.lane.addr == "" || c.lane.dialing:
	case now >= c.lane.redialAt:
		c.dialLane()
	default:
		return c.lane.redialAt
	}
	return lane.Never
}

func (cn *conn) takeLane(f *frame.Frame, now time.Duration) *wire.Error {
	c := cn.client
	var rsp syspb.LaneRsp
	switch {
	case !cn.askedForLane:
		return wire.ErrProtocol.With("cause", "a lane that was not asked for")
	case !link.OpenSystem(&f.Message, c.link.Keys):
		return wire.ErrBadSeal
	case rsp.UnmarshalVT(f.Body) != nil || len(rsp.ClientKey) != 16 || len(rsp.ServerKey) != 16:
		return wire.ErrBadBody
	}
	cn.askedForLane = false
	c.link.AddLane(rsp.LaneId, [16]byte(rsp.ClientKey), [16]byte(rsp.ServerKey), true, now).SetPeer(lane.Addr{Via: c.lane.carrier}, now)
	c.lane.redialAt = now + max(c.lane.redialWait, redialAfter)
	return nil
}
