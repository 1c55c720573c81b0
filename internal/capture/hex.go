package capture

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/inspect"
)

// maxLine holds the largest message as an escaped string.
const maxLine = 64 << 20

var (
	// A dump's first line has the offset 0 and then a byte, or xxd's pair of them.
	dumpStart = regexp.MustCompile(`^\s*0{4,8}(:\s+[[:xdigit:]]{2}|\s+[[:xdigit:]]{2}(\s|$))`)
	// The column of text is told from the bytes by the wider gap before it.
	dumpLine = regexp.MustCompile(`^(\s*)[[:xdigit:]]{4,8}(?:` +
		`:\s+((?:[[:xdigit:]]{2}(?: |$)?){1,16})|` +
		`\s+((?:[[:xdigit:]]{2}(?: |$)){8} ?(?:[[:xdigit:]]{2}(?: |$)){0,8}|(?:[[:xdigit:]]{2}(?: |$)){1,7})|\s*$)`)
	// What tshark prints around a followed stream.
	followNote = regexp.MustCompile(`^(=+|Follow: .*|Filter: .*|Node [01]: .*)$`)
	separators = strings.NewReplacer(`\x`, "", "0x", "", " ", "", "\t", "", ":", "", ",", "", `"`, "", `\`, "")
)

// readHex takes an indented line as the other direction only where Wireshark
// means that: in a dump, or after a tab.
func readHex(r io.Reader, c *catalog.Catalog, emit func(*inspect.Line)) error {
	twoWays := false
	var streams [2]*inspect.Stream
	for i, from := range [...]string{"", "peer"} {
		streams[i] = inspect.NewStream(c, func(l *inspect.Line) {
			if twoWays {
				l.From = from
			}
			emit(l)
		})
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	var dump, started bool
	var half [2]string // a digit whose pair is on the next line
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimPrefix(lines.Text(), byteOrderMark)
		if strings.TrimSpace(line) == "" || followNote.MatchString(line) {
			continue
		}
		dump, started = dump || !started && dumpStart.MatchString(line), true
		digits, indented := line, line[0] == '\t'
		if dump {
			parts := dumpLine.FindStringSubmatch(line)
			if parts == nil {
				return fmt.Errorf("line %d is not an offset and bytes, as the first line is", number)
			}
			digits, indented = parts[2]+parts[3], parts[1] != ""
		}
		side := 0
		if indented {
			side, twoWays = 1, true
		}
		digits = half[side] + separators.Replace(digits)
		even := len(digits) &^ 1
		b, err := hex.DecodeString(digits[:even])
		_, _ = streams[side].Write(b)
		if err != nil {
			return fmt.Errorf("line %d: after %d bytes, %.8q is not hex; for binary input use --format raw", number, len(b), digits[2*len(b):])
		}
		half[side] = digits[even:]
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("reading hex, with lines of at most %d MiB: %w", maxLine>>20, err)
	}
	streams[0].End()
	streams[1].End()
	if rest := half[0] + half[1]; rest != "" {
		return fmt.Errorf("the input ends with %q, which is not a whole byte of hex", rest)
	}
	return nil
}
