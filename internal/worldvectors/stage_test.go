package worldvectors

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

// A plot says what happens in a session. Each rate is in times a second.
type plot struct {
	name                    string
	seconds                 int64
	clicks, sticks, meddles float64
	places, long, company   bool
	loss                    float64
	stall                   int64 // ms, from the second second on
}

var plots = []plot{
	{name: "clicks", seconds: 5, clicks: 6},
	{name: "a stick", seconds: 4, sticks: 4, clicks: 0.7},
	{name: "a controller of the game's", seconds: 3, places: true, meddles: 1},
	{name: "the server meddles", seconds: 10, clicks: 3, sticks: 0.5, meddles: 4, loss: 0.1},
	{name: "company on a bad link", seconds: 7, clicks: 0.5, company: true, loss: 0.2, stall: 700},
	{name: "company that stutters", seconds: 5, company: true, loss: 0.4},
	{name: "a route of several paths, and a stall", seconds: 16, long: true, stall: 3500},
}

const tickMs = 66

// A stage records a session of a client with a real server core.
type stage struct {
	plot
	random  *rand.Rand
	session session
	terrain grid.Terrain
	realm   *realm.Realm
	now     int64
	skew    float64
	meddled int // so that every kind has its turn
	later   map[int64][]func()
	actors  []*actor // the first is recorded
	monster *realm.Entity
	states  map[*realm.Entity][]byte
}

type actor struct {
	*player
	body *realm.Entity
	wake float64
}

func (s *stage) Encode(buf []byte, e *realm.Entity) ([]byte, bool) {
	buf = append(buf, "\x0a\x0ca long name."...)
	return append(buf, s.states[e]...), true
}

func (s *stage) Weak(*realm.Viewer) bool { return false }

func (s *stage) Send(v *realm.Viewer, packed []byte) {
	a, kept := v.Entity().Outer.(*actor), slices.Clone(packed)
	s.carry(func() { s.act(a, step{Do: "update", Packed: kept}) })
}

func (s *stage) carry(deliver func()) {
	at := s.now + 20 + s.random.Int64N(30+int64(s.loss*500))
	if at > 2000 {
		at = max(at, 2000+s.stall)
	}
	if s.random.Float64() >= s.loss {
		s.later[at] = append(s.later[at], deliver)
	}
}

func (s *stage) act(a *actor, one step) {
	one.At, one.Skew = float64(s.now)+0.25, s.skew
	a.play(&one)
	if a.wake = one.Want.Next - s.skew; one.Want.Next == 0 {
		a.wake = math.Inf(1)
	}
	if len(one.Want.Sent) > 0 {
		s.carry(func() { s.realm.Receive(a.body.Viewer, one.Want.Sent, s.now, s.now) })
	}
	if a == s.actors[0] {
		s.session.Steps = append(s.session.Steps, one)
	}
}

func newSession(random *rand.Rand, p plot) session {
	s := &stage{plot: p, random: random, later: make(map[int64][]func()), states: make(map[*realm.Entity][]byte), now: 1}
	start, speed := motion.Point{X: 12.5, Y: 11.5}, motion.Speed(5)
	if s.terrain.Map = draw(25, 25, rooms); p.long {
		s.terrain.Map, start, speed = draw(201, 3, comb), motion.Point{X: 0.5, Y: 0.5}, motion.Speed(35)
	}
	s.realm = realm.New(realm.Config{
		Rules:  motion.Rules{Window: 2000, Interval: 100, MaxHeight: 4 * motion.Unit},
		TickMs: tickMs, Tiers: []realm.Tier{{Radius: 5, Period: 1}, {Radius: 8, Period: 3}, {Radius: 11}},
		Hysteresis: 0.1, MaxVisible: 8, Bytes: 1000, Updates: 60, Rewind: 500,
	}, s, &s.terrain, 256, 256)
	s.session = session{Name: p.name, Map: worldpack.PackMap(s.terrain.Map)}
	s.session.Terms = s.admit(start, speed)
	if p.company {
		s.admit(start, speed)
		s.monster = new(realm.Entity)
		s.realm.Spawn(s.monster, start, 2*speed, s.now)
	}
	for ; s.now < p.seconds*1000; s.now++ {
		s.pass()
	}
	return s.session
}

func (s *stage) admit(at motion.Point, speed int32) terms {
	a := &actor{body: new(realm.Entity)}
	a.body.Outer = a
	s.realm.Spawn(a.body, at, speed, s.now)
	t := terms{s.realm.Watch(a.body), a.body.ID, tickMs, []float64{tickMs, 3 * tickMs, 0}, 100, motion.Unit}
	a.player, s.actors = newPlayer(&session{Map: s.session.Map, Terms: t}), append(s.actors, a)
	return t
}

func (s *stage) happens(rate float64) bool { return s.random.Float64() < rate/1000 }

func (s *stage) near(p motion.Point, reach float64) motion.Point {
	off := func() float64 { return (s.random.Float64()*2 - 1) * reach }
	return motion.Point{X: brief(p.X + off()), Y: brief(p.Y + off()), Z: float64(s.random.IntN(4) / 3)}
}

// pass is one millisecond.
func (s *stage) pass() {
	for _, deliver := range s.later[s.now] {
		deliver()
	}
	delete(s.later, s.now)
	if s.happens(s.loss * 5) {
		s.skew = float64(s.random.IntN(200) - 100)
	}
	for _, a := range s.actors {
		if float64(s.now)+0.25 >= a.wake {
			s.act(a, step{Do: "wake"})
		}
	}
	if a := s.actors[0]; a.view.Placed() {
		s.direct(a)
		if s.happens(s.meddles) {
			s.meddle(a.body)
		}
	}
	if s.company && s.actors[1].view.Placed() {
		s.keepCompany()
	}
	if s.now%tickMs == 0 {
		s.realm.Tick(s.now)
	}
}

func (s *stage) direct(a *actor) {
	here := a.view.Pose(float64(s.now)).Point
	switch p, q := s.near(here, 7), s.near(here, 2); {
	case s.long && s.now == 500, s.long && s.now == 2100:
		s.act(a, step{Do: "walkTo", With: []float64{200.5, 1.5, 0}})
	case s.places && s.now == 2800: // too far
		s.act(a, step{Do: "place", With: []float64{3.5, 3.5, 0, 0}})
	case s.places && s.now%33 == 0 && s.now%1500 < 1200:
		turn := float64(s.now) / 400
		to := motion.Point{X: brief(here.X + 0.14*math.Cos(turn)), Y: brief(here.Y + 0.14*math.Sin(turn))}
		if a.terrain.Clear(motion.Vec(here), motion.Vec(to)) {
			s.act(a, step{Do: "place", With: []float64{to.X, to.Y, float64(s.now%500) / 1000, turn}})
		}
	case s.happens(s.clicks):
		s.act(a, step{Do: "walkTo", With: []float64{p.X, p.Y, p.Z}})
	case s.happens(s.clicks / 5):
		s.act(a, step{Do: "walk", With: []float64{q.X, q.Y, q.Z, brief(here.X), brief(here.Y), 0}[:3*s.random.IntN(3)]})
	case s.happens(s.clicks / 8):
		s.act(a, step{Do: "face", With: []float64{p.X - 12}})
	case s.happens(s.sticks):
		s.steer(a)
	case s.happens(7), s.company && s.happens(15):
		s.act(a, step{Do: "look", With: []float64{float64(s.random.IntN(33) - 16)}})
	}
}

func (s *stage) steer(a *actor) {
	stick := s.near(motion.Point{}, 1.5*float64(min(s.random.IntN(5), 1)))
	s.act(a, step{Do: "steer", With: []float64{stick.X, stick.Y}})
}

func (s *stage) meddle(e *realm.Entity) {
	r, here := s.realm, e.Pose(float64(s.now)).Point
	switch s.meddled += 5; s.meddled % 12 {
	case 0:
		r.Teleport(e, s.near(here, 4), s.now)
	case 1:
		r.Halt(e, motion.Stunned, s.now, s.now+300)
	case 2:
		r.Shove(e, s.near(here, 4), s.now, 200)
	case 3:
		r.WalkTo(e, s.near(here, 5), s.now)
	case 4, 5, 6, 7:
		r.SetSpeed(e, motion.Speed(float64(s.random.IntN(10))), s.now)
	default:
		s.moveDoor(grid.CellAt(motion.Vec(e.Pose(float64(s.now + 500)).Point)))
	}
}

func (s *stage) moveDoor(c grid.Cell) {
	do := "open"
	if s.terrain.Map.SetBlocked(c, s.terrain.Map.Open(c)); !s.terrain.Map.Open(c) {
		x, y := float64(c.X), float64(c.Y)
		do = "block"
		s.realm.Obstructed(motion.Point{X: x, Y: y}, motion.Point{X: x + 1, Y: y + 1}, s.now)
	}
	s.later[s.now+40] = append(s.later[s.now+40], func() { s.act(s.actors[0], step{Do: do, With: []float64{float64(worldpack.PackCell(c))}}) })
}

func (s *stage) keepCompany() {
	middle := motion.Point{X: 12, Y: 12}
	switch friend := s.actors[1]; {
	case s.happens(3):
		s.steer(friend)
	case s.happens(0.4):
		p := s.near(middle, 4)
		s.act(friend, step{Do: "walkTo", With: []float64{p.X, p.Y, p.Z}})
	case s.happens(2):
		s.realm.WalkTo(s.monster, s.near(middle, 11), s.now)
	case s.happens(0.7):
		s.realm.Teleport(s.monster, s.near(middle, 11), s.now)
	case s.happens(3):
		s.states[s.monster] = []byte{0x10, byte(s.random.IntN(100)), 0x18, 1}[:2*s.random.IntN(3)]
		s.monster.Edited()
	case s.happens(0.4), s.monster.Busy() && s.happens(3):
		s.realm.SetBusy(s.monster, !s.monster.Busy(), s.now)
	}
}
