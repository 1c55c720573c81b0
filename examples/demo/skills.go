package demo

import (
	"math"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/world"
)

const (
	sprintSpeed = 2 * walkSpeed
	sprintFor   = 3 * time.Second
	blinkReach  = 6.0 // cells

	sprintCooldown   = 8 * time.Second
	blinkCooldown    = 3 * time.Second
	fireworkCooldown = 2 * time.Second
)

func (t *town) useSkill(m *evenstep.Member, req *pb.TownSkillReq) (*pb.TownSkillRsp, error) {
	e, now := t.Player(m), t.Room().Now()
	hero := e.Edit()
	if hero.Cooldowns == nil {
		hero.Cooldowns = new(pb.Cooldowns)
	}
	var ready *int64
	var cooldown time.Duration
	switch req.Skill {
	case pb.Skill_SKILL_SPRINT:
		ready, cooldown = &hero.Cooldowns.SprintMs, sprintCooldown
	case pb.Skill_SKILL_BLINK:
		ready, cooldown = &hero.Cooldowns.BlinkMs, blinkCooldown
	case pb.Skill_SKILL_FIREWORK:
		ready, cooldown = &hero.Cooldowns.FireworkMs, fireworkCooldown
	default:
		return nil, pb.ErrTownNoSkill
	}
	if e.Busy() || now.UnixMilli() < *ready {
		return nil, pb.ErrTownNotReady
	}
	from := e.Pose().Point
	if req.Skill == pb.Skill_SKILL_BLINK && !t.blink(e, float64(req.Degrees)*math.Pi/180) {
		return nil, pb.ErrTownNoWay
	}
	*ready = now.Add(cooldown).UnixMilli()
	if req.Skill == pb.Skill_SKILL_SPRINT {
		t.sprint(e, true)
		t.Room().After(sprintFor, func() { t.sprint(e, false) })
		return &pb.TownSkillRsp{}, nil
	}
	return &pb.TownSkillRsp{}, e.Announce(&pb.TownEffect{Skill: req.Skill, Look: hero.Look, From: placeOf(from), To: placeOf(e.Pose().Point)})
}

func (t *town) sprint(e *entity, on bool) {
	if e.Removed() {
		return
	}
	if e.Edit().Sprinting = on; on {
		e.SetSpeed(sprintSpeed)
	} else {
		e.SetSpeed(walkSpeed)
	}
}

// blink goes as far as the way is clear, so that it strands nobody on an island.
func (t *town) blink(e *entity, radians float64) bool {
	from := e.Pose().Point
	sin, cos := math.Sincos(radians)
	for reach := blinkReach; reach >= 1; reach -= 0.5 {
		if to := (world.Point{X: from.X + cos*reach, Y: from.Y + sin*reach}); t.Clear(from, to) {
			return e.Teleport(to)
		}
	}
	return false
}

func placeOf(p world.Point) *pb.Place { return &pb.Place{X: float32(p.X), Y: float32(p.Y)} }
