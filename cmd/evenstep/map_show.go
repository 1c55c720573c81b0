package main

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

const (
	usualPictureSide = 1024
	maxPictureSide   = 8192
)

func newMapShowCommand(options *mapfile.Options) *cobra.Command {
	var out, from, to string
	var scale int
	cmd := &cobra.Command{
		Use:   "show MAP",
		Short: "Draw a map's obstacles, its spawns and a path as a PNG",
		Long: `Draw a map as the game sees it, from above: obstacles dark, spawns orange, and
the shortest path in blue from its green start to its red goal.`,
		Example: `  evenstep map show town.tmx --from player-start --to 30,12 -o town.png`,
		Args:    oneMap,
		RunE: func(cmd *cobra.Command, args []string) error {
			if (from == "") != (to == "") {
				return errors.New("a path needs both --from and --to")
			}
			if out == "" {
				out = filepath.Base(args[0]) + ".png" // town.png may well be the tileset
			} else if !strings.EqualFold(filepath.Ext(out), ".png") {
				return fmt.Errorf("--output is %q; the name must end in .png", out)
			}
			level, err := loadMap(cmd, args[0], *options)
			if err != nil {
				return err
			}
			picture, err := newMapPicture(level, scale)
			if err != nil {
				return err
			}
			width, height := level.Grid.Size()
			summary := fmt.Sprintf("%s: %d by %d cells, %d blocked, %d spawns", out, width, height, picture.blocked, len(level.Spawns))
			if level.Origin != (grid.Cell{}) {
				summary += fmt.Sprintf(", cell 0,0 is the editor's %d,%d", level.Origin.X, level.Origin.Y)
			}
			if from != "" {
				var ends [2]grid.Cell
				for i, text := range []string{from, to} {
					if ends[i], err = findMapCell(level, text); err != nil {
						return err
					}
				}
				path, _ := new(grid.Finder).Path(nil, &level.Grid, ends[0], ends[1])
				picture.path(path, ends[0], ends[1])
				summary += ", path " + pathLengthText(path)
			}
			var file bytes.Buffer
			if err := png.Encode(&file, picture.image); err != nil {
				return err
			}
			if err := os.WriteFile(out, file.Bytes(), 0o666); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), summary)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&out, "output", "o", "", "the `file` to write (default: the map's name and .png, in the current folder)")
	flags.StringVar(&from, "from", "", "the path's start: a `cell` as X,Y or the name of a spawn")
	flags.StringVar(&to, "to", "", "the path's goal: a `cell` as X,Y or the name of a spawn")
	flags.IntVar(&scale, "scale", 0, "`pixels` per cell (default: about 1,024 across)")
	return cmd
}

func findMapCell(level *mapfile.Level, text string) (grid.Cell, error) {
	for _, spawn := range level.Spawns {
		if spawn.Name == text {
			return spawn.Cell(), nil
		}
	}
	first, second, _ := strings.Cut(text, ",")
	x, errX := strconv.ParseInt(strings.TrimSpace(first), 10, 32)
	y, errY := strconv.ParseInt(strings.TrimSpace(second), 10, 32)
	cell := grid.Cell{X: int32(x), Y: int32(y)}
	if errX != nil || errY != nil {
		return cell, fmt.Errorf("%q is neither a cell such as 3,4 nor the name of a spawn", text)
	}
	if width, height := level.Grid.Size(); !level.Grid.Contains(cell) {
		return cell, fmt.Errorf("%s is off the map, which runs from 0,0 to %d,%d", text, width-1, height-1)
	}
	return cell, nil
}

// The inks index the picture's palette.
const (
	inkOpen = iota
	inkRule
	inkBlocked
	inkSpawn
	inkPath
	inkStart
	inkGoal
)

type mapPicture struct {
	image   *image.Paletted
	scale   int
	blocked int
}

// newMapPicture draws the cells and spawns of level. A scale of 0 picks one.
func newMapPicture(level *mapfile.Level, scale int) (*mapPicture, error) {
	width, height := level.Grid.Size()
	side := int(max(width, height))
	if scale == 0 {
		scale = min(max(usualPictureSide/side, 1), 32)
	}
	if scale < 1 || scale > maxPictureSide/side {
		return nil, fmt.Errorf("--scale is %d; for this map it must be from 1 to %d", scale, maxPictureSide/side)
	}
	rgb := func(r, g, b uint8) color.Color { return color.RGBA{r, g, b, 255} }
	p := &mapPicture{scale: scale, image: image.NewPaletted(image.Rect(0, 0, int(width)*scale, int(height)*scale), color.Palette{
		inkOpen: rgb(245, 243, 236), inkRule: rgb(226, 223, 213), inkBlocked: rgb(52, 58, 70), inkSpawn: rgb(230, 140, 0),
		inkPath: rgb(0, 114, 210), inkStart: rgb(0, 158, 96), inkGoal: rgb(213, 40, 40),
	})}
	for y := range int(height) * scale {
		for x := range int(width) * scale {
			if !level.Grid.Open(grid.Cell{X: int32(x / scale), Y: int32(y / scale)}) {
				p.image.SetColorIndex(x, y, inkBlocked)
				p.blocked++
			} else if scale >= 8 && (x%scale == 0 || y%scale == 0) {
				p.image.SetColorIndex(x, y, inkRule)
			}
		}
	}
	p.blocked /= scale * scale
	for _, spawn := range level.Spawns {
		points := spawn.Outline
		if len(points) > 0 && points[0] != spawn.Pos { // an area, not a route
			p.line(points[len(points)-1], points[0], 0, inkSpawn)
		}
		for i := 1; i < len(points); i++ {
			p.line(points[i-1], points[i], 0, inkSpawn)
		}
		p.line(spawn.Pos, spawn.Pos, max(scale/4, 2), inkSpawn)
	}
	return p, nil
}

func (p *mapPicture) path(path []grid.Cell, from, to grid.Cell) {
	centre := func(c grid.Cell) fixed.Vec2 {
		return fixed.Vec2{X: fixed.FromInt(c.X).Add(fixed.Half), Y: fixed.FromInt(c.Y).Add(fixed.Half)}
	}
	for i := 1; i < len(path); i++ {
		p.line(centre(path[i-1]), centre(path[i]), max(p.scale/10, 1), inkPath)
	}
	p.line(centre(from), centre(from), max(p.scale/3, 5), inkStart)
	p.line(centre(to), centre(to), max(p.scale/3, 5), inkGoal)
}

// line draws with a round pen; from a point to itself it is a dot.
func (p *mapPicture) line(a, b fixed.Vec2, radius int, ink uint8) {
	a, b = a.Scale(fixed.FromInt(p.scale)), b.Scale(fixed.FromInt(p.scale))
	steps := int64(min(a.Dist(b).Int(), 2*maxPictureSide)) + 1
	for step := range steps + 1 {
		at := a.Lerp(b, fixed.Ratio(step, steps))
		for dy := -radius; dy <= radius; dy++ {
			for dx := -radius; dx <= radius; dx++ {
				if dx*dx+dy*dy <= radius*radius {
					p.image.SetColorIndex(int(at.X.Int())+dx, int(at.Y.Int())+dy, ink)
				}
			}
		}
	}
}
