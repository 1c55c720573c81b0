package evenstep

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/varint"
)

// A trunkEnd is this node's end of a trunk. A seat's traffic takes the trunk that
// its gateway opened, both ways, which keeps it in order.
type trunkEnd struct {
	trunk  fleet.Trunk
	node   *node
	ctx    context.Context // ends when the trunk breaks
	cancel context.CancelFunc

	// The reader's.
	logs     map[uint64]*broadcastLog // by room
	freeLogs []*broadcastLog
	scratch  []byte
}

func (n *node) accept(t fleet.Trunk) fleet.End {
	e := &trunkEnd{trunk: t, node: n, logs: make(map[uint64]*broadcastLog)}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	go e.watch()
	return e
}

// probeTimeout is how long a node that has left the ledger has to answer.
const probeTimeout = 2 * time.Second

// watch gives up a frozen node sooner than the trunk would. One that has only
// lost NATS still answers, and its matches go on.
func (e *trunkEnd) watch() {
	for pause.For(e.ctx, reportEvery) {
		if e.node.listed(e.Peer()) {
			continue
		}
		ctx, cancel := context.WithTimeout(e.ctx, probeTimeout)
		_, err := e.trunk.Call(ctx, "time", toJSON(nothing{}))
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			e.trunk.Break(errors.New("the node has lost its lease and does not answer"))
		}
	}
}

func (e *trunkEnd) Peer() fleet.NodeID { return e.trunk.Peer() }

func (e *trunkEnd) tell(kind byte, message any) { e.trunk.Send(kind, nil, toJSON(message)) }

// Call implements fleet.End.
func (e *trunkEnd) Call(ctx context.Context, method string, body []byte) ([]byte, error) {
	return e.node.answer(ctx, e, method, body)
}

// Closed implements fleet.End.
func (e *trunkEnd) Closed() {
	e.cancel()
	go e.recoverSeats()
}

var errBadRecord = errors.New("a malformed record")

// Record implements fleet.End.
func (e *trunkEnd) Record(kind byte, body []byte) error {
	r := varint.Reader{Rest: body}
	switch kind {
	case fleet.DeliverRecord:
		e.deliver(&r)
	case fleet.LogRecord:
		e.extendLog(&r)
	case fleet.LogEndRecord:
		e.endLog(&r)
	case fleet.PacketRecord:
		e.takePacket(&r)
	case fleet.SendPacketRecord:
		e.sendPacket(&r)
	case fleet.QualityRecord:
		e.takeQuality(&r)
	case fleet.PushRecord:
		e.push(&r)
	case fleet.PresenceRecord:
		return withJSON(body, e.takePresence)
	case fleet.LeaveRecord:
		return withJSON(body, e.giveUp)
	case fleet.SeatedRecord:
		return withJSON(body, e.seated)
	case fleet.LeftRecord:
		return withJSON(body, e.left)
	case fleet.FencedRecord:
		return withJSON(body, e.fenced)
	case fleet.KickRecord:
		return withJSON(body, e.kick)
	}
	if r.Bad {
		return errBadRecord
	}
	return nil
}

func withJSON[T any](body []byte, fn func(*T)) error {
	message := new(T)
	err := json.Unmarshal(body, message)
	if err == nil {
		fn(message)
	}
	return err
}
