package mapfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// jsonItems gives the TMX name of the items of each array that matters.
var jsonItems = map[string]string{
	"layers": "layer", "tilesets": "tileset", "tiles": "tile", "objects": "object",
	"chunks": "chunk", "properties": "property",
}

type jsonParser struct {
	files   *files
	decoder *json.Decoder
	text    []byte
	counted int64 // the offset up to which at.line has counted
	at      place
}

func parseJSON(files *files, name string, text []byte) (*element, error) {
	p := jsonParser{files: files, decoder: json.NewDecoder(bytes.NewReader(text)), text: text, at: place{name, 1}}
	p.decoder.UseNumber()
	// A decoder's own errors do not give an offset from the start of the file.
	if !json.Valid(text) {
		err := json.Unmarshal(text, new(struct{}))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			p.advance(syntax.Offset)
		}
		return nil, p.at.errorf("broken JSON: %w", err)
	}
	document := &element{}
	if err := p.value(document, "map", 1); err != nil {
		return nil, err
	}
	root := document.children[0]
	if kind := root.attrs["type"]; kind != "" {
		root.kind = kind
	} else if root.attrs["orientation"] == "" && root.attrs["tilewidth"] != "" {
		root.kind = "tileset"
	}
	return root, nil
}

func (p *jsonParser) advance(offset int64) {
	p.at.line += bytes.Count(p.text[p.counted:offset], []byte("\n"))
	p.counted = offset
}

// value reads the value of parent's key: a scalar becomes an attribute, an
// object a child, and an array its items.
func (p *jsonParser) value(parent *element, key string, depth int) error {
	if key == "data" && (parent.kind == "layer" || parent.kind == "chunk") {
		return p.data(parent)
	}
	token, err := p.decoder.Token()
	if err != nil {
		return p.at.errorf("broken JSON: %w", err)
	}
	p.advance(p.decoder.InputOffset())
	opening, nested := token.(json.Delim)
	if !nested {
		if token != nil {
			parent.attrs[key] = fmt.Sprint(token)
		}
		return nil
	}
	e, err := p.files.newElement(key, p.at, depth)
	if err != nil {
		return err
	}
	for p.decoder.More() {
		inner := cmp.Or(jsonItems[key], "item")
		if opening == '{' {
			name, _ := p.decoder.Token() // the text is valid
			inner, _ = name.(string)
		}
		if err := p.value(e, inner, depth+1); err != nil {
			return err
		}
	}
	_, _ = p.decoder.Token() // the closing bracket
	switch {
	case opening == '{' && (key == "tiles" || key == "tileproperties" || key == "properties") && len(e.attrs)+len(e.children) > 0:
		return e.errorf("this is the JSON layout of Tiled 1.1 and older; export the map again from a newer Tiled")
	case opening == '[' && key != "properties" && jsonItems[key] != "":
		parent.children = append(parent.children, e.children...)
	default:
		reshape(e)
		parent.children = append(parent.children, e)
	}
	return nil
}

// data reads tiles in one piece: there may be millions.
func (p *jsonParser) data(parent *element) error {
	p.advance(p.decoder.InputOffset())
	var raw json.RawMessage
	err := p.decoder.Decode(&raw)
	if err == nil && raw[0] == '[' {
		parent.text = raw[1 : len(raw)-1]
	} else if err == nil {
		var text string
		err = json.Unmarshal(raw, &text)
		parent.text = []byte(text)
	}
	if err != nil {
		return p.at.errorf("data must be an array of tiles or a base64 string")
	}
	return nil
}

// reshape turns what JSON spells differently into its TMX form.
func reshape(e *element) {
	adopt := func(kind string, attrs map[string]string) *element {
		child := &element{place: e.place, kind: kind, attrs: attrs}
		e.children = append(e.children, child)
		return child
	}
	switch e.kind {
	case "layer":
		switch kind := e.attrs["type"]; kind {
		case "objectgroup", "group", "imagelayer":
			e.kind = kind
		case "tilelayer":
			chunks := slices.Collect(e.all("chunk"))
			data := adopt("data", e.attrs)
			data.text, data.children = e.text, chunks
		default:
			e.attrs["unsupported"] = strconv.Quote(kind)
		}
		delete(e.attrs, "type") // in TMX it would be the class
	case "tileset", "tile":
		if _, ok := e.attrs["image"]; ok {
			adopt("image", map[string]string{"width": e.attrs["imagewidth"], "height": e.attrs["imageheight"]})
		}
	case "object":
		for _, shape := range []string{"ellipse", "point", "capsule"} {
			if e.attrs[shape] == "true" {
				adopt(shape, nil)
			}
		}
	case "polygon", "polyline":
		var points []string
		for _, point := range e.children {
			points = append(points, point.attrs["x"]+","+point.attrs["y"])
		}
		e.attrs["points"], e.children = strings.Join(points, " "), nil
	case "property":
		if members := e.child("value"); members != nil {
			e.children = []*element{classMembers(members)}
		}
	}
}

func classMembers(value *element) *element {
	list := &element{place: value.place, kind: "properties"}
	add := func(name, text string, children ...*element) {
		attrs := map[string]string{"name": name, "value": text}
		list.children = append(list.children, &element{place: value.place, kind: "property", attrs: attrs, children: children})
	}
	for _, name := range slices.Sorted(maps.Keys(value.attrs)) {
		add(name, value.attrs[name])
	}
	for _, child := range value.children {
		add(child.kind, "", classMembers(child))
	}
	return list
}
