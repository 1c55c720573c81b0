package main

import (
	"errors"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/sdk/ts/test/server/pb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

type creature = world.Entity[*pb.Creature]

type meadow struct {
	world.World[*pb.Creature]
	signals []string
}

// defineWorlds makes "meadow", which a wall at x = 10 parts but for a door at
// y = 2, and "cave", whose map comes in several pieces.
func defineWorlds(srv *evenstep.Server) error {
	small, err := grid.New(20, 12)
	if err != nil {
		return err
	}
	for y := range int32(12) {
		small.SetBlocked(grid.Cell{X: 10, Y: y}, y != 2)
	}
	large, err := grid.New(512, 512)
	if err != nil {
		return err
	}
	for i := range int32(256 * 256) {
		large.SetBlocked(grid.Cell{X: i%256*2 + 1, Y: i/256*2 + 1}, true)
	}
	defineWorld(srv, "meadow", &small)
	defineWorld(srv, "cave", &large)
	return nil
}

func defineWorld(srv *evenstep.Server, name string, cells *grid.Map) {
	kind := world.Define(srv, name, world.Config[meadow, *pb.Creature]{
		Map: cells, OwnerOnly: []string{"gold"},
		// A busy test machine must not pass for a stall.
		Movement: world.Movement{Speed: 16, Window: 10 * time.Second, Rewind: 10 * time.Second},
		Join: func(_ *meadow, e *creature) error {
			state := e.Edit()
			state.Name, state.Health, state.Gold = "a walker of the "+name, 100, 7
			e.Teleport(world.Point{X: 6.5, Y: 6.5})
			return nil
		},
		Refused: func(m *meadow, _ *creature, signal world.Signal) {
			m.signals = append(m.signals, string(signal.Reason))
		},
	})
	evenstep.OnCall(kind, (*meadow).meddle)
}

func (m *meadow) meddle(member *evenstep.Member, req *pb.MeddleReq) (_ *pb.MeddleRsp, err error) {
	e, p := m.Player(member), world.Point{X: req.X, Y: req.Y}
	pose := e.Pose()
	switch req.What {
	case "close", "open":
		err = m.SetBlocked(req.What == "close", grid.Cell{X: int32(p.X), Y: int32(p.Y)})
	case "stun":
		e.Stun(time.Hour)
	case "recover":
		e.Recover()
	case "teleport":
		e.Teleport(p)
	case "knock back":
		e.KnockBack(p, 100*time.Millisecond)
	case "speed":
		e.SetSpeed(req.X)
	case "hurt":
		e.Edit().Health--
	case "travel":
		e.Travel(evenstep.JoinOptions{Kind: "cave"}, nil)
	case "shoot":
		var believed bool
		if pose, believed = e.Saw(m.Entity(req.Target), req.Sight); !believed {
			err = errors.New("the sight is not believed")
		}
	}
	return &pb.MeddleRsp{X: pose.X, Y: pose.Y, Signals: m.signals}, err
}
