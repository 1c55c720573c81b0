package mapfile

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

func parseXML(files *files, name string, text []byte) (*element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(charset string, r io.Reader) (io.Reader, error) {
		// UTF-16 has been converted already, and ASCII is the same in most others.
		if strings.EqualFold(charset, "utf-16") || !bytes.ContainsFunc(text, func(r rune) bool { return r > 127 }) {
			return r, nil
		}
		return nil, errors.New("save the file as UTF-8")
	}
	document := &element{}
	open := []*element{document}
	for {
		line, _ := decoder.InputPos()
		at, parent := place{name, line}, open[len(open)-1]
		token, err := decoder.Token()
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return nil, place{name, syntax.Line}.errorf("broken XML: %s", syntax.Msg)
		}
		switch {
		case err == io.EOF && len(document.children) == 1:
			return document.children[0], nil
		case err == io.EOF:
			return nil, at.errorf("expected one XML element at the top, found %d", len(document.children))
		case err != nil:
			return nil, at.errorf("%w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == "tile" && (parent.kind == "data" || parent.kind == "chunk") {
				// An element for each would cost a hundred times the memory.
				parent.text = append(append(parent.text, tileGID(token)...), ',')
				open = append(open, &element{})
				continue
			}
			e, err := files.newElement(token.Name.Local, at, len(open))
			if err != nil {
				return nil, err
			}
			for _, attr := range token.Attr {
				e.attrs[attr.Name.Local] = attr.Value
			}
			parent.children = append(parent.children, e)
			open = append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, token...)
		}
	}
}

func tileGID(tile xml.StartElement) string {
	for _, attr := range tile.Attr {
		if attr.Name.Local == "gid" {
			return attr.Value
		}
	}
	return "0"
}
