package grid_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

func TestPublishedQueriesGetTheirOptimum(t *testing.T) {
	scenarios, _ := filepath.Glob("../../../shared/data/maps/*.scen")
	if len(scenarios) == 0 {
		t.Skip("no scenarios in ../shared/data/maps")
	}
	var finder grid.Finder
	for _, name := range scenarios {
		level, err := mapfile.Load(strings.TrimSuffix(name, ".scen"), mapfile.Options{})
		if err != nil {
			t.Fatal(err)
		}
		queries, err := mapfile.LoadScenario(name)
		if err != nil || len(queries) == 0 {
			t.Fatalf("%s: %d queries, error %v", name, len(queries), err)
		}
		for _, q := range queries {
			path, found := finder.Path(nil, &level.Grid, q.From, q.To)
			if !found && q.Length < 0 {
				continue
			}
			if length := grid.Length(path); !level.Grid.Walkable(path) || !length.Near(q.Length, fixed.One/100) {
				t.Fatalf("%s:%d: %v is %v long, want %v", name, q.Line, path, length.Float64(), q.Length.Float64())
			}
		}
	}
}
