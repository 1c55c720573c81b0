package mapfile

import (
	"strconv"
	"strings"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

const maxQueries = 1 << 20

func parseMovingAI(name, text string) (*Level, error) {
	at := place{name, 0}
	nextLine := func() (line string) {
		at.line++
		line, text, _ = strings.Cut(text, "\n")
		return strings.TrimSpace(line)
	}
	size := map[string]int32{}
	for {
		if text == "" {
			return nil, at.errorf(`the header does not end in a line "map"`)
		}
		line := nextLine()
		words := strings.Fields(strings.ToLower(line[:min(len(line), 100)]))
		switch {
		case len(words) == 0:
		case len(words) == 1 && words[0] == "map":
			if size["width"] == 0 || size["height"] == 0 {
				return nil, at.errorf("the header must give width and height before this line")
			}
			return parseRows(size["width"], size["height"], &text, nextLine, &at)
		case len(words) == 2 && words[0] == "type":
			if words[1] != "octile" {
				return nil, at.errorf("maps of type %q are not supported, only octile", words[1])
			}
		case len(words) == 2 && (words[0] == "width" || words[0] == "height"):
			n, err := strconv.ParseInt(words[1], 10, 32)
			if err != nil || n < 1 || n > grid.MaxSide {
				return nil, at.errorf("%s is %q; it must be from 1 to %d", words[0], words[1], grid.MaxSide)
			}
			size[words[0]] = int32(n)
		default:
			return nil, at.errorf("%.40q starts neither a Tiled map nor a line of a Moving AI header (type, height, width, map)", line)
		}
	}
}

func parseRows(width, height int32, rest *string, nextLine func() string, at *place) (*Level, error) {
	cells, err := grid.New(width, height)
	if err != nil {
		return nil, at.errorf("%w", err)
	}
	for y := range height {
		if *rest == "" {
			return nil, at.errorf("the map ends after %d rows, but its height is %d", y, height)
		}
		row := nextLine()
		for x, terrain := range row {
			switch terrain {
			case '.', 'G', 'S':
			case '@', 'O', 'T', 'W':
				cells.SetBlocked(grid.Cell{X: int32(x), Y: y}, true)
			default:
				return nil, at.errorf("unknown terrain %q in column %d; . G S are open and @ O T W are blocked", terrain, x+1)
			}
		}
		if len(row) != int(width) {
			return nil, at.errorf("the row has %d cells, but the width is %d", len(row), width)
		}
	}
	for *rest != "" {
		if nextLine() != "" {
			return nil, at.errorf("the map has more rows than its height of %d", height)
		}
	}
	return &Level{Grid: cells}, nil
}

// A Query is one line of a Moving AI scenario.
type Query struct {
	Line          int
	Width, Height int32 // of the map that it was written for
	From, To      grid.Cell
	Length        fixed.Num // of the shortest path as the file gives it, or -1 for "none" and "inf"
}

// LoadScenario reads a Moving AI .scen file.
func LoadScenario(path string) ([]Query, error) {
	text, err := new(files).read(path)
	if err != nil {
		return nil, err
	}
	return parseScenario(path, string(text))
}

func parseScenario(name, text string) (queries []Query, err error) {
	at := place{name, 0}
	for line := range strings.Lines(text) {
		at.line++
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0][0] == '#':
		case len(words) == 2 && strings.EqualFold(words[0], "version"):
			if words[1] != "1" && words[1] != "1.0" {
				return nil, at.errorf("scenarios of version %.20q are not supported, only 1", words[1])
			}
		case len(queries) == maxQueries:
			return nil, at.errorf("a scenario may hold at most %d queries", maxQueries)
		default:
			q, err := parseQuery(at, words)
			if err != nil {
				return nil, err
			}
			queries = append(queries, q)
		}
	}
	return queries, nil
}

func parseQuery(at place, words []string) (Query, error) {
	// The map's name may hold spaces, so the numbers are counted from the end.
	// A number that is left over belongs to a column too many, not to the name.
	first := len(words) - 7
	fits := first >= 2
	if first > 2 {
		_, numeric := parseNumber(words[first-1])
		fits = !numeric
	}
	if !fits {
		return Query{}, at.errorf("a query has 9 fields, separated by tabs or spaces (bucket, map, width, height, start x, start y, goal x, goal y, length); this line has %d", len(words))
	}
	var v [6]int32
	for i, field := range [...]string{"width", "height", "start x", "start y", "goal x", "goal y"} {
		n, err := strconv.ParseInt(words[first+i], 10, 32)
		if err != nil {
			return Query{}, at.errorf("%s is %.20q, which is not a whole number of 32 bits", field, words[first+i])
		}
		v[i] = int32(n)
	}
	last := words[first+6]
	length, ok := parseNumber(last)
	if last == "none" || last == "inf" {
		length = -fixed.One
	} else if !ok {
		return Query{}, at.errorf("the length is %.20q, which is not a number such as 12.5", last)
	}
	return Query{at.line, v[0], v[1], grid.Cell{X: v[2], Y: v[3]}, grid.Cell{X: v[4], Y: v[5]}, length}, nil
}
