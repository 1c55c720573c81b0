package main

import (
	"math"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

type (
	meadow struct{ world.World[*pb.Actor] }
	actor  = world.Entity[*pb.Actor]
)

// defineMeadow makes a world that a wall at x = 10 parts, but for a door at
// y = 2. A note renames its sender, and a call asks where the server has them.
func (s *server) defineMeadow() {
	ground, err := grid.New(20, 12)
	must(err)
	for y := range int32(12) {
		ground.SetBlocked(grid.Cell{X: 10, Y: y}, y != 2)
	}
	meadows := world.Define(s.Server, "meadow", world.Config[meadow, *pb.Actor]{
		// A busy machine must not pass for a stall.
		Map: &ground, Movement: world.Movement{Speed: 8, Window: 10 * time.Second},
		Join: func(_ *meadow, e *actor) error {
			e.Edit().Text = e.Member().UserID()
			e.Teleport(world.Point{X: 6.5, Y: 6.5})
			s.record("entity", e.ID())
			return nil
		},
		Refused: func(_ *meadow, e *actor, signal world.Signal) { s.record("signal", e.ID(), signal.Reason) },
	})
	evenstep.On(meadows, func(w *meadow, m *evenstep.Member, note *pb.Note) error {
		w.Player(m).Edit().Text = note.Text
		return nil
	})
	evenstep.OnCall(meadows, func(w *meadow, m *evenstep.Member, _ *pb.EchoReq) (*pb.EchoRsp, error) {
		at := w.Player(m).Pose()
		s.record("where", at.X, at.Y)
		return &pb.EchoRsp{}, nil
	})
}

func walkAndSee(s *stage) {
	arrive := func(user string) (*player, string) {
		p := s.enter(user, near)
		p.join("meadow")
		id := s.server.next("entity").text(0)
		p.expect("world", id)
		return p, id
	}
	ann, annID := arrive("ann")
	ann.expect("enter", annID, "ann")
	bob, bobID := arrive("bob")
	ann.expect("enter", bobID, "bob")
	seen := map[string]string{}
	for range 2 {
		e := bob.next("enter")
		seen[e.text(0)] = e.text(1)
	}
	check(seen[annID] == "ann" && seen[bobID] == "bob", "bob sees %v", seen)

	ann.link.SetProfile(poor)
	bob.link.SetProfile(poor)
	const x, y = 14.5, 6.5
	arrived := func(e entry) bool { return math.Hypot(e.number(0)-x, e.number(1)-y) < 0.05 }
	ann.do("walk", x, y)
	for _, viewer := range []*player{ann, bob} {
		await(viewer.owner+" to see the walk end", func() bool {
			viewer.do("where", annID)
			time.Sleep(50 * time.Millisecond)
			return arrived(viewer.next("where"))
		})
	}
	await("the server to see the walk end", func() bool {
		ann.call("seat", 0, 0, "")
		ann.expect("call", "ok", 0, 0, "")
		return arrived(s.server.next("where"))
	})
	s.server.none("signal")
	ann.none("displaced")

	ann.do("send", "seat", "note", 0, 0, unicode)
	bob.expect("change", annID, unicode)
	ann.do("leave")
	bob.expect("gone", annID)
}
