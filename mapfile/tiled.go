package mapfile

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// A loader turns the elements of a Tiled map into a Level. It keeps its first
// error and goes on with zeros, so that reading an attribute stays one line.
type loader struct {
	files     *files
	rules     rules
	err       error
	level     Level
	view      projection
	infinite  bool
	tilesets  []tilesetUse
	external  map[string]*tileset
	templates map[string]*template
	zstd      *zstd.Decoder
	tiles     int64 // against maxTiles
	work      int64 // against maxWork
	items     int64 // against maxItems
}

// A layer is a tile or object layer with what it inherits from its groups.
type layer struct {
	*element
	offset fixed.Vec2 // in cells
	solid  verdict
}

func loadTiled(files *files, root *element, options Options) (*Level, error) {
	if root.kind != "map" {
		return nil, root.errorf("this is a %.40q, not a Tiled map", root.kind)
	}
	l := &loader{files: files, rules: newRules(options), external: map[string]*tileset{}, templates: map[string]*template{}}
	orientation := root.attrs["orientation"]
	if orientation != "orthogonal" && orientation != "isometric" {
		return nil, root.errorf("the orientation %.40q is not supported; a grid needs an orthogonal or isometric map", orientation)
	}
	l.view = projection{orientation == "isometric", l.tileSize(root)}
	l.infinite = root.attrs["infinite"] == "1" || root.attrs["infinite"] == "true"
	l.level.Properties = l.properties(root, nil)
	l.tilesets = l.useTilesets(root)
	layers := l.flatten(nil, layer{element: root})
	l.makeGrid(root, layers)
	for _, layer := range layers {
		if l.err != nil {
			break
		}
		layer.offset = layer.offset.Sub(corner(l.level.Origin))
		if layer.kind == "layer" {
			l.tileLayer(layer)
		} else {
			l.objectLayer(layer)
		}
	}
	if l.zstd != nil {
		l.zstd.Close()
	}
	for _, name := range options.Layers {
		if !l.rules.seen(name) {
			l.fail(root, "no layer, group or class is named %q", name)
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	level := l.level // a copy, so that the loader can be collected
	return &level, nil
}

func (l *loader) flatten(layers []layer, group layer) []layer {
	for _, e := range group.children {
		switch e.kind {
		case "layer", "objectgroup", "group":
			if kind := e.attrs["unsupported"]; kind != "" {
				l.fail(e, "layers of type %.40s are not supported", kind)
			}
			inner := layer{
				element: e,
				offset:  group.offset.Add(l.view.toCells(l.vector(e, "offsetx", "offsety"))),
				solid:   cmp.Or(l.judge(e, l.properties(e, nil), e.attrs["name"], e.class()), group.solid),
			}
			if e.kind == "group" {
				layers = l.flatten(layers, inner)
			} else {
				layers = append(layers, inner)
			}
		}
	}
	return layers
}

// makeGrid sizes the level: as the map says, or around the chunks of an infinite one.
func (l *loader) makeGrid(root *element, layers []layer) {
	var corners []fixed.Vec2
	if l.infinite {
		for _, layer := range layers {
			for data := range layer.all("data") {
				for chunk := range data.all("chunk") {
					start := l.vector(chunk, "x", "y").Add(layer.offset)
					corners = append(corners, start, start.Add(l.vector(chunk, "width", "height")))
				}
			}
		}
	}
	if len(corners) == 0 {
		corners = []fixed.Vec2{{}, corner(grid.Cell{X: l.side(root, "width"), Y: l.side(root, "height")})}
	}
	low, high := bounds(corners)
	l.level.Origin = grid.Cell{X: low.X.Int(), Y: low.Y.Int()}
	width, height := high.X.Ceil().Sub(low.X.Floor()).Int(), high.Y.Ceil().Sub(low.Y.Floor()).Int()
	var err error
	if l.level.Grid, err = grid.New(width, height); err != nil {
		l.fail(root, "the chunks span %d by %d cells; each side must be from 1 to %d", width, height, grid.MaxSide)
	}
}

func (l *loader) fail(e *element, format string, args ...any) {
	if l.err != nil {
		return
	}
	what := e.kind
	if name := e.attrs["name"]; name != "" {
		what += fmt.Sprintf(" %.60q", name)
	} else if id := e.attrs["id"]; id != "" {
		what += fmt.Sprintf(" %.20s", id)
	}
	l.err = e.errorf("%s: %w", what, fmt.Errorf(format, args...))
}

// spend accounts for work that a small file can ask for without end, and
// reports whether loading may go on.
func (l *loader) spend(e *element, steps int) bool {
	if l.work += int64(steps); l.work > maxWork {
		l.fail(e, "the map's shapes take more than %d steps to lay on the grid; use fewer or smaller ones", maxWork)
	}
	return l.err == nil
}

// number returns an attribute, or zero if it is absent.
func (l *loader) number(e *element, name string) fixed.Num {
	n, ok := parseNumber(cmp.Or(e.attrs[name], "0"))
	if !ok {
		l.fail(e, "%s is %.40q, which is not a number within ±%d", name, e.attrs[name], maxNumber)
	}
	return n
}

func (l *loader) vector(e *element, x, y string) fixed.Vec2 {
	return fixed.Vec2{X: l.number(e, x), Y: l.number(e, y)}
}

// integer returns an attribute, which counts as zero if it is absent.
func (l *loader) integer(e *element, name string, low, high int64) int64 {
	n, err := strconv.ParseInt(cmp.Or(e.attrs[name], "0"), 10, 64)
	if err != nil || n < low || n > high {
		l.fail(e, "%s is %.40q; it must be a whole number from %d to %d", name, e.attrs[name], low, high)
		return low
	}
	return n
}

func (l *loader) side(e *element, name string) int32 {
	return int32(l.integer(e, name, 1, grid.MaxSide))
}

func (l *loader) tileSize(e *element) fixed.Vec2 {
	return fixed.Vec2{X: fixed.FromInt(l.integer(e, "tilewidth", 1, maxNumber)), Y: fixed.FromInt(l.integer(e, "tileheight", 1, maxNumber))}
}

// open reads the file that an attribute of e names, which must hold a kind.
func (l *loader) open(e *element, name, kind string) *element {
	if l.err != nil {
		return nil
	}
	text, err := l.files.read(name)
	var root *element
	if err == nil {
		root, err = l.files.parse(name, text)
	}
	if err == nil && root.kind != kind {
		err = root.errorf("this is a %.40q, not a %s", root.kind, kind)
	}
	if err != nil {
		l.fail(e, "%w", err)
		return nil
	}
	return root
}
