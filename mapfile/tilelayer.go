package mapfile

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

func (l *loader) tileLayer(layer layer) {
	data := layer.child("data")
	if data == nil {
		l.fail(layer.element, "it has no data")
		return
	}
	blocks := slices.Collect(data.all("chunk"))
	if len(blocks) == 0 && (!l.infinite || len(bytes.TrimSpace(data.text)) > 0) {
		blocks = []*element{{place: data.place, kind: layer.kind, attrs: layer.attrs, text: data.text}}
	}
	for _, block := range blocks {
		width, height, start := l.side(block, "width"), l.side(block, "height"), l.vector(block, "x", "y")
		where := &element{place: block.place, kind: layer.kind, attrs: layer.attrs}
		if l.tiles += int64(width) * int64(height); l.tiles > maxTiles {
			l.fail(where, "the layers hold more than %d tiles", maxTiles)
		}
		if l.err != nil {
			return
		}
		gids, err := l.decodeTiles(block.text, data.attrs["encoding"], data.attrs["compression"], int(width*height))
		if err != nil {
			l.fail(where, "%w", err)
		}
		for i := int32(0); l.err == nil && i < width*height; i++ {
			gid := binary.LittleEndian.Uint32(gids[4*i:])
			if gid&idMask == 0 {
				continue
			}
			at := start.Add(corner(grid.Cell{X: i % width, Y: i / width}))
			if t := findTile(l.tilesets, gid); t != nil {
				l.placeTile(layer, t, gid, at.Add(layer.offset))
			} else {
				l.fail(where, "tile %d at (%d,%d) is in none of the tilesets", gid&idMask, at.X.Int(), at.Y.Int())
			}
		}
	}
}

func (l *loader) placeTile(layer layer, t *tile, gid uint32, at fixed.Vec2) {
	// Any tile may serve to paint a collision layer, so the layer has the last word.
	switch solid := cmp.Or(layer.solid, t.solid); {
	case solid == passes:
	case solid == blocks && at.X.Frac() == 0 && at.Y.Frac() == 0:
		l.level.Grid.SetBlocked(grid.Cell{X: at.X.Int(), Y: at.Y.Int()}, true)
	case solid == blocks:
		l.block(layer.element, rectangle(fixed.Vec2{X: fixed.One, Y: fixed.One}).mapped(at.Add))
	default:
		// Images stand on the bottom left corner of their cell's bounds.
		foot, box := fixed.Vec2{Y: l.view.tile.Y}, t.size
		if l.view.isometric {
			foot.X = -l.view.tile.X / 2
		}
		if t.set.fitToGrid {
			box = l.view.tile
		}
		for _, s := range t.shapes {
			l.block(layer.element, s.mapped(func(p fixed.Vec2) fixed.Vec2 {
				return at.Add(l.view.toCells(foot.Add(t.drawn(p, gid, box))))
			}))
		}
	}
}

// decodeTiles returns exactly count ids, each as four little-endian bytes.
func (l *loader) decodeTiles(text []byte, encoding, compression string, count int) (gids []byte, err error) {
	switch encoding {
	case "", "csv": // a JSON array and XML's <tile> elements arrive as CSV
		gids, err = decodeCSV(text, count)
	case "base64":
		gids, err = l.decodeBase64(text, compression, count)
	default:
		err = fmt.Errorf("the encoding %.40q is not supported; use csv or base64", encoding)
	}
	switch {
	case err != nil:
		return nil, err
	case len(gids) > 4*count:
		return nil, fmt.Errorf("the data holds more than the %d tiles that width and height call for", count)
	case len(gids) < 4*count:
		return nil, fmt.Errorf("the data holds %d tiles, but width and height call for %d", len(gids)/4, count)
	}
	return gids, nil
}

func decodeCSV(text []byte, count int) (gids []byte, err error) {
	for field := range bytes.SplitSeq(bytes.TrimSuffix(bytes.TrimSpace(text), []byte(",")), []byte(",")) {
		field = bytes.TrimSpace(field)
		gid, err := strconv.ParseUint(string(field), 10, 32)
		if err != nil {
			return nil, fmt.Errorf("entry %d of the data is %.20q, which is not a tile id", len(gids)/4+1, field)
		}
		if gids = binary.LittleEndian.AppendUint32(gids, uint32(gid)); len(gids) > 4*count {
			break
		}
	}
	return gids, nil
}

func (l *loader) decodeBase64(text []byte, compression string, count int) ([]byte, error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, bytes.Map(func(r rune) rune {
		if r == ' ' || r == '\t' {
			return -1
		}
		return r
	}, text))
	if err != nil {
		return nil, fmt.Errorf("broken base64: %w", err)
	}
	var r io.Reader = bytes.NewReader(packed)
	switch compression {
	case "":
		return packed, nil
	case "gzip":
		r, err = gzip.NewReader(r)
	case "zlib":
		r, err = zlib.NewReader(r)
	case "zstd":
		r, err = l.openZstd(r)
	default:
		return nil, fmt.Errorf("the compression %.40q is not supported; use gzip, zlib or zstd", compression)
	}
	var gids []byte
	if err == nil {
		// One byte too many exposes a bomb, and lets honest data reach its checksum.
		gids, err = io.ReadAll(io.LimitReader(r, 4*int64(count)+1))
	}
	if err != nil {
		return nil, fmt.Errorf("broken %s data: %w", compression, err)
	}
	return gids, nil
}

func (l *loader) openZstd(r io.Reader) (_ io.Reader, err error) {
	if l.zstd == nil {
		const largestLayer = 4 * grid.MaxSide * grid.MaxSide
		if l.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*largestLayer)); err != nil {
			return nil, err
		}
	}
	return l.zstd, l.zstd.Reset(r)
}
