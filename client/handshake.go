package client

import (
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/seal"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// The caller of everything here holds the client's mu.

var (
	helloRspID  = (*syspb.HelloRsp)(nil).WireType().ID
	loginRspID  = (*syspb.LoginRsp)(nil).WireType().ID
	resumeRspID = (*syspb.ResumeRsp)(nil).WireType().ID
)

// terms are what hello settles for a login on the same connection.
type terms struct {
	codec     compress.Codec
	agreement *seal.Agreement // set if the login must wait for the keys
	hello     []byte
	keys      *seal.Keys
}

// greet sends hello and, unless it must wait to seal it, a resume or a login.
func (cn *conn) greet() {
	c := cn.client
	cn.greetedAt = c.now()
	cn.deadline = cn.greetedAt + handshakeTimeout
	cn.timer = time.AfterFunc(handshakeTimeout, cn.onTimer)
	req := &syspb.HelloReq{Version: link.Version}
	codecs, _ := payload.Codecs(c.config.Compression) // Connect has checked them
	for _, codec := range codecs {
		req.Features = append(req.Features, codec.String())
	}
	if key := c.config.ServerKey; key != nil && c.session == nil {
		var err error
		if req.SealEnc, cn.terms.agreement, err = seal.Offer(key); err != nil {
			c.closeLocked(fmt.Errorf("client: Config.ServerKey: %w", err))
			return
		}
		req.SealKeyId = seal.KeyID(key)
	}
	hello := link.Encode(req)
	out := frame.Append(nil, &frame.Frame{Message: *hello})
	switch s := c.session; {
	case s != nil:
		s.attempt++
		req := &syspb.ResumeReq{SessionId: s.id, Attempt: s.attempt, Epoch: s.epoch, Received: c.link.Received()}
		req.Proof = link.ResumeProof(s.secret, req)
		out = link.AppendSystem(out, req)
	case cn.terms.agreement == nil:
		out = cn.appendLogin(out)
	default:
		cn.terms.hello = hello.Body
	}
	cn.sock.Send(out)
}

func (cn *conn) appendLogin(dst []byte) []byte {
	c := cn.client
	req := &syspb.LoginReq{Token: cn.token, Instance: c.instance[:], Again: c.userID != "", SchemaVersion: c.config.Version}
	return link.AppendSealed(dst, req, cn.terms.keys)
}

func (cn *conn) handshake(f *frame.Frame, now time.Duration) *wire.Error {
	resuming := cn.client.session != nil
	switch {
	case f.Seq != 0:
	case f.ID == helloRspID && !cn.greeted:
		return cn.takeHello(f.Body, now)
	case !cn.greeted:
	case f.ID == loginRspID && !resuming:
		if !link.OpenSystem(&f.Message, cn.terms.keys) {
			return wire.ErrBadSeal
		}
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
	cn.greeted, cn.laneAddr = true, cn.laneAddrOf(&rsp)
	for _, name := range rsp.Features {
		if codec, ok := compress.Parse(name); ok {
			cn.terms.codec = codec
		}
	}
	c.limits = link.Limits{
		Dropped:    c.limits.Dropped,
		MaxMessage: int(rsp.MaxMessageBytes), MaxQueued: int(rsp.MaxQueuedBytes),
		Interval: time.Duration(rsp.HeartbeatIntervalMs) * time.Millisecond,
		Timeout:  time.Duration(rsp.HeartbeatTimeoutMs) * time.Millisecond,
	}
	c.link.Clock.Sample(now, now-cn.greetedAt, time.Duration(rsp.TimeUs)*time.Microsecond)
	if cn.terms.agreement == nil {
		return nil
	}
	var err error
	if cn.terms.keys, err = cn.terms.agreement.Finish(cn.terms.hello, body); err != nil || len(rsp.SealNonce) == 0 {
		c.closeLocked(wire.ErrSealingRequired.With("cause", "the server does not seal"))
		return nil
	}
	cn.sock.Send(cn.appendLogin(nil))
	return nil
}

func (cn *conn) takeLogin(body []byte, now time.Duration) *wire.Error {
	var rsp syspb.LoginRsp
	if rsp.UnmarshalVT(body) != nil || rsp.UserId == "" {
		return wire.ErrBadBody
	}
	c := cn.client
	first := c.userID == ""
	c.codec, c.serverVersion = cn.terms.codec, rsp.SchemaVersion
	c.link.Renew(cn.terms.keys)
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
	if c.token == "" && c.config.RefreshToken != nil || c.config.ServerKey != nil {
		cn.drop(wire.ErrNoSession, false) // the next attempt gets a token or keys first
		return
	}
	cn.sock.Send(cn.appendLogin(nil))
}

func (cn *conn) attach(now time.Duration) {
	c := cn.client
	cn.attachedAt, cn.deadline = now, 0
	c.link.Connect(now)
	c.porter.Connect()
	c.link.Probe()
	c.setState(Connected, nil)
	for _, g := range c.greetings {
		c.queueGreeting(g)
	}
	cn.findCarrier()
	c.courier.Call()
	cn.checkTimes()
}

// resync gives up everything in flight.
func (c *Client) resync(seats []*syspb.Seat) {
	c.link.Reset()
	c.porter.Resync()
	c.failCalls(nil)
	clear(c.waiting) // what comes now must not pass OnResync by taking an older place
	if c.config.OnResync != nil {
		c.later(c.config.OnResync)
	}
	c.keepSeats(seats, wire.ErrExpired)
}
