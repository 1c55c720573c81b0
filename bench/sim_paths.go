package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/evenstep/evenstep/bench/internal/astar"
	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/sim/grid"
)

// A level is a map with its queries.
type level struct {
	cells    grid.Map
	queries  []mapfile.Query
	baseline *astar.Search
}

func loadLevels(folder string) ([]*level, error) {
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("no maps: %w; name a folder of Moving AI maps with -maps", err)
	}
	var levels []*level
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".map.scen") {
			continue
		}
		name := filepath.Join(folder, file.Name())
		l, err := loadLevel(strings.TrimSuffix(name, ".scen"), name)
		if err != nil {
			return nil, err
		}
		if err := l.check(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		levels = append(levels, l)
	}
	if len(levels) == 0 {
		return nil, fmt.Errorf("%s holds no NAME.map.scen; name a folder of Moving AI maps with -maps", folder)
	}
	return levels, nil
}

func loadLevel(mapName, scenarioName string) (*level, error) {
	loaded, err := mapfile.Load(mapName, mapfile.Options{})
	if err != nil {
		return nil, err
	}
	queries, err := mapfile.LoadScenario(scenarioName)
	if err != nil {
		return nil, err
	}
	return &level{cells: loaded.Grid, queries: queries, baseline: astar.New(&loaded.Grid)}, nil
}

// check makes sure that both sides find the optimum, before either is timed.
func (l *level) check() error {
	if len(l.queries) == 0 {
		return errors.New("no queries")
	}
	var finder grid.Finder
	for _, q := range l.queries {
		if !l.cells.Open(q.From) || !l.cells.Open(q.To) {
			return fmt.Errorf("line %d: an end is blocked or off the map, so there is no search to time", q.Line)
		}
		path, _ := finder.Path(nil, &l.cells, q.From, q.To)
		ours, theirs, optimum := lengthOf(path), lengthOf(l.baseline.Path(nil, q.From, q.To)), q.Length.Float64()
		if math.Abs(ours-optimum) > 0.01 || math.Abs(theirs-optimum) > 0.01 {
			return fmt.Errorf("line %d: the optimum is %.3f, but Evenstep finds %.3f and A* %.3f", q.Line, optimum, ours, theirs)
		}
	}
	return nil
}

// lengthOf gives -1 for no path, as a scenario does.
func lengthOf(path []grid.Cell) float64 {
	if len(path) == 0 {
		return -1
	}
	return grid.Length(path).Float64()
}

func pathPairs(levels []*level) []pair {
	var path []grid.Cell
	count := 0
	for _, l := range levels {
		count += len(l.queries)
	}
	// Every round starts with new finders, and so pays for what they learn.
	everyQuery := func(answer func(*grid.Finder, *level, mapfile.Query)) func() float64 {
		return func() float64 {
			return microsEach(count, func() {
				for _, l := range levels {
					finder := new(grid.Finder)
					for _, q := range l.queries {
						answer(finder, l, q)
					}
				}
			})
		}
	}
	search := func(f *grid.Finder, l *level, q mapfile.Query) { path, _ = f.Path(path[:0], &l.cells, q.From, q.To) }
	// update blocks a cell and opens it again, which leaves the queries' answers
	// as they were. Each time the shortest of searches makes the finder catch up.
	update := func(f *grid.Finder, l *level, q mapfile.Query) {
		for _, blocked := range [2]bool{true, false} {
			l.cells.SetBlocked(q.To, blocked)
			search(f, l, mapfile.Query{From: q.From, To: q.From})
		}
	}
	baseline := everyQuery(func(_ *grid.Finder, l *level, q mapfile.Query) { path = l.baseline.Path(path[:0], q.From, q.To) })
	twoUpdates := everyQuery(update)
	return []pair{
		{"path", "astar", everyQuery(search), baseline},
		{"path_after_update", "astar", everyQuery(func(f *grid.Finder, l *level, q mapfile.Query) { update(f, l, q); search(f, l, q) }), baseline},
		{"obstacle_update", "astar", func() float64 { return twoUpdates() / 2 }, baseline},
	}
}
