package mapfile

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// Tile 1 is plain, 2 collides, and 3, which is two cells a side, has a shape in
// its top right quarter.
const (
	tsx = `<tileset tilewidth="16" tileheight="16" tilecount="3">
<tile id="1"><properties><property name="collides" type="bool" value="true"/></properties></tile>
<tile id="2"><image width="32" height="32"/><objectgroup><object x="16" width="16" height="16"/></objectgroup></tile></tileset>`
	tsj = `{"type":"tileset","tilewidth":16,"tileheight":16,"tilecount":3,"tiles":[
{"id":1,"properties":[{"name":"collides","type":"bool","value":true}]},
{"id":2,"image":"a.png","imagewidth":32,"imageheight":32,"objectgroup":{"type":"objectgroup","objects":[{"x":16,"width":16,"height":16}]}}]}`
	tx = `<template><tileset firstgid="7" source="set.tsx"/><object name="crate" type="Loot" gid="8" width="16" height="16">
<properties><property name="gold" value="1"/><property name="lid" value="oak"/></properties></object></template>`
	tj = `{"type":"template","object":{"name":"gate","width":32,"height":16}}`
)

func loadText(text string, options Options) (*Level, error) {
	return LoadFS(fstest.MapFS{
		"maps/m": {Data: []byte(text)}, "art/set.tsx": {Data: []byte(tsx)}, "art/set.tsj": {Data: []byte(tsj)},
		"art/crate.tx": {Data: []byte(tx)}, "art/gate.tj": {Data: []byte(tj)},
	}, "maps/m", options)
}

// tmx and tmj wrap layers, which start on line 2, in a map of 3 by 2.
func tmx(layers string) string {
	return `<map orientation="orthogonal" width="3" height="2" tilewidth="16" tileheight="16"><tileset firstgid="1" source="../art/set.tsx"/>` + "\n" + layers + `</map>`
}

func tmj(layers string) string {
	return `{"orientation":"orthogonal","width":3,"height":2,"tilewidth":16,"tileheight":16,"tilesets":[{"firstgid":1,"source":"..\/art\/set.tsj"}],"layers":[` + "\n" + layers + `]}`
}

func tiles(name, csv string) string {
	return `<layer name="` + name + `" width="3" height="2"><data encoding="csv">` + csv + `</data></layer>`
}

func walls(objects string) string {
	return tmx(`<objectgroup name="Walls">` + objects + `</objectgroup>`)
}

func infinite(text string) string { return strings.Replace(text, "<map ", `<map infinite="1" `, 1) }

func isometric(text string) string {
	return strings.NewReplacer("orthogonal", "isometric", `tilewidth="16"`, `tilewidth="32"`).Replace(text)
}

func picture(level *Level) string {
	var rows []byte
	width, height := level.Grid.Size()
	for y := range height {
		rows = append(rows, ' ')
		for x := range width {
			rows = append(rows, map[bool]byte{true: '.', false: '#'}[level.Grid.Open(grid.Cell{X: x, Y: y})])
		}
	}
	return string(rows[1:])
}

func pack(compression string, gids []uint32) string {
	raw, _ := binary.Append(nil, binary.LittleEndian, gids)
	var out bytes.Buffer
	var w io.WriteCloser
	switch compression {
	case "":
		return base64.StdEncoding.EncodeToString(raw)
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zlib":
		w = zlib.NewWriter(&out)
	case "zstd":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	}
	_, _ = w.Write(raw)
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(out.Bytes())
}

func packedLayer(compression, data string) string {
	return tmx(`<layer name="g" width="3" height="2"><data encoding="base64" compression="` + compression + "\">\n  " + data + "\n </data></layer>")
}

func encodings() []string {
	gids := []uint32{2, 0, 1, 1, 2 | flipX | flipAxes | 1<<28, 0}
	csv := fmt.Sprintf("2,0,1,\n1,%d,0", gids[4])
	all := []string{
		tmx(tiles("g", csv)),
		tmx(fmt.Sprintf(`<layer width="3" height="2"><data><tile gid="2"/><tile/><tile gid="1"/> <tile gid="1"/><tile gid="%d"/><tile/></data></layer>`, gids[4])),
		tmj(`{"data":[` + csv + `],"type":"tilelayer","width":3,"height":2}`),
		"type octile\nheight 2\nwidth 3\nmap\n@.G\nST.\n",
	}
	for _, c := range []string{"", "gzip", "zlib", "zstd"} {
		data := pack(c, gids)
		all = append(all, packedLayer(c, data),
			tmj(`{"type":"tilelayer","width":3,"height":2,"encoding":"base64","compression":"`+c+`","data":"`+strings.ReplaceAll(data, "/", `\/`)+`"}`))
	}
	return all
}

func TestEveryEncodingGivesTheSameGrid(t *testing.T) {
	for _, text := range encodings() {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if level, err := loadText(saved, Options{}); err != nil || picture(level) != "#.. .#." {
				t.Errorf("%s: %v, %v", saved, level, err)
			}
		}
	}
}

var collisionCases = []struct {
	name, text, want string
	options          Options
}{
	{name: "layer", text: tmx(tiles("Collision", "1,0,0,0,0,1")), want: "#.. ..#"},
	{name: "named layer", text: tmx(tiles("Walls", "1,0,0,0,0,0") + tiles("Trees", "0,1,0,0,0,0")), options: Options{Layers: []string{"trees"}}, want: ".#. ..."},
	{name: "other property", text: tmx(tiles("g", "2,0,0,0,0,0")), options: Options{Properties: []string{"lava"}}, want: "... ..."},
	{name: "group that passes", text: tmx(`<group><properties><property name="walkable" value="true"/></properties>` + tiles("g", "2,0,0,0,0,0") + `</group>`), want: "... ..."},
	{name: "group offsets", text: tmx(`<group name="walls" offsetx="32"><group offsetx="-16" offsety="16">` + tiles("g", "1,0,0,0,0,0") + `</group></group>`), want: "... .#."},
	{name: "half a cell", text: tmx(`<group name="walls" offsetx="8">` + tiles("g", "1,0,0,0,0,0") + `</group>`), want: "##. ..."},
	{name: "tile shape", text: tmx(tiles("g", "0,0,0,3,0,0")), want: ".#. ..."},
	{name: "shapes ignored", text: tmx(tiles("g", "0,0,0,3,0,0")), options: Options{IgnoreTileShapes: true}, want: "... ..."},
	{name: "flipped across", text: tmx(tiles("g", fmt.Sprintf("0,0,0,%d,0,0", uint32(3|flipX)))), want: "#.. ..."},
	{name: "flipped down", text: tmx(tiles("g", fmt.Sprintf("0,0,0,%d,0,0", 3|flipY))), want: "... .#."},
	{name: "axes swapped", text: tmx(tiles("g", fmt.Sprintf("0,0,0,%d,0,0", 3|flipAxes))), want: "... #.."},
	{name: "turned clockwise", text: tmj(fmt.Sprintf(`{"type":"tilelayer","width":3,"height":2,"data":[0,0,0,%d,0,0]}`, uint32(3|flipAxes|flipX))), want: "... .#."},
	{name: "sloppy rectangle", text: walls(`<object x="15.5" y="-1e-14" width="17" height="16.5"/>`), want: ".#. ..."},
	{name: "thin fence", text: walls(`<object x="16" width="0.5" height="32"/>`), want: ".#. .#."},
	{name: "line on a border", text: walls(`<object x="16" y="2"><polyline points="0,0 0,10"/></object>`), want: "##. ..."},
	{name: "rotated", text: walls(`<object x="32" width="32" height="16" rotation="90"/>`), want: ".#. .#."},
	{name: "triangle", text: walls(`<object><polygon points="0,0 32,0 0,32"/></object>`), want: "##. #.."},
	{name: "ellipse", text: walls(`<object x="-36" y="-36" width="56" height="56"><ellipse/></object>`), want: "##. #.."},
	{name: "around the map", text: walls(`<object x="-99" y="-99" width="999" height="999"/>`), want: "### ###"},
	{name: "point", text: walls(`<object x="8" y="8"><point/></object>`), want: "... ..."},
	{name: "scaled tile object", text: tmx(`<objectgroup><object gid="3" x="-16" y="64" width="64" height="64"/></objectgroup>`), want: ".## .##"},
	{name: "template's tileset", text: tmx(`<objectgroup><object template="../art/crate.tx" x="32" y="16"/></objectgroup>`), want: "..# ..."},
	{name: "JSON template", text: tmj(`{"type":"group","name":"walls","offsety":16,"layers":[{"type":"objectgroup","objects":[{"template":"../art/gate.tj","x":16}]}]}`), want: "... .##"},
	{name: "JSON polygon", text: tmj(`{"type":"objectgroup","objects":[{"type":"Wall","polygon":[{"x":0,"y":0},{"x":32,"y":0},{"x":0,"y":32}]}]}`), want: "##. #.."},
	{name: "isometric object", text: isometric(walls(`<object x="16" y="16" width="32" height="16"/>`)), want: "... .##"},
	{name: "isometric offset", text: isometric(tmx(`<group name="walls" offsetx="16" offsety="8">` + tiles("g", "1,0,0,0,0,0") + `</group>`)), want: ".#. ..."},
	{name: "JSON chunks", text: strings.Replace(tmj(`{"type":"tilelayer","chunks":[{"x":-2,"y":-1,"width":2,"height":1,"data":[2,1]}]}`), "{", `{"infinite":true,`, 1), want: "#."},
}

func TestWhatBlocks(t *testing.T) {
	for _, c := range collisionCases {
		if level, err := loadText(c.text, c.options); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := picture(level); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestARectangleBlocksExactlyItsCells(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, y := rapid.Int32Range(-3, 4).Draw(t, "x"), rapid.Int32Range(-3, 4).Draw(t, "y")
		w, h := rapid.Int32Range(1, 6).Draw(t, "w"), rapid.Int32Range(1, 6).Draw(t, "h")
		level, err := loadText(walls(fmt.Sprintf(`<object x="%d" y="%d" width="%d" height="%d" rotation="180"/>`, 16*(x+w), 16*(y+h), 16*w, 16*h)), Options{})
		if err != nil {
			t.Fatal(err)
		}
		for i := range int32(6) {
			c := grid.Cell{X: i % 3, Y: i / 3}
			if inside := c.X >= x && c.X < x+w && c.Y >= y && c.Y < y+h; level.Grid.Open(c) == inside {
				t.Fatalf("%v in %s", c, picture(level))
			}
		}
	})
}

func TestAnInfiniteMapMovesItsSpawnsWithItsChunks(t *testing.T) {
	level, err := loadText(infinite(tmx(`<layer name="empty"><data encoding="csv"/></layer><layer><data encoding="csv">
<chunk x="-2" y="-1" width="2" height="1">2,1</chunk><chunk x="0" y="0" width="2" height="1">1,2</chunk></data></layer>
<objectgroup name="Things"><object id="4" template="../art/crate.tx" x="-16" y="0"><properties>
<property name="gold" value="9"/><property name="collides" value="false"/><property name="note">a
b</property><property name="lock" type="class"><properties><property name="key" value="red"/></properties></property>
</properties></object></objectgroup>`)), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := picture(level); got != "#... ...#" || level.Origin != (grid.Cell{X: -2, Y: -1}) {
		t.Errorf("got %q from %v", got, level.Origin)
	}
	const one = fixed.One
	want := []Spawn{{
		ID: 4, Name: "crate", Class: "Loot", Layer: "Things", Pos: fixed.Vec2{X: one + fixed.Half, Y: fixed.Half},
		Outline:    []fixed.Vec2{{X: one}, {X: 2 * one}, {X: 2 * one, Y: one}, {X: one, Y: one}},
		Properties: Properties{{"collides", "false"}, {"gold", "9"}, {"lid", "oak"}, {"lock.key", "red"}, {"note", "a\nb"}},
	}}
	if !reflect.DeepEqual(level.Spawns, want) {
		t.Errorf("got %+v", level.Spawns)
	}
}

func TestARefusalNamesTheCauseAndThePlace(t *testing.T) {
	bomb := make([]uint32, 1<<18)
	for _, c := range [][2]string{
		{" \n", ": the file is empty"},
		{tsx, `:1: this is a "tileset", not a Tiled map`},
		{strings.Replace(tmx(""), "orthogonal", "hexagonal", 1), `:1: the orientation "hexagonal" is not supported`},
		{strings.Replace(tmx(""), `"3"`, `"4097"`, 1), `:1: map: width is "4097"`},
		{strings.Replace(tmx(""), "set.tsx", "gone.tsx", 1), ":1: tileset: art/gone.tsx: file does not exist"},
		{strings.Replace(tmx(""), "../art", "../../art", 1), ":1: tileset: ../art/set.tsx: "},
		{tmx("<layer>"), ":2: broken XML"},
		{tmj("{,}"), ":2: broken JSON"},
		{tmj(`{"type":"voxels"}`), `:2: layer: layers of type "voxels"`},
		{tmj(`{"properties":{"a":1}}`), ":2: this is the JSON layout of Tiled 1.1"},
		{tmx(strings.Repeat("<group>", 99)), ":2: elements are nested more than 64 deep"},
		{tmx(tiles("g", "1,1")), `:2: layer "g": the data holds 2 tiles`},
		{tmx(tiles("g", "1,x")), `:2: layer "g": entry 2 of the data is "x"`},
		{tmx(tiles("g", "0,0,0,0,4,0")), `:2: layer "g": tile 4 at (1,1) is in none`},
		{packedLayer("lzma", ""), `:2: layer "g": the compression "lzma"`},
		{packedLayer("", "*"), `:2: layer "g": broken base64`},
		{packedLayer("zlib", "AAAA"), `:2: layer "g": broken zlib data`},
		{packedLayer("gzip", pack("gzip", bomb)), `:2: layer "g": the data holds more than the 6 tiles`},
		{packedLayer("zstd", pack("zstd", bomb)), `:2: layer "g": the data holds more than the 6 tiles`},
		{infinite(tmx(`<layer><data><chunk x="-5000" width="1" height="1"/><chunk width="1" height="1"/></data></layer>`)), ":1: map: the chunks span 5001 by 1"},
		{walls(`<object id="3" x="NaN"/>`), `:2: object 3: x is "NaN"`},
		{walls(`<object><polygon points="1;2"/></object>`), `:2: object: the point "1;2"`},
		{walls(`<object><properties><property name="solid" value="maybe"/></properties></object>`), `:2: object: the property "solid" is "maybe"`},
		{"height 2\nwidth 2\nmap\n..\n.x", ":5: unknown terrain 'x' in column 2"},
		{"height 2\nwidth 2\nmap\n..\n.", ":5: the row has 1 cells"},
		{"height 2\nwidth 2\nmap\n..\n", ":4: the map ends after 1 rows"},
		{"height 1\nwidth 2\nmap\n..\n..", ":5: the map has more rows"},
		{"height 99999", `:1: height is "99999"`},
	} {
		if _, err := loadText(c[0], Options{}); err == nil || !strings.HasPrefix(err.Error(), "maps/m"+c[1]) {
			t.Errorf("got %v, want %s", err, c[1])
		}
	}
	if _, err := loadText(tmx(""), Options{Layers: []string{"Wals"}}); err == nil || !strings.Contains(err.Error(), `"Wals"`) {
		t.Errorf("a misspelt layer gave %v", err)
	}
}

func TestASmallFileCannotAskForEndlessWork(t *testing.T) {
	comb := `<object><polygon points="` + strings.Repeat("0,0 0,1 ", 1000) + `0,65536"/></object>`
	for want, l := range map[string]*loader{
		"steps to lay on the grid":          {work: maxWork - 1000},
		"attributes, points and properties": {items: maxItems - 1000},
	} {
		l.level.Grid, _ = grid.New(3, 2)
		l.view.tile = fixed.Vec2{X: fixed.One, Y: fixed.One}
		e, err := parseXML(new(files), "m", []byte("<objectgroup>"+comb+"</objectgroup>"))
		if err != nil {
			t.Fatal(err)
		}
		if l.objectLayer(layer{element: e, solid: blocks}); l.err == nil || !strings.Contains(l.err.Error(), want) {
			t.Errorf("got %v, want %s", l.err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range encodings() {
		f.Add(text)
	}
	for _, c := range collisionCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		level, err := loadText(text, Options{})
		if err != nil && !strings.Contains(err.Error(), ":") || err == nil && !level.Grid.Contains(grid.Cell{}) {
			t.Errorf("got %v, %v", level, err)
		}
	})
}
