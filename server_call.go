package evenstep

import (
	"context"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// The game's own calls to rooms and sessions take and give bodies, so that the two
// ends share no memory and can be on different machines.

// askByBody encodes req, has call carry it, and decodes the response.
func askByBody[Rsp wire.Message](ctx context.Context, srv *Server, req wire.Call[Rsp], call func(*syspb.Args) ([]byte, error)) (Rsp, error) {
	var none Rsp
	if IsDryRun(ctx) {
		return none, errDryRun
	}
	if err := checkFields(req); err != nil {
		return none, err
	}
	args, err := encodeArgs(srv, req)
	if err != nil {
		return none, err
	}
	body, err := call(args)
	if err != nil {
		return none, err
	}
	rsp := req.NewResponse()
	return rsp, wire.CodecOf(rsp).Decode(body, rsp)
}

// answerByBody is the other end of askByBody.
func answerByBody[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](body []byte, handler func(PReq) (PRsp, error)) ([]byte, error) {
	req := PReq(new(Req))
	if err := wire.CodecOf(req).Decode(body, req); err != nil {
		return nil, err
	}
	rsp, err := orEmpty(handler(req))
	if err != nil {
		return nil, err
	}
	return wire.CodecOf(rsp).Encode(nil, rsp)
}
