package mapfile

import (
	"cmp"
	"slices"
	"sort"

	"github.com/evenstep/evenstep/sim/fixed"
)

// A global tile id carries flags in its top four bits. The fourth turns
// hexagons; Tiled keeps it in other maps, where it means nothing.
const (
	flipX    = 1 << 31
	flipY    = 1 << 30
	flipAxes = 1 << 29
	idMask   = 1<<28 - 1
)

type tileset struct {
	count     uint32 // ids below this exist even if tiles does not list them
	tiles     map[uint32]*tile
	plain     tile       // stands for each tile that is not listed
	offset    fixed.Vec2 // of the images, in pixels
	alignment string
	fitToGrid bool
	keepRatio bool
}

type tile struct {
	set        *tileset
	size       fixed.Vec2
	class      string
	properties Properties
	solid      verdict
	shapes     []shape // in the pixels of the image
}

type tilesetUse struct {
	first uint32
	set   *tileset
}

// useTilesets returns the tilesets of a map or template, in order of first id.
func (l *loader) useTilesets(owner *element) (uses []tilesetUse) {
	for e := range owner.all("tileset") {
		use := tilesetUse{first: uint32(l.integer(e, "firstgid", 1, idMask))}
		if source := e.attrs["source"]; source == "" {
			use.set = l.tileset(e)
		} else {
			name := l.files.resolve(e.file, source)
			if l.external[name] == nil {
				root := l.open(e, name, "tileset")
				if root == nil {
					return nil
				}
				l.external[name] = l.tileset(root)
			}
			use.set = l.external[name]
		}
		uses = append(uses, use)
	}
	slices.SortStableFunc(uses, func(a, b tilesetUse) int { return cmp.Compare(a.first, b.first) })
	return uses
}

func (l *loader) tileset(e *element) *tileset {
	set := &tileset{
		tiles:     map[uint32]*tile{},
		alignment: e.attrs["objectalignment"],
		fitToGrid: e.attrs["tilerendersize"] == "grid",
		keepRatio: e.attrs["fillmode"] == "preserve-aspect-fit",
	}
	set.plain = tile{set: set, size: l.vector(e, "tilewidth", "tileheight")}
	set.count = uint32(l.integer(e, "tilecount", 0, idMask))
	if set.count == 0 {
		set.count = idMask // old files do not say, nor do those saved while the image was missing
	}
	if offset := e.child("tileoffset"); offset != nil {
		set.offset = l.vector(offset, "x", "y")
	}
	var view projection
	if g := e.child("grid"); g != nil && g.attrs["orientation"] == "isometric" {
		view = projection{true, l.vector(g, "width", "height")}
	}
	for child := range e.all("tile") {
		set.tiles[uint32(l.integer(child, "id", 0, idMask))] = l.tile(child, set, view)
	}
	return set
}

func (l *loader) tile(e *element, set *tileset, view projection) *tile {
	t := &tile{set: set, size: set.plain.size, class: e.class(), properties: l.properties(e, nil)}
	t.solid = l.judge(e, t.properties, t.class)
	// In a collection a tile has its own image, or a part of one.
	for _, sized := range []*element{e.child("image"), e} {
		if sized != nil && l.number(sized, "width") > 0 {
			t.size = l.vector(sized, "width", "height")
		}
	}
	group := e.child("objectgroup")
	if group == nil || !l.rules.tileShapes {
		return t
	}
	// An isometric collision editor draws on a diamond at the foot of the image.
	var origin fixed.Vec2
	if view.isometric {
		origin = fixed.Vec2{X: view.tile.X / 2, Y: t.size.Y.Sub(view.tile.Y)}
	}
	for object := range group.all("object") {
		if object.attrs["template"] != "" {
			l.fail(object, "templates are not supported in a tile's collision shapes; detach it")
		}
		if s := l.outline(object); s.kind != marker && l.judge(object, l.properties(object, nil)) != passes {
			anchor, turn := origin.Add(view.toScreen(l.vector(object, "x", "y"))), l.rotation(object)
			t.shapes = append(t.shapes, s.mapped(func(p fixed.Vec2) fixed.Vec2 { return anchor.Add(turn(view.toScreen(p))) }))
		}
	}
	return t
}

// findTile returns the tile that gid names, or nil.
func findTile(uses []tilesetUse, gid uint32) *tile {
	gid &= idMask
	i := sort.Search(len(uses), func(i int) bool { return uses[i].first > gid }) - 1
	if i < 0 {
		return nil
	}
	set, id := uses[i].set, gid-uses[i].first
	if t := set.tiles[id]; t != nil || id >= set.count {
		return t
	}
	return &set.plain
}

// drawn returns where a point of the tile's image lands when the tile is drawn
// into a box of the given size, measured from the box's bottom left corner.
func (t *tile) drawn(p fixed.Vec2, gid uint32, box fixed.Vec2) fixed.Vec2 {
	scale := fixed.Vec2{X: box.X.Div(t.size.X), Y: box.Y.Div(t.size.Y)}
	if t.set.keepRatio {
		scale.X = min(scale.X, scale.Y)
		scale.Y = scale.X
	}
	p = times(p.Sub(t.size.Scale(fixed.Half)), scale) // from the middle, where flips are changes of sign
	if gid&flipAxes != 0 {
		p.X, p.Y, box.X, box.Y = p.Y, p.X, box.Y, box.X
	}
	if gid&flipX != 0 {
		p.X = p.X.Neg()
	}
	if gid&flipY != 0 {
		p.Y = p.Y.Neg()
	}
	return p.Add(fixed.Vec2{X: box.X / 2, Y: -(box.Y / 2)}).Add(times(t.set.offset, scale))
}
