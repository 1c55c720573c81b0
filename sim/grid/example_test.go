package grid_test

import (
	"fmt"

	"github.com/evenstep/evenstep/sim/grid"
)

func Example() {
	level, err := grid.New(9, 5) // state: it rolls back
	if err != nil {
		panic(err)
	}
	for y := range int32(4) {
		level.SetBlocked(grid.Cell{X: 4, Y: y}, true)
	}
	var finder grid.Finder // scratch
	from, to := grid.Cell{X: 0, Y: 0}, grid.Cell{X: 8, Y: 0}

	path, _ := finder.Path(nil, &level, from, to)
	fmt.Printf("%v %.2f\n", path, grid.Length(path).Float64())
	fmt.Println(level.Smooth(path))

	level.SetBlocked(grid.Cell{X: 4, Y: 4}, true) // the door shuts
	_, found := finder.Path(path[:0], &level, from, to)
	fmt.Println(found)
	// Output:
	// [{0 0} {3 3} {3 4} {5 4} {8 1} {8 0}] 12.49
	// [{0 0} {3 4} {5 4} {8 0}]
	// false
}

func ExampleNavigator() {
	level, err := grid.New(3, 3)
	if err != nil {
		panic(err)
	}
	level.SetBlocked(grid.Cell{X: 1, Y: 1}, true)
	var ground grid.Navigator = &grid.Terrain{Map: &level}

	from, to := grid.Cell{X: 0, Y: 1}.Center(), grid.Cell{X: 2, Y: 1}.Center()
	route, _ := ground.Route(nil, from, to)
	fmt.Println(ground.Clear(from, to), len(route), grid.Walkable(ground, route))
	// Output: false 4 true
}
