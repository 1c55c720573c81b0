package mapfile

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/evenstep/evenstep/sim/fixed"
)

type template struct {
	object   *element
	tilesets []tilesetUse
}

func (l *loader) objectLayer(layer layer) {
	for e := range layer.all("object") {
		if e, tilesets := l.instantiate(e); l.err == nil {
			l.object(layer, e, tilesets)
		}
	}
}

// instantiate lays an object over its template, and returns it with the
// tilesets that its gid refers to.
func (l *loader) instantiate(e *element) (*element, []tilesetUse) {
	if e.attrs["template"] == "" {
		return e, l.tilesets
	}
	name := l.files.resolve(e.file, e.attrs["template"])
	if l.templates[name] == nil {
		root := l.open(e, name, "template")
		if root == nil || root.child("object") == nil {
			l.fail(e, "the template %s holds no object", name)
			return e, nil
		}
		l.templates[name] = &template{root.child("object"), l.useTilesets(root)}
	}
	t := l.templates[name]
	if l.keep(e, len(t.object.attrs)+len(t.object.children)); l.err != nil {
		return e, nil
	}
	merged := &element{place: e.place, kind: e.kind, attrs: maps.Clone(t.object.attrs), children: slices.Concat(t.object.children, e.children)}
	maps.Copy(merged.attrs, e.attrs)
	merged.attrs["class"] = cmp.Or(e.class(), t.object.class())
	if e.attrs["gid"] != "" {
		return merged, l.tilesets
	}
	return merged, t.tilesets
}

// keep accounts for what objects inherit or expand to, which the size of a file does not bound.
func (l *loader) keep(e *element, items int) {
	if l.items += int64(items); l.items > maxItems {
		l.fail(e, "the map's objects have more than %d attributes, points and properties", maxItems)
	}
}

func (l *loader) object(layer layer, e *element, tilesets []tilesetUse) {
	anchor, turn := l.view.toScreen(l.vector(e, "x", "y")), l.rotation(e)
	onGrid := func(p fixed.Vec2) fixed.Vec2 { return layer.offset.Add(l.view.toCells(anchor.Add(turn(p)))) }
	var outline shape
	var tileShapes []shape
	t := &tile{}
	if gid := uint32(l.integer(e, "gid", 0, math.MaxUint32)); gid&idMask == 0 {
		outline = l.outline(e).mapped(func(p fixed.Vec2) fixed.Vec2 { return onGrid(l.view.toScreen(p)) })
	} else {
		if t = findTile(tilesets, gid); t == nil {
			l.fail(e, "tile %d is in none of the tilesets", gid&idMask)
			return
		}
		box := cmp.Or(l.vector(e, "width", "height"), t.size)
		foot := l.foot(e, t.set.alignment, box)
		place := func(p fixed.Vec2) fixed.Vec2 { return onGrid(foot.Add(t.drawn(p, gid, box))) }
		outline = rectangle(t.size).mapped(place)
		for _, s := range t.shapes {
			tileShapes = append(tileShapes, s.mapped(place))
		}
	}
	class, properties := cmp.Or(e.class(), t.class), l.properties(e, t.properties)
	l.keep(e, len(properties))
	solid := cmp.Or(l.judge(e, properties, class), layer.solid)
	if solid == blocks && outline.kind != marker && tileShapes == nil {
		l.block(e, outline)
	}
	if solid != passes {
		for _, s := range tileShapes {
			l.block(e, s)
		}
	}
	if solid == blocks && outline.kind != marker {
		return
	}
	spawn := Spawn{
		ID: int32(l.integer(e, "id", 0, math.MaxInt32)), Name: e.attrs["name"], Class: class, Layer: layer.attrs["name"],
		Pos: outline.points[0], Properties: properties,
	}
	if outline.kind != polyline {
		low, high := bounds(outline.points)
		spawn.Pos = low.Lerp(high, fixed.Half)
	}
	if len(outline.points) > 1 {
		spawn.Outline = outline.points
	}
	l.level.Spawns = append(l.level.Spawns, spawn)
}

// foot returns the bottom left corner of a tile object, from its position.
func (l *loader) foot(e *element, alignment string, box fixed.Vec2) fixed.Vec2 {
	if alignment == "" || alignment == "unspecified" {
		alignment = "bottomleft"
		if l.view.isometric {
			alignment = "bottom"
		}
	}
	i := slices.Index([]string{"bottomleft", "bottom", "bottomright", "left", "center", "right", "topleft", "top", "topright"}, alignment)
	if i < 0 {
		l.fail(e, "its tileset has the unknown objectalignment %.40q", alignment)
	}
	return times(box, fixed.Vec2{X: -fixed.Half * fixed.Num(i%3), Y: fixed.Half * fixed.Num(i/3)})
}

// rotation returns the function that turns a point on the screen about e's position.
func (l *loader) rotation(e *element) func(fixed.Vec2) fixed.Vec2 {
	dir := fixed.Degrees(l.number(e, "rotation")).Dir()
	return func(p fixed.Vec2) fixed.Vec2 { return p.RotateDir(dir) }
}

// outline returns an object's shape about its position. It has at least one point.
func (l *loader) outline(e *element) shape {
	size := l.vector(e, "width", "height")
	s := rectangle(size)
	// The last shape wins, which is the object's own rather than its template's.
	for _, child := range e.children {
		switch child.kind {
		case "point":
			size, s = fixed.Vec2{}, rectangle(fixed.Vec2{})
		case "text":
			s.kind = marker
		case "ellipse":
			s = rounded(size, size.Scale(fixed.Half))
		case "capsule":
			radius := min(size.X, size.Y) / 2
			s = rounded(size, fixed.Vec2{X: radius, Y: radius})
		case "polygon":
			s = shape{polygon, l.points(e, child)}
		case "polyline":
			s = shape{polyline, l.points(e, child)}
		}
	}
	l.keep(e, len(s.points))
	if !slices.ContainsFunc(s.points, func(p fixed.Vec2) bool { return p != fixed.Vec2{} }) {
		return shape{marker, []fixed.Vec2{{}}}
	}
	return s
}

func (l *loader) points(object, list *element) (points []fixed.Vec2) {
	for pair := range strings.FieldsSeq(list.attrs["points"]) {
		first, second, _ := strings.Cut(pair, ",")
		x, okX := parseNumber(first)
		y, okY := parseNumber(second)
		if !okX || !okY {
			l.fail(object, "the point %.40q is not two numbers within ±%d, as in 1.5,2", pair, maxNumber)
		}
		if points = append(points, fixed.Vec2{X: x, Y: y}); l.err != nil || len(points) > maxItems {
			break
		}
	}
	return points
}
