package battle

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

const (
	// nodeTimeout bounds what should be a prompt answer from another node.
	nodeTimeout = 15 * time.Second
	// A call that is safe to repeat is made this often, so that it outlasts a
	// broken trunk but soon tells of a dead node.
	nodeTries = 4
	nodePause = 250 * time.Millisecond
)

// A method is something that a kind asks of its twin on another node.
type method[Req, Rsp any] string

func (m method[Req, Rsp]) name(k *Kind) string { return "battle.1." + string(m) + "." + k.config.Name }

func (m method[Req, Rsp]) handle(k *Kind, handler func(context.Context, Req) (Rsp, error)) {
	inside.OnJSON(k.inside, m.name(k), func(ctx context.Context, _ fleet.NodeID, req Req) (Rsp, error) {
		rsp, err := handler(ctx, req)
		if reason, named := errors.AsType[*wire.Error](err); named {
			err = reason
		} else if err != nil {
			err = wire.ErrInternal.With("cause", err)
		}
		return rsp, err
	})
}

func (m method[Req, Rsp]) await(ctx context.Context, k *Kind, node fleet.NodeID, req Req) (Rsp, error) {
	return inside.CallJSON[Rsp](ctx, k.inside, node, m.name(k), req)
}

// call is await for nodeTimeout at most.
func (m method[Req, Rsp]) call(ctx context.Context, k *Kind, node fleet.NodeID, req Req) (Rsp, error) {
	bounded, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	rsp, err := m.await(bounded, k, node, req)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		err = wire.ErrOutcomeUnknown.With("cause", "the match's node does not answer")
	}
	return rsp, err
}

// insist repeats a call while its node is out of reach. If any try may have got
// through, and none was answered, the error is wire.ErrOutcomeUnknown.
func insist[Rsp any](ctx context.Context, call func() (Rsp, error)) (rsp Rsp, err error) {
	var doubt error
	for try := 1; ; try++ {
		if rsp, err = call(); !fleet.Unreachable(err) {
			return rsp, err
		}
		if errors.Is(err, wire.ErrOutcomeUnknown) {
			doubt = err
		}
		if try == nodeTries || !pause.For(ctx, time.Duration(try)*nodePause) {
			if doubt != nil {
				err = doubt
			}
			return rsp, err
		}
	}
}

// newID makes a match's id. In a cluster it ends in the number of the match's
// node, so that finding a match takes no directory.
func newID(node fleet.NodeID) string {
	id := strings.ToLower(rand.Text()[:16])
	if node != 0 {
		id += "_" + strconv.FormatUint(uint64(node), 10)
	}
	return id
}

// self returns 0 outside a cluster.
func (k *Kind) self() fleet.NodeID {
	if f := k.inside.Fleet(); f != nil {
		return f.Self()
	}
	return 0
}

// elsewhere returns the node that a match's id names, or 0 if that is no other node.
func (k *Kind) elsewhere(id string) fleet.NodeID {
	random, number, _ := strings.Cut(id, "_")
	node, err := strconv.ParseUint(number, 10, 32)
	if self := k.self(); err != nil || len(random) != 16 || len(id) > 32 || node > fleet.MaxNodeID || self == 0 || fleet.NodeID(node) == self {
		return 0
	}
	return fleet.NodeID(node)
}

func (k *Kind) serveNodes() {
	buildsCall.handle(k, k.answerBuilds)
	versionsCall.handle(k, k.answerVersions)
	startCall.handle(k, k.answerStart)
	findCall.handle(k, k.answerFind)
	followCall.handle(k, k.answerFollow)
	orderCall.handle(k, k.answerOrder)
	permitCall.handle(k, k.answerPermit)
	ownsCall.handle(k, k.answerOwns)
}
