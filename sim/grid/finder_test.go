package grid

import (
	"container/heap"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// dice are the tests' random numbers. They use only PCG's own output, which is
// the same everywhere and for ever.
type dice struct{ *rand.PCG }

func newDice(seed uint64) dice     { return dice{rand.NewPCG(seed, 1)} }
func (d dice) below(n int32) int32 { return int32(d.Uint64() % uint64(n)) }
func (d dice) cell(m *Map) Cell    { return Cell{d.below(m.width), d.below(m.height)} }

func openMap(width, height int32) *Map {
	m, err := New(width, height)
	if err != nil {
		panic(err)
	}
	return &m
}

// scatter makes a map with blocks of up to size cells a side.
func scatter(d dice, width, height, percent, size int32) *Map {
	m := openMap(width, height)
	for area := width * height * percent / 100; area > 0; {
		corner, w, h := d.cell(m), 1+d.below(size), 1+d.below(size)
		for i := range w * h {
			m.SetBlocked(Cell{corner.X + i%w, corner.Y + i/w}, true)
		}
		area -= w * h
	}
	return m
}

// drawMap favours sides at which a line and its border just fill a word.
func drawMap(t *rapid.T) (*Map, dice) {
	side := rapid.OneOf(rapid.Int32Range(1, 40), rapid.Int32Range(61, 66), rapid.Int32Range(125, 130))
	d := newDice(rapid.Uint64().Draw(t, "seed"))
	return scatter(d, side.Draw(t, "width"), side.Draw(t, "height"), d.below(50), 1+d.below(3)*d.below(4)), d
}

func canStep(m *Map, a, b Cell) bool {
	return m.Open(a) && m.Open(b) && m.Open(Cell{a.X, b.Y}) && m.Open(Cell{b.X, a.Y})
}

type visit struct {
	cell     Cell
	distance float64
}

type visits []visit

func (v visits) Len() int           { return len(v) }
func (v visits) Less(i, j int) bool { return v[i].distance < v[j].distance }
func (v visits) Swap(i, j int)      { v[i], v[j] = v[j], v[i] }
func (v *visits) Push(x any)        { *v = append(*v, x.(visit)) }
func (v *visits) Pop() any {
	last := (*v)[len(*v)-1]
	*v = (*v)[:len(*v)-1]
	return last
}

// dijkstra returns the distance of every cell that can be reached.
func dijkstra(m *Map, from Cell) map[Cell]float64 {
	distances := map[Cell]float64{}
	for open := (visits{{from, 0}}); len(open) > 0 && m.Open(from); {
		v := heap.Pop(&open).(visit)
		if _, done := distances[v.cell]; done {
			continue
		}
		distances[v.cell] = v.distance
		for i := range int32(9) {
			dx, dy := i%3-1, i/3-1
			next := Cell{v.cell.X + dx, v.cell.Y + dy}
			if _, done := distances[next]; !done && canStep(m, v.cell, next) {
				heap.Push(&open, visit{next, v.distance + math.Hypot(float64(dx), float64(dy))})
			}
		}
	}
	return distances
}

// checkSteps walks a path cell by cell, without the package's line of sight.
func checkSteps(m *Map, path []Cell, from, to Cell) error {
	if path[0] != from || path[len(path)-1] != to {
		return fmt.Errorf("%v does not lead from %v to %v", path, from, to)
	}
	var going Cell
	for i := 1; i < len(path); i++ {
		step := direction(path[i-1], path[i])
		if step == going || step == (Cell{}) {
			return fmt.Errorf("%v does not turn at %v", path, path[i-1])
		}
		going = step
		for c := path[i-1]; c != path[i]; c = (Cell{c.X + step.X, c.Y + step.Y}) {
			if !canStep(m, c, Cell{c.X + step.X, c.Y + step.Y}) {
				return fmt.Errorf("%v cannot go on from %v", path, c)
			}
		}
	}
	return nil
}

func TestPathsAreAsShortAsDijkstras(t *testing.T) {
	var f Finder // shared, so that it meets maps of many sizes
	rapid.Check(t, func(t *rapid.T) {
		m, d := drawMap(t)
		from := d.cell(m)
		distances := dijkstra(m, from)
		for range 150 {
			to := d.cell(m)
			want, reachable := distances[to]
			path, found := f.Path(nil, m, from, to)
			if found != reachable || math.Abs(Length(path).Float64()-want) > 1e-6 {
				t.Fatalf("%v to %v: found %v, %v long; want %v, %v", from, to, found, Length(path).Float64(), reachable, want)
			}
			if !found {
				continue
			}
			if err := checkSteps(m, path, from, to); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// One player has been there all along, through changes and rollbacks. Before
// each search another joins by snapshot, with nothing cached.
func TestCachedPathsMatchThoseOfALateJoiner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, d := drawMap(t)
		var veteran Finder
		saved := m.Clone()
		from, to := d.cell(m), d.cell(m)
		var path []Cell
		for range 40 {
			switch d.below(8) {
			case 0:
				saved = m.Clone()
			case 1:
				copy(m.open, saved.open) // a rollback restores in place
			case 2:
				from, to = d.cell(m), d.cell(m)
			case 3, 4:
				if len(path) > 2 {
					m.SetBlocked(path[1+d.below(int32(len(path)-2))], true)
				}
			default:
				for range d.below(20) {
					m.SetBlocked(d.cell(m), d.below(3) == 0)
				}
			}
			snapshot := m.Clone()
			want, _ := new(Finder).Path(nil, &snapshot, from, to)
			if path, _ = veteran.Path(path[:0], m, from, to); !slices.Equal(path, want) {
				t.Fatalf("the veteran walks %v, the joiner %v", path, want)
			}
		}
	})
}

func TestPathsAreTheSameWhenNoMoreJumpsCanBeKept(t *testing.T) {
	d := newDice(2)
	m := scatter(d, 60, 60, 15, 1)
	var roomy, full Finder
	full.graph.follow(m)
	full.graph.forget()
	full.graph.jumps = make([]jump, maxKeptJumps-50, maxKeptJumps+1000)
	for range 200 {
		from, to := d.cell(m), d.cell(m)
		want, _ := roomy.Path(nil, m, from, to)
		if got, _ := full.Path(nil, m, from, to); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	if kept := len(full.graph.jumps); kept > maxKeptJumps {
		t.Errorf("%d jumps kept", kept)
	}
}

func TestUnreachableGoalIsRefusedWithoutSearchingEverywhere(t *testing.T) {
	m := scatter(newDice(3), 256, 256, 10, 1)
	from, to := Cell{5, 5}, Cell{250, 250}
	for i := range int32(9) {
		m.SetBlocked(Cell{from.X + i%3 - 1, from.Y + i/3 - 1}, false)
		m.SetBlocked(Cell{to.X + i%3 - 1, to.Y + i/3 - 1}, i != 4)
	}
	var f Finder
	for range 2 {
		if _, found := f.Path(nil, m, from, to); found {
			t.Fatal("found a way into a sealed cell")
		}
	}
	// The map has some 18,000 corners.
	if f.serial != 1 || len(f.graph.corners) > 2000 {
		t.Errorf("%d searches met %d corners", f.serial, len(f.graph.corners))
	}
}

func TestLongestPathOnTheLargestMapDoesNotOverflow(t *testing.T) {
	m := openMap(MaxSide, MaxSide)
	for y := int32(1); y < MaxSide; y += 2 {
		clear(m.open[y*MaxSide/8:][:MaxSide/8])
		m.SetBlocked(Cell{(1 - y/2%2) * (MaxSide - 1), y}, false)
	}
	path, _ := new(Finder).Path(nil, m, Cell{0, 0}, Cell{0, MaxSide - 1})
	if got, want := Length(path).Int(), int32(MaxSide/2*(MaxSide+1)-1); got != want {
		t.Errorf("the serpentine is %d long, want %d", got, want)
	}
}

func TestPathAppends(t *testing.T) {
	m, kept, c := openMap(4, 4), Cell{9, 9}, Cell{1, 2}
	var f Finder
	if got, found := f.Path([]Cell{kept}, m, c, c); !found || !slices.Equal(got, []Cell{kept, c}) {
		t.Errorf("to itself: %v, %v", got, found)
	}
	if got, found := f.Path([]Cell{kept}, m, c, Cell{4, 0}); found || !slices.Equal(got, []Cell{kept}) {
		t.Errorf("off the map: %v, %v", got, found)
	}
}

// A change here changes the course of recorded games: raise the kit's version.
func TestGoldenPaths(t *testing.T) {
	d, hash := newDice(4), fnv.New64a()
	m := scatter(d, 100, 70, 20, 3)
	var f Finder
	terrain := Terrain{Map: m}
	for range 500 {
		m.SetBlocked(d.cell(m), d.below(4) == 0)
		path, _ := f.Path(nil, m, d.cell(m), d.cell(m))
		fmt.Fprint(hash, path, int64(Length(path)))
		fmt.Fprint(hash, m.Smooth(path))
		route, _ := terrain.Route(nil, d.position(m), d.position(m))
		for _, p := range route {
			fmt.Fprint(hash, int64(p.X), int64(p.Y))
		}
	}
	if got, want := hash.Sum64(), uint64(0xc0bae4d48cabfb59); got != want {
		t.Errorf("hash %#x, want %#x", got, want)
	}
}
