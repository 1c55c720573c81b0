package worldvectors

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

type mapCase struct {
	Name   string      `json:"name"`
	Packed blob        `json:"packed"`
	Hash   blob        `json:"hash"`
	Lines  []lineCase  `json:"lines"`
	Routes []routeCase `json:"routes"`
}

// ends are the X and Y of one place and then of another, in cells.
type ends [4]float64

func (e ends) vecs() (a, b fixed.Vec2) {
	return motion.Vec(motion.Point{X: e[0], Y: e[1]}), motion.Vec(motion.Point{X: e[2], Y: e[3]})
}

type lineCase struct {
	Ends  ends `json:"ends"`
	Clear bool `json:"clear"`
}

type routeCase struct {
	Ends   ends      `json:"ends"`
	Points []float64 `json:"points,omitempty"`
}

func (c *mapCase) answer() {
	terrain := grid.Terrain{Map: must(worldpack.UnpackMap(c.Packed))}
	c.Packed = worldpack.PackMap(terrain.Map)
	c.Hash = blob(worldpack.MapHash(c.Packed))
	for i := range c.Lines {
		c.Lines[i].Clear = terrain.Clear(c.Lines[i].Ends.vecs())
	}
	for i := range c.Routes {
		r := &c.Routes[i]
		from, to := r.Ends.vecs()
		path, _ := terrain.Route(nil, from, to)
		r.Points = nil
		for _, p := range path {
			r.Points = append(r.Points, p.X.Float64(), p.Y.Float64())
		}
	}
}

func draw(width, height int32, blocked func(x, y int32) bool) *grid.Map {
	m := must(grid.New(width, height))
	for y := range height {
		for x := range width {
			m.SetBlocked(grid.Cell{X: x, Y: y}, blocked(x, y))
		}
	}
	return &m
}

func rooms(x, y int32) bool { return x%8 == 0 && y%8 != 3 || y%8 == 0 && x%8 != 5 }

// comb has a way from one end to the other of more turns than one path may have.
func comb(x, y int32) bool { return x%2 == 1 && y != x%4/2*2 }

func newMapCases(random *rand.Rand) (cases []mapCase) {
	noise := func(share float64) func(x, y int32) bool {
		return func(_, _ int32) bool { return random.Float64() < share }
	}
	add := func(name string, m *grid.Map, count int) {
		c := mapCase{Name: name, Packed: worldpack.PackMap(m)}
		for range count * *scale {
			c.Lines = append(c.Lines, hardLines(random, m)...)
			c.Routes = append(c.Routes, routeCase{Ends: anyEnds(random, m, 2)}, routeCase{Ends: anyEnds(random, m, motion.Unit)})
		}
		cases = append(cases, c)
	}
	add("one open cell", draw(1, 1, noise(0)), 1)
	add("all blocked", draw(3, 2, noise(1)), 1)
	add("pillars, where most paths tie", draw(31, 30, func(x, y int32) bool { return x%3 == 1 && y%3 == 1 }), 20)
	add("rooms", draw(64, 62, rooms), 15)
	add("sparse", draw(97, 33, noise(0.08)), 20)
	add("dense, in several regions", draw(32, 65, noise(0.36)), 20)
	add("comb", draw(41, 3, comb), 2)
	add("widest", draw(grid.MaxSide, 5, noise(0.004)), 4)
	return cases
}

// anyEnds are whole multiples of 1/steps, and mostly open.
func anyEnds(random *rand.Rand, m *grid.Map, steps int32) (e ends) {
	width, height := m.Size()
	for i := 0; i < len(e); i += 2 {
		for range 3 {
			e[i], e[i+1] = float64(random.Int32N(width*steps+2)-1)/float64(steps), float64(random.Int32N(height*steps+2)-1)/float64(steps)
			if m.Open(grid.Cell{X: int32(e[i]), Y: int32(e[i+1])}) {
				break
			}
		}
	}
	return e
}

// hardLines go along an obstacle's edge, through its corner, and past that by
// the least step, which takes over 53 bits to tell.
func hardLines(random *rand.Rand, m *grid.Map) []lineCase {
	const least = 1.0 / (1 << 32)
	width, height := m.Size()
	var c grid.Cell
	for range 1000 {
		if c = (grid.Cell{X: random.Int32N(width), Y: random.Int32N(height)}); !m.Open(c) {
			break
		}
	}
	x, y := float64(c.X+random.Int32N(2)), float64(c.Y+random.Int32N(2))
	offset := func(step float64) float64 { return math.Round((random.Float64()*3-1.5)/step) * step }
	dx, dy, fx, fy := offset(0.25), offset(0.25), offset(least), offset(least)
	return []lineCase{
		{Ends: ends{x, y - 1.5, x, y + 1.5}},
		{Ends: ends{x - dx, y - dy, x + 2*dx, y + 2*dy}},
		{Ends: ends{x - fx, y - fy, x + fx, y + fy}},
		{Ends: ends{x - fx, y - fy, x + fx + least, y + fy}},
		// These miss the corner by about one part in 2⁶⁴.
		{Ends: ends{x - 1 + least, y - 1, x + 1 - 2*least, y + 1 - least}},
		{Ends: ends{x - 1 + least, y + 1, x + 1 - 2*least, y - 1 + least}},
	}
}

var badMaps = []blob{{}, {2}, {0, 1, 0}, {0x81, 0x20, 1, 0x81, 0x20}, {2, 2}, {2, 2, 3}, {2, 2, 5}, {2, 2, 3, 2}, {2, 2, 4, 0x80}}

func TestBadMapsAreRefused(t *testing.T) {
	for _, packed := range load(t).BadMaps {
		if _, err := worldpack.UnpackMap(packed); err == nil {
			t.Errorf("%x was taken for a map", packed)
		}
	}
}
