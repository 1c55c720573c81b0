package evenstep

import (
	"context"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// What a gateway does for the stand-ins of its sessions on other nodes.

func (n *node) findHere(_ context.Context, _ *trunkEnd, userID *string) (*fleet.Visitor, error) {
	if u := n.srv.user(*userID); u != nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.liveSession() != nil {
			return n.describe(u), nil
		}
	}
	return nil, wire.ErrNoSession
}

func (n *node) joinHere(ctx context.Context, _ *trunkEnd, j *fleet.Joining) (*syspb.Seat, error) {
	s := n.srv.sessionByID(j.Session)
	if s == nil {
		return nil, wire.ErrNoSession
	}
	return s.join(ctx, j.Wish, j.Args, j.Node)
}

func (e *trunkEnd) kick(k *fleet.Kick) {
	if s := e.node.srv.sessionByID(k.Session); s != nil {
		s.Kick(k.Reason)
	}
}

// httpHere runs a call in the order of the session that this gateway holds.
func (n *node) httpHere(ctx context.Context, _ *trunkEnd, call *fleet.HTTPCall) ([]byte, error) {
	e := n.srv.httpCalls.endpoints[call.Name]
	if e == nil || e.service != nil {
		return nil, wire.ErrUnknownMessage
	}
	c := &httpCall{srv: n.srv, addr: call.Addr, route: e.route, body: call.Body, passedOn: true}
	reply, refusal := c.runAs(ctx, Identity{UserID: call.User, Attrs: call.Attrs})
	if refusal != nil {
		return nil, refusal
	}
	return reply, nil
}

// visitFleet is visit in a cluster, where another gateway may have the user.
func (c *httpCall) visitFleet(ctx context.Context, u *user, who Identity) (reply []byte, refusal *wire.Error) {
	n := c.srv.node
	held, err := n.hold(ctx, u, func(gateway fleet.NodeID) (again bool, err error) {
		if c.passedOn { // the user has moved on again
			return false, errSlowNode
		}
		call := &fleet.HTTPCall{User: who.UserID, Attrs: who.Attrs, Name: c.route.typ.Name, Addr: c.addr, Body: c.body}
		reply, err = ask[[]byte](ctx, n, gateway, "http", call)
		return false, err
	})
	switch {
	case held:
		return c.visit(u, who)
	case err != nil && ctx.Err() != nil:
		return nil, wire.ErrOutcomeUnknown
	case err != nil:
		return nil, c.srv.reasonFor(err, "in", "login", "user", u.id)
	}
	return reply, nil
}
