// Package mapfile loads the files of map editors as a [grid.Map] and spawn
// points: Tiled's .tmx and .tmj, and Moving AI's .map and .scen.
//
// A file gives the same bits on every machine. The package reads files and
// parses XML and JSON, so a simulation should not import it: load a map
// outside, and hand it in as an asset. The manual is docs/maps.md.
package mapfile

import (
	"bytes"
	"io/fs"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// A map that passes one of these limits, or grid.MaxSide, is refused.
const (
	maxBytes    = 128 << 20 // a map with its tilesets and templates
	maxTiles    = 1 << 26   // all layers together, decompressed
	maxElements = 1 << 20   // in all files, apart from the tiles of layers
	maxItems    = 1 << 22   // points and properties of objects, with all that they inherit
	maxDepth    = 64        // of elements within elements
	maxNumber   = 1 << 24   // any coordinate, size or angle
	maxWork     = 1 << 27   // steps spent on finding the cells that shapes cover
)

// Options say what blocks movement in a Tiled map. Names match in any case.
type Options struct {
	// Layers are the names or classes of the layers and groups whose contents
	// block, and the classes of tiles and objects that do. Each must occur in
	// the map. Nil means collision, collisions, wall, walls, obstacle,
	// obstacles, solid and blocked, none of which need occur.
	Layers []string
	// Properties are the Boolean properties that say whether a layer, tile or
	// object blocks. Nil means collides, collision, collidable, solid and
	// blocked, and also walkable and passable with the opposite sense.
	Properties []string
	// IgnoreTileShapes leaves out the shapes drawn in Tiled's collision editor.
	IgnoreTileShapes bool
}

// A Level is a loaded map. Positions in it are in the cells of Grid.
type Level struct {
	Grid grid.Map
	// Origin is the editor's coordinate of the cell (0,0). It is zero unless
	// the map is infinite.
	Origin grid.Cell
	// Spawns are the objects that are not obstacles, in the order of the file.
	Spawns     []Spawn
	Properties Properties
}

// A Spawn is an object placed in the editor: a start, a chest, an area or a
// patrol route. It may lie on a blocked cell or off the map.
type Spawn struct {
	ID                 int32
	Name, Class, Layer string
	// Pos is the middle of the object's bounds, or the start of a polyline.
	Pos fixed.Vec2
	// Outline holds the corners of an area or the points of a polyline.
	Outline []fixed.Vec2
	// Properties include those of the object's template and tile.
	Properties Properties
}

// Cell returns the cell that holds s.Pos.
func (s Spawn) Cell() grid.Cell { return grid.Cell{X: s.Pos.X.Int(), Y: s.Pos.Y.Int()} }

// Properties are custom properties, in order of name. A member of a class is
// named "property.member".
type Properties []Property

// A Property holds its value as the file spells it.
type Property struct{ Name, Value string }

// Get returns the value of the named property.
func (p Properties) Get(name string) (value string, ok bool) {
	for _, property := range p {
		if property.Name == name {
			return property.Value, true
		}
	}
	return "", false
}

// Load reads the map at path, and the tilesets and templates that it names,
// wherever they are; for a map from a stranger, use [LoadFS] with an os.Root.
// The contents decide the format. An error names the file and the line.
func Load(path string, options Options) (*Level, error) {
	return load(&files{}, path, options)
}

// LoadFS is like [Load], but reads nothing outside fsys.
func LoadFS(fsys fs.FS, name string, options Options) (*Level, error) {
	return load(&files{fsys: fsys}, name, options)
}

func load(files *files, name string, options Options) (*Level, error) {
	text, err := files.read(name)
	if err != nil {
		return nil, err
	}
	if start := bytes.TrimSpace(text); start[0] != '<' && start[0] != '{' {
		return parseMovingAI(name, string(text))
	}
	root, err := files.parse(name, text)
	if err != nil {
		return nil, err
	}
	return loadTiled(files, root, options)
}
