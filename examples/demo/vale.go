package demo

import (
	"embed"
	"strings"

	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/sim/grid"
)

// The page gives Moving AI's letters meanings of its own. Open are grass (.),
// paving (G) and track (S); blocked are wall (@), house (O), tree (T) and water (W).
//
//go:embed vale.map
var valeFile embed.FS

var (
	valeStart = grid.Cell{X: 70, Y: 59}
	valeGate  = &pb.Landmark{Feature: pb.Feature_FEATURE_GATE, X: 68, Y: 66, Width: 4, Height: 1}
	valeSites = []*pb.Landmark{
		valeGate,
		{Feature: pb.Feature_FEATURE_FOUNTAIN, X: 68, Y: 55, Width: 4, Height: 2},
		{Feature: pb.Feature_FEATURE_RUINS, X: 127, Y: 22, Width: 23, Height: 19},
		{Feature: pb.Feature_FEATURE_RUINS, X: 16, Y: 89, Width: 23, Height: 15},
		{Feature: pb.Feature_FEATURE_BRIDGE, X: 112, Y: 13, Width: 10, Height: 3},
		{Feature: pb.Feature_FEATURE_BRIDGE, X: 109, Y: 56, Width: 7, Height: 3},
		{Feature: pb.Feature_FEATURE_BRIDGE, X: 98, Y: 96, Width: 25, Height: 3},
	}
	// These are pairs of x and y.
	valeLamps = [][2]int32{
		{65, 54}, {74, 54}, {57, 55}, {82, 55}, {65, 62}, {74, 62}, {90, 55}, {96, 59}, {67, 69}, {72, 69},
		{67, 45}, {72, 45}, {67, 36}, {72, 36}, {48, 45}, {48, 58}, {92, 45}, {107, 55}, {117, 59},
	}
	valeDens = map[pb.Kind][][2]int32{
		pb.Kind_KIND_SLIME: {
			{83, 61}, {85, 54}, {79, 63}, {95, 54}, {52, 71}, {82, 71}, {88, 74}, {104, 46}, {105, 70}, {118, 70},
			{100, 88}, {104, 108}, {122, 50}, {58, 22}, {84, 24}, {38, 44}, {34, 72}, {60, 96}, {78, 100}, {146, 82},
		},
		pb.Kind_KIND_WOLF: {
			{77, 69}, {94, 72}, {18, 28}, {17, 30}, {14, 52}, {46, 11}, {48, 12}, {12, 76}, {150, 62}, {149, 60}, {42, 76}, {140, 10},
		},
		pb.Kind_KIND_OGRE: {{62, 69}, {138, 31}, {132, 26}, {144, 36}, {27, 96}, {21, 99}, {34, 92}, {126, 97}},
	}
)

// Vale returns the demo's own land: a walled town among woods, water and ruins.
func Vale() *Land {
	level, err := mapfile.LoadFS(valeFile, "vale.map", mapfile.Options{})
	if err != nil {
		panic(err) // it is built in, and tested
	}
	land := newLand(level.Grid, valeStart)
	text, _ := valeFile.ReadFile("vale.map")
	_, rows, _ := strings.Cut(string(text), "map")
	land.letters = strings.Join(strings.Fields(rows), "")

	land.landmarks = append(land.landmarks, valeSites...)
	for _, at := range valeLamps {
		land.landmarks = append(land.landmarks, &pb.Landmark{Feature: pb.Feature_FEATURE_LAMP, X: at[0], Y: at[1], Width: 1, Height: 1})
	}
	for x := range valeGate.Width {
		land.gate = append(land.gate, grid.Cell{X: valeGate.X + x, Y: valeGate.Y})
	}
	for kind, places := range valeDens {
		for _, at := range places {
			land.dens = append(land.dens, den{kind, grid.Cell{X: at[0], Y: at[1]}})
		}
	}
	return land
}
