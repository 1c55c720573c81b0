package client

import (
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// The caller of everything here holds the client's mu.

var (
	helloRspID  = (*syspb.HelloRsp)(nil).WireType().ID
	loginRspID  = (*syspb.LoginRsp)(nil).WireType().ID
	resumeRspID = (*syspb.ResumeRsp)(nil).WireType().ID
)

// greet sends hello and, without waiting for its answer, a resume or a login.
func (cn *conn) greet() {
	c := cn.client
	cn.greetedAt = c.now()
	cn.deadline = cn.greetedAt + handshakeTimeout
	cn.timer = time.AfterFunc(handshakeTimeout, cn.onTimer)
	out := link.AppendSystem(nil, &syspb.HelloReq{Version: link.Version})
	if s := c.session; s != nil {
		s.attempt++
		req := &syspb.ResumeReq{SessionId: s.id, Attempt: s.attempt, Epoch: s.epoch, Received: c.link.Received()}
		req.Proof = link.ResumeProof(s.secret, req)
		out = link.AppendSystem(out, req)
	} else {
		out = cn.appendLogin(out)
	}
	cn.sock.Send(out)
}

func (cn *conn) appendLogin(dst []byte) []byte {
	c := cn.client
	return link.AppendSystem(dst, &syspb.LoginReq{Token: cn.token, Instance: c.instance[:], Again: c.userID != ""})
}

func (cn *conn) handshake(f *frame.Frame, now time.Duration) *wire.Error {
	resuming := cn.client.session != nil
	switch {
	case f.Seq != 0:
	case f.ID == helloRspID && !cn.greeted:
		return cn.takeHello(f.Body, now)
	case !cn.greeted:
	case f.ID == loginRspID && !resuming:
		return cn.takeLogin(f.Body, now)
	case f.ID == resumeRspID && resuming && f.Error:
		cn.logInAgain()
		return nil
	case f.ID == resumeRspID && resuming:
		return cn.takeResume(f.Body, now)
	}
	return wire.ErrProtocol.With("cause", "unexpected "+f.ID.String())
}

func (cn *conn) takeHello(body []byte, now time.Duration) *wire.Error {
	var rsp syspb.HelloRsp
	const largest = 1 << 30
	switch {
	case rsp.UnmarshalVT(body) != nil, rsp.HeartbeatIntervalMs == 0, max(rsp.MaxMessageBytes, rsp.MaxQueuedBytes) > largest:
		return wire.ErrBadBody
	case rsp.Version != link.Version:
		return wire.ErrVersion
	}
	c := cn.client
	cn.greeted = true
	c.limits = link.Limits{
		MaxMessage: int(rsp.MaxMessageBytes), MaxQueued: int(rsp.MaxQueuedBytes),
		Interval: time.Duration(rsp.HeartbeatIntervalMs) * time.Millisecond,
		Timeout:  time.Duration(rsp.HeartbeatTimeoutMs) * time.Millisecond,
	}
	c.link.Clock.Sample(now, now-cn.greetedAt, time.Duration(rsp.TimeUs)*time.Microsecond)
	return nil
}

func (cn *conn) takeLogin(body []byte, now time.Duration) *wire.Error {
	var rsp syspb.LoginRsp
	if rsp.UnmarshalVT(body) != nil || rsp.UserId == "" {
		return wire.ErrBadBody
	}
	c := cn.client
	first := c.userID == ""
	c.session, c.userID = &session{id: rsp.SessionId, secret: rsp.Secret}, rsp.UserId
	if rsp.Credential != "" && rsp.Credential != c.token {
		c.token = rsp.Credential
		if onCredential := c.config.OnCredential; onCredential != nil {
			c.later(func() { onCredential(rsp.Credential) })
		}
	}
	if first {
		c.keepSeats(rsp.Seats, nil)
		close(c.loggedIn)
	} else {
		c.resync(rsp.Seats)
	}
	cn.attach(now)
	return nil
}

func (cn *conn) takeResume(body []byte, now time.Duration) *wire.Error {
	var rsp syspb.ResumeRsp
	if rsp.UnmarshalVT(body) != nil {
		return wire.ErrBadBody
	}
	c := cn.client
	if rsp.Epoch != c.session.epoch {
		c.session.epoch = rsp.Epoch
		c.resync(rsp.Seats)
	} else if !c.link.Resume(rsp.Received) {
		c.session = nil // only a new login can put the two ends in step
		return wire.ErrProtocol.With("cause", "received")
	}
	cn.attach(now)
	return nil
}

// logInAgain answers a refused resume.
func (cn *conn) logInAgain() {
	c := cn.client
	c.session = nil
	if c.token == "" && c.config.RefreshToken != nil {
		cn.drop(wire.ErrNoSession, false) // the next attempt fetches a token first
		return
	}
	cn.sock.Send(cn.appendLogin(nil))
}

func (cn *conn) attach(now time.Duration) {
	c := cn.client
	cn.attachedAt, cn.deadline = now, 0
	c.link.Connect(now)
	c.link.Probe()
	c.setState(Connected, nil)
	cn.checkTimes()
}

// resync gives up everything in flight.
func (c *Client) resync(seats []*syspb.Seat) {
	c.link.Reset()
	c.failCalls(nil)
	if c.config.OnResync != nil {
		c.later(c.config.OnResync)
	}
	c.keepSeats(seats, wire.ErrExpired)
}
