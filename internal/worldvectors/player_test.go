package worldvectors

import (
	"fmt"
	"math"

	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

type session struct {
	Name  string `json:"name"`
	Map   blob   `json:"map"`
	Terms terms  `json:"terms"`
	Steps []step `json:"steps"`
}

type terms struct {
	Generation uint8     `json:"generation"`
	Entity     uint64    `json:"entity"`
	TickMs     float64   `json:"tickMs"`
	TierMs     []float64 `json:"tierMs"`
	IntervalMs int64     `json:"intervalMs"`
	BodyLength float64   `json:"bodyLength"`
}

// A step is one thing that happens to a client, followed by a flush.
type step struct {
	At     float64   `json:"at"`             // on the local clock
	Skew   float64   `json:"skew,omitempty"` // the estimate of the world's clock, less At
	Do     string    `json:"do"`
	With   []float64 `json:"with,omitempty"`
	Packed blob      `json:"packed,omitempty"`
	Want   outcome   `json:"want"`
}

type outcome struct {
	Refused   bool      `json:"refused,omitempty"`
	Events    []string  `json:"events,omitempty"`
	Sent      blob      `json:"sent,omitempty"`
	Next      float64   `json:"next,omitempty"`
	Stalls    []float64 `json:"stalls,omitempty"`
	PullBacks []float64 `json:"pullBacks,omitempty"`
	// Of a look: id, x, y, z, facing, moving, speed and sight.
	Poses [][8]float64 `json:"poses,omitempty"`
}

// A player is the client's core as a shell drives it.
type player struct {
	entity  uint64
	view    *avatar.View
	terrain grid.Terrain
	clock   avatar.Clock
}

func newPlayer(s *session) *player {
	t := s.Terms
	p := &player{entity: t.Entity}
	p.terrain.Map = must(worldpack.UnpackMap(s.Map))
	p.view = avatar.New(avatar.Terms{
		Generation: t.Generation, Entity: t.Entity, TickMs: t.TickMs, TierMs: t.TierMs, Interval: t.IntervalMs, BodyLength: t.BodyLength / motion.Unit,
	}, &p.terrain)
	return p
}

func (s *session) answer() {
	p := newPlayer(s)
	for i := range s.Steps {
		p.play(&s.Steps[i])
	}
}

// brief keeps the file small.
func brief(x float64) float64 { return math.Round(x*1e5) / 1e5 }

func (p *player) play(s *step) {
	v := p.view
	read := func(atLeast float64) float64 { return p.clock.Read(s.At, s.At+s.Skew, atLeast) }
	s.Want = outcome{}
	switch s.Do {
	case "update":
		s.Want.Refused = !v.Receive(s.Packed, read)
	case "look":
		s.Want.Poses = p.look(read(0) + s.With[0])
	default:
		s.Want.Refused = p.order(s.Do, s.With, read(0)) != nil
	}
	sent, next := v.Flush(nil, read(0))
	if s.Want.Sent = sent; next != avatar.Never {
		s.Want.Next = brief(next)
	}
	for _, e := range v.Events {
		s.Want.Events = append(s.Want.Events, describe(e))
	}
	s.Want.Stalls, s.Want.PullBacks = v.Stalls, v.PullBacks
	v.Events, v.Stalls, v.PullBacks = nil, nil, nil
}

func (p *player) order(do string, with []float64, now float64) error {
	var points []motion.Point
	for i := 0; i+2 < len(with); i += 3 {
		points = append(points, motion.Point{X: with[i], Y: with[i+1], Z: with[i+2]})
	}
	switch v := p.view; do {
	case "walkTo":
		return v.WalkTo(points[0], now)
	case "walk":
		return v.Walk(points, now)
	case "face":
		v.Face(with[0], now)
	case "steer":
		v.Steer(with[0], with[1], now)
	case "place":
		v.Place(motion.Pose{Point: points[0], Facing: with[3], Moving: true}, now)
	case "block", "open":
		p.terrain.Map.SetBlocked(worldpack.UnpackCell(uint32(with[0])), do == "block")
		v.Obstructed(now)
	}
	return nil
}

func (p *player) look(t float64) (poses [][8]float64) {
	for _, e := range p.view.Sorted() {
		pose, speed, moving := e.Pose(t), e.Speed(), 0.0
		if e.ID == p.entity {
			pose, speed = p.view.Pose(t), p.view.Speed()
		}
		if pose.Moving {
			moving = 1
		}
		poses = append(poses, [8]float64{
			float64(e.ID), brief(pose.X), brief(pose.Y), brief(pose.Z), brief(pose.Facing), moving, speed, float64(e.Sight(t).Pack()),
		})
	}
	return poses
}

func describe(event avatar.Event) string {
	switch e := event.Entity; event.Kind {
	case avatar.Displaced:
		return fmt.Sprint("displaced ", uint8(event.Cause))
	case avatar.Left:
		return fmt.Sprint("leave ", e.ID)
	case avatar.Entered:
		return fmt.Sprintf("enter %d %t %t %x", e.ID, e.Busy, e.Distant, e.State)
	default:
		return fmt.Sprintf("change %d %t %t %x", e.ID, e.Busy, e.Distant, e.State)
	}
}
