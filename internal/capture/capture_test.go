package capture_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/evenstep/evenstep/internal/capture"
	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/inspect"
)

var system = sync.OnceValues(func() (*catalog.Catalog, error) { return catalog.New(nil) })

// Each is a ping whose body is the text "ab cd", which looks like hex itself.
var pings = map[string]string{
	"stream":  "4d470100010100000000000005000000ad4d1dcf" + "6162206364",
	"wrapped": "\uFEFF4D4701000101000\r\n00000000005000000ad4d1dcf\r\n6162206364\r\n",
	"colons":  "4d:47:01:00:01:01:00:00:00:00:00:00:05:00:00:00:ad:4d:1d:cf:61:62:20:63:64",
	"escaped": `"\x4d\x47\x01\x00\x01\x01\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00" \` + "\n" + `"\xad\x4d\x1d\xcf\x61\x62\x20\x63\x64"`,
	"wireshark": "0000   4d 47 01 00 01 01 00 00 00 00 00 00 05 00 00 00   MG..............\n" +
		"0010   ad 4d 1d cf 61 62 20 63 64                        ....ab cd\n",
	"hexdump": "00000000  4d 47 01 00 01 01 00 00  00 00 00 00 05 00 00 00  |MG..............|\n" +
		"00000010  ad 4d 1d cf 61 62 20 63  64                       |....ab cd|\n00000019\n",
	"xxd": "00000000: 4d47 0100 0101 0000 0000 0000 0500 0000  MG..............\n" +
		"00000010: ad4d 1dcf 6162 2063 64                   ....ab cd\n",
}

func read(t testing.TB, input string) (lines []inspect.Line, _ error) {
	c, err := system()
	if err != nil {
		t.Fatal(err)
	}
	err = capture.Read(strings.NewReader(input), c, capture.Options{}, func(l *inspect.Line) { lines = append(lines, *l) })
	return lines, err
}

func TestHexIsReadAsToolsPrintIt(t *testing.T) {
	for name, input := range pings {
		if lines, err := read(t, input); err != nil || len(lines) != 1 || lines[0].Type != "Ping" || lines[0].Hex != "6162206364" {
			t.Errorf("%s: %+v, %v", name, lines, err)
		}
	}
}

const (
	pcapHeader   = "\xd4\xc3\xb2\xa1\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\x00\x00\x65\x00\x00\x00"
	pcapngHeader = "\n\r\r\n\x1c\x00\x00\x00\x4d\x3c\x2b\x1a\x01\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\x1c\x00\x00\x00" +
		"\x01\x00\x00\x00\x14\x00\x00\x00\x65\x00\x00\x00\x00\x00\x00\x00\x14\x00\x00\x00"
	// A block of 32 bytes whose packet claims 4 GiB.
	boastfulBlock = "\x06\x00\x00\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\xff\xff\xff\xf0\xff\xff\xff\x20\x00\x00\x00"
)

func TestBadInputIsExplained(t *testing.T) {
	for input, want := range map[string]string{
		"":                           "empty",
		"hello":                      "is not hex",
		"4":                          "not a whole byte",
		"0000  4d 47\nwhat":          "line 2",
		pcapHeader[:10]:              "the capture's header",
		pcapHeader:                   "none of the capture's 0 packets",
		pcapngHeader + boastfulBlock: "packet 1 of the capture",
	} {
		if _, err := read(t, input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, input := range pings {
		f.Add(input)
	}
	f.Add(pcapHeader + "\x00\x00\x00\x00\x00\x00\x00\x00\x2a\x00\x00\x00\x2a\x00\x00\x00" +
		"\x45\x00\x00\x2a\x00\x00\x00\x00\x40\x06\x00\x00\xc0\x00\x02\x01\xc0\x00\x02\x02" +
		"\xc3\x50\x1d\x2e\x00\x00\x00\x01\x00\x00\x00\x01\x50\x10\xff\xff\x00\x00\x00\x00MG")
	f.Add(pcapngHeader + boastfulBlock)
	f.Fuzz(func(t *testing.T, input string) { _, _ = read(t, input) })
}
