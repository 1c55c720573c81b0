package main

import (
	"bufio"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/sim/grid"
)

func newMapCommand() *cobra.Command {
	var options mapfile.Options
	cmd := &cobra.Command{
		Use:   "map",
		Short: "Find paths on a Tiled or Moving AI map, and draw it",
		RunE:  needsCommand,
	}
	flags := cmd.PersistentFlags()
	flags.StringSliceVar(&options.Layers, "layer", nil, "`names` of the Tiled layers or classes that block (default: collision, walls and the like)")
	flags.StringSliceVar(&options.Properties, "property", nil, "`names` of the Boolean properties that block (default: collides, solid and the like)")
	flags.BoolVar(&options.IgnoreTileShapes, "ignore-tile-shapes", false, "leave out the collision shapes of tiles")
	cmd.AddCommand(newMapPathCommand(&options), newMapShowCommand(&options))
	return cmd
}

func oneMap(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return misuse(cmd, "map %s takes one .map, .tmx or .tmj file", cmd.Name())
	}
	return nil
}

// loadMap loads a map, and warns of the flags that cannot apply to it.
func loadMap(cmd *cobra.Command, path string, options mapfile.Options) (*mapfile.Level, error) {
	if strings.EqualFold(filepath.Ext(path), ".map") {
		for _, flag := range []string{"layer", "property", "ignore-tile-shapes"} {
			if cmd.Flags().Changed(flag) {
				warn(cmd, "--%s is for Tiled maps, and has no effect on a Moving AI .map file", flag)
			}
		}
	}
	return mapfile.Load(path, options)
}

func newMapPathCommand(options *mapfile.Options) *cobra.Command {
	var scenario string
	cmd := &cobra.Command{
		Use:   "path MAP --scen FILE",
		Short: "Print the length of the shortest path for each query of a scenario",
		Long: `Print one line for each query of a Moving AI scenario: the length of the
shortest path, or "none" if an end is blocked, off the map or out of reach.
A diagonal step costs √2 and may not cut a corner.`,
		Example: "  evenstep map path arena.map --scen arena.map.scen",
		Args:    oneMap,
		RunE: func(cmd *cobra.Command, args []string) error {
			if scenario == "" {
				return fmt.Errorf("map path needs its queries, as in `--scen %s.scen`", args[0])
			}
			level, err := loadMap(cmd, args[0], *options)
			if err != nil {
				return err
			}
			queries, err := mapfile.LoadScenario(scenario)
			if err != nil {
				return err
			}
			width, height := level.Grid.Size()
			for _, q := range queries {
				if q.Width != width || q.Height != height {
					warn(cmd, "%s:%d: the query is for a map of %d by %d, but %s is %d by %d",
						scenario, q.Line, q.Width, q.Height, args[0], width, height)
					break
				}
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			var finder grid.Finder
			var path []grid.Cell
			for _, q := range queries {
				if err := cmd.Context().Err(); err != nil {
					return err
				}
				path, _ = finder.Path(path[:0], &level.Grid, q.From, q.To)
				fmt.Fprintln(out, pathLengthText(path))
			}
			return out.Flush()
		},
	}
	cmd.Flags().StringVar(&scenario, "scen", "", "the `file` of queries")
	return cmd
}

func pathLengthText(path []grid.Cell) string {
	if len(path) == 0 {
		return "none"
	}
	var length float64
	for i, c := range path[1:] {
		length += math.Hypot(float64(c.X-path[i].X), float64(c.Y-path[i].Y))
	}
	return strconv.FormatFloat(math.Round(length*1e6)/1e6, 'f', -1, 64)
}
