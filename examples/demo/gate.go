package demo

import (
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

const (
	gateOpenFor = 30 * time.Second
	gateShutFor = 8 * time.Second
	gateReach   = 12 // cells
)

func (t *town) gateOpen() bool { return t.Map().Open(t.land.gate[0]) }

func (t *town) timeGate() {
	wait := gateShutFor
	if t.gateOpen() {
		wait = gateOpenFor
	}
	t.gateTimer = t.Room().After(wait, t.moveGate)
}

func (t *town) moveGate() {
	_ = t.SetBlocked(t.gateOpen(), t.land.gate...) // they are few, and on the map
	t.timeGate()
}

func (t *town) workGate(m *evenstep.Member, _ *pb.TownGateReq) (*pb.TownGateRsp, error) {
	gate := t.land.gate
	if len(gate) == 0 || apart(t.Player(m).Pose().Point, middle(gate[len(gate)/2])) > gateReach {
		return nil, pb.ErrTownNoGate
	}
	t.gateTimer.Stop()
	t.moveGate()
	return &pb.TownGateRsp{Open: t.gateOpen()}, nil
}
