package evenstep

import (
	"crypto/rand"
	"errors"
	"slices"

	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/seal"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// terms are what hello has settled for a login on the same connection.
type terms struct {
	codec       compress.Codec
	keys        *seal.Keys
	noTransfers bool
}

func (c *conn) hello(body []byte) *wire.Error {
	var req syspb.HelloReq
	if req.UnmarshalVT(body) != nil {
		return wire.ErrBadBody
	}
	if req.Version == 0 {
		return wire.ErrVersion
	}
	srv, config := c.srv, &c.srv.config
	rsp := &syspb.HelloRsp{
		Version:             min(req.Version, link.Version),
		HeartbeatIntervalMs: uint32(config.HeartbeatInterval.Milliseconds()),
		HeartbeatTimeoutMs:  uint32(config.HeartbeatTimeout.Milliseconds()),
		ResumeWindowMs:      uint32(config.ResumeWindow.Milliseconds()),
		MaxMessageBytes:     uint32(config.Limits.MessageBytes),
		MaxQueuedBytes:      uint32(config.Limits.QueuedBytes),
		TimeUs:              srv.now().Microseconds(),
	}
	rsp.LaneHost, rsp.LanePort = srv.laneAddress()
	rsp.LaneSamePort = config.LaneAddr == "" && rsp.LanePort != 0 && rsp.LanePort == uint32(c.port)
	c.terms.noTransfers = slices.Contains(req.Features, link.NoTransfers)
	if i := slices.IndexFunc(srv.codecs, func(c compress.Codec) bool { return slices.Contains(req.Features, c.String()) }); i >= 0 {
		c.terms.codec = srv.codecs[i]
		rsp.Features = []string{c.terms.codec.String()}
	}
	sealing := len(req.SealKeyId)+len(req.SealEnc) > 0
	if sealing {
		rsp.SealNonce = make([]byte, 32)
		_, _ = rand.Read(rsp.SealNonce) // never fails
	}
	answer := link.Encode(rsp)
	if sealing {
		agreement, err := seal.Accept(config.SealKeys, req.SealKeyId, req.SealEnc)
		if err == nil {
			c.terms.keys, err = agreement.Finish(body, answer.Body)
		}
		switch {
		case errors.Is(err, seal.ErrUnknownKey):
			return wire.ErrSealingRequired.With("cause", "the server does not have the pinned key")
		case err != nil:
			return wire.ErrBadSeal
		}
	}
	c.sock.Send(frame.Append(nil, &frame.Frame{Message: *answer}))
	return nil
}
