package gen

import (
	"encoding/binary"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// goFor returns the Go for a schema, generated in a place of its own.
func goFor(t *testing.T, files tree) tree {
	t.Helper()
	out := filepath.Join(t.TempDir(), "pb")
	generate(t, Config{Dir: files.write(t, t.TempDir()), GoOut: out})
	return readTree(t, out)
}

func TestOutputDependsOnNeitherPlaceNorEditor(t *testing.T) {
	asUTF16 := func(order binary.AppendByteOrder) func(string) string {
		return func(text string) string {
			var b []byte
			for _, unit := range utf16.Encode([]rune(byteOrderMark + text)) {
				b = order.AppendUint16(b, unit)
			}
			return string(b)
		}
	}
	want := goFor(t, readTree(t, "testdata/game"))
	if !strings.Contains(want["shop.pb.go"], "// 购买一件物品。\ntype ShopBuyReq ") {
		t.Error("the schema's comment is lost")
	}
	for name, save := range map[string]func(string) string{
		"unchanged": strings.Clone,
		"CRLF":      strings.NewReplacer("\n", "\r\n").Replace,
		"CR":        strings.NewReplacer("\n", "\r").Replace,
		"BOM":       func(text string) string { return byteOrderMark + text },
		"UTF-16LE":  asUTF16(binary.LittleEndian),
		"UTF-16BE":  asUTF16(binary.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			files := readTree(t, "testdata/game")
			for name, text := range files {
				files[name] = save(text)
			}
			if !maps.Equal(goFor(t, files), want) {
				t.Error("the output differs")
			}
		})
	}
}

func TestCommentsMayBeInALegacyEncoding(t *testing.T) {
	got := goFor(t, tree{"a.proto": preamble + "// GBK: \xC9\xCC\nmessage A {} /* caf\xE9 */"})
	if !strings.Contains(got["a.pb.go"], "// GBK: ?\ntype A struct") {
		t.Errorf("got:\n%s", got["a.pb.go"])
	}
}

func TestCopiesOfBuiltInFilesAreIgnored(t *testing.T) {
	files := readTree(t, "testdata/game")
	want := goFor(t, files)
	files[optionsFile], files["google/protobuf/timestamp.proto"] = "outdated", "outdated"
	if !maps.Equal(goFor(t, files), want) {
		t.Error("the output differs")
	}
}
