package demo

import (
	"cmp"
	"context"
	"slices"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/transport/legacy"
)

const (
	maxLedWalk   = 48 // cells
	maxSightings = 32
)

// LegacyRoutes lets the clients of Unity tutorials play. One hears nothing until
// it sends Enter.
func LegacyRoutes() []legacy.Route {
	return []legacy.Route{
		{Name: "Enter", In: new(pb.TownEnterReq), Out: new(pb.TownEnterRsp)},
		{Name: "Walk", In: new(pb.TownWalkReq), Out: new(pb.TownWalkRsp), Room: worldKind},
		{Name: "Look", In: new(pb.TownLookReq), Out: new(pb.TownLookRsp), Room: worldKind},
		{Name: "Skill", In: new(pb.TownSkillReq), Out: new(pb.TownSkillRsp), Room: worldKind},
		{Name: "Say", In: new(pb.ChatSay), Room: worldKind},
		{Name: "Line", Out: new(pb.ChatLine)},
	}
}

func enter(ctx context.Context, s *evenstep.Session, req *pb.TownEnterReq) (*pb.TownEnterRsp, error) {
	_, err := s.Join(ctx, evenstep.JoinOptions{Kind: worldKind, Args: &pb.TownJoin{Name: req.Name}})
	return &pb.TownEnterRsp{}, err
}

func (t *town) walk(m *evenstep.Member, req *pb.TownWalkReq) (*pb.TownWalkRsp, error) {
	e, to := t.Player(m), grid.Cell{X: req.X, Y: req.Y}
	if !slices.Contains(around(t.Map(), cellOf(e.Pose().Point), maxLedWalk), to) || !e.WalkTo(middle(to)) {
		return nil, pb.ErrTownNoWay
	}
	return &pb.TownWalkRsp{}, nil
}

func (t *town) look(m *evenstep.Member, _ *pb.TownLookReq) (*pb.TownLookRsp, error) {
	me := t.Player(m)
	others := slices.DeleteFunc(slices.Collect(t.Near(me.Pose().Point, earshot)), func(e *entity) bool { return e == me })
	slices.SortFunc(others, func(a, b *entity) int { return cmp.Compare(me.Distance(a), me.Distance(b)) })
	var rsp pb.TownLookRsp
	for _, e := range append([]*entity{me}, others[:min(len(others), maxSightings-1)]...) {
		rsp.Sightings = append(rsp.Sightings, &pb.Sighting{Entity: e.ID(), Kind: e.State().Kind, Place: placeOf(e.Pose().Point)})
	}
	return &rsp, nil
}
