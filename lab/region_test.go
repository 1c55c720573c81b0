package lab

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// ruins is the default map: rooms with doorways, and rubble.
func ruins() *grid.Map {
	m, _ := grid.New(96, 96)
	random := rand.New(rand.NewPCG(1, 1))
	for y := range int32(96) {
		for x := range int32(96) {
			wall := x%16 == 0 && y%16 < 11 || y%16 == 0 && x%16 < 11
			m.SetBlocked(grid.Cell{X: x, Y: y}, wall || random.IntN(40) == 0)
		}
	}
	return &m
}

func middle(c grid.Cell) world.Point { return world.At(c.Center()) }

// flood blocks the cells that can be reached from start, and returns them, the nearest first.
func flood(m *grid.Map, start grid.Cell) []grid.Cell {
	cells := []grid.Cell{start}
	m.SetBlocked(start, true)
	for i := 0; i < len(cells); i++ {
		c := cells[i]
		for _, next := range [...]grid.Cell{{X: c.X + 1, Y: c.Y}, {X: c.X, Y: c.Y + 1}, {X: c.X - 1, Y: c.Y}, {X: c.X, Y: c.Y - 1}} {
			if m.Open(next) {
				m.SetBlocked(next, true)
				cells = append(cells, next)
			}
		}
	}
	return cells
}

// regionOf returns connected cells of the map's largest island: as many as
// leave 30% of them within sight of nine places in ten.
func regionOf(m *grid.Map, sight float64, random *rand.Rand) (region []grid.Cell) {
	unseen := m.Clone()
	width, height := m.Size()
	for i := range width * height {
		if c := (grid.Cell{X: i % width, Y: i / width}); unseen.Open(c) {
			if island := flood(&unseen, c); len(island) > len(region) {
				region = island
			}
		}
	}
	if region == nil {
		return nil
	}
	region = flood(new(m.Clone()), region[random.IntN(len(region))])
	const samples = 300
	for {
		var points []world.Point
		for range samples {
			points = append(points, middle(region[random.IntN(len(region))]))
		}
		lonely := 0
		for _, p := range points {
			if near := slices.DeleteFunc(slices.Clone(points), func(q world.Point) bool { return motion.Span(p, q) > sight }); len(near) < samples*3/10 {
				lonely++
			}
		}
		if lonely <= samples/10 {
			return region
		}
		region = region[:len(region)*9/10]
	}
}

// A course is a shortest way across a region and back, lap after lap. Progress
// on it is in cells.
type course struct {
	corners []motion.Spot // the last is the first
	marks   []float64     // the progress at each
}

func courseOf(m *grid.Map, region []grid.Cell) *course {
	from := region[len(region)-1]
	to := from
	for _, c := range region {
		if motion.Span(middle(from), middle(c)) > motion.Span(middle(from), middle(to)) {
			to = c
		}
	}
	cells, _ := new(grid.Finder).Path(nil, m, from, to)
	var out []motion.Spot
	for _, cell := range cells {
		s, n := motion.Round(middle(cell)), len(out)
		if n > 1 && motion.Facing(0).Towards(out[n-2], out[n-1]) == motion.Facing(0).Towards(out[n-1], s) {
			out = out[:n-1]
		}
		out = append(out, s)
	}
	if from == to { // the island is one cell
		s := motion.Round(middle(from))
		out = []motion.Spot{{X: s.X - 22, Y: s.Y}, {X: s.X + 22, Y: s.Y}}
	}
	// Each way has a lane of its own, or to turn round early would count as progress.
	c := &course{marks: []float64{0}}
	for range 2 {
		for i, s := range out {
			in, on := max(i, 1), min(i+1, len(out)-1)
			sinIn, cosIn := math.Sincos(motion.Facing(0).Towards(out[in-1], out[in]).Radians())
			sinOn, cosOn := math.Sincos(motion.Facing(0).Towards(out[on-1], out[on]).Radians())
			aside := 12 / (1 + sinIn*sinOn + cosIn*cosOn)
			c.corners = append(c.corners, motion.Spot{X: s.X + int32(aside*(sinIn+sinOn)), Y: s.Y - int32(aside*(cosIn+cosOn))})
		}
		slices.Reverse(out)
	}
	c.corners = append(c.corners, c.corners[0])
	for i := 1; i < len(c.corners); i++ {
		c.marks = append(c.marks, c.marks[i-1]+motion.Span(c.corners[i-1].Point(), c.corners[i].Point()))
	}
	return c
}

func (c *course) lap() float64 { return c.marks[len(c.marks)-1] }

// speed makes a lap last so long that no jump is taken for one the other way.
func (c *course) speed() float64 { return float64(motion.Speed(min(5, c.lap()/20))) / motion.Unit }

// at returns the spot at some progress, and the progress at the next corner.
func (c *course) at(progress float64) (_ motion.Spot, next float64) {
	laps := math.Floor((progress+1e-6)/c.lap()) * c.lap()
	i := min(max(sort.SearchFloat64s(c.marks, progress-laps+1e-6), 1), len(c.marks)-1)
	share := (progress - laps - c.marks[i-1]) / (c.marks[i] - c.marks[i-1])
	return motion.Round(motion.Lerp(c.corners[i-1].Point(), c.corners[i].Point(), share)), laps + c.marks[i]
}

// locate returns the progress of a pose in the lap that is nearest to before.
// Its facing tells the way out from the way back.
func (c *course) locate(pose world.Pose, before float64) (progress float64) {
	least := math.Inf(1)
	for i := 1; i < len(c.corners); i++ {
		a, b, length := c.corners[i-1].Point(), c.corners[i].Point(), c.marks[i]-c.marks[i-1]
		dx, dy := (b.X-a.X)/length, (b.Y-a.Y)/length
		along := min(max((pose.X-a.X)*dx+(pose.Y-a.Y)*dy, 0), length)
		off := motion.Span(pose.Point, motion.Lerp(a, b, along/length)) - (math.Cos(pose.Facing)*dx+math.Sin(pose.Facing)*dy)*0.01
		if off < least {
			least, progress = off, c.marks[i-1]+along
		}
	}
	return before + math.Remainder(progress-before, c.lap())
}
