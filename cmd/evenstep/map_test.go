package main

import (
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/mapfile"
)

// inFolderWith moves the test to a new folder that holds the files.
func inFolderWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

const smallMap = "type octile\nheight 2\nwidth 4\nmap\n..@.\n..@.\n"

func TestMapPathPrintsOneLinePerQuery(t *testing.T) {
	inFolderWith(t, map[string]string{
		"m":     smallMap,
		"s":     "version 1\n0 m 4 2 0 0 1 1 0\n0 m 4 2 0 0 0 0 0\n0 m 4 2 0 0 3 0 0\n0 m 4 2 2 0 2 0 0\n0 m 4 2 0 0 -1 99 0\n",
		"other": "0 m 9 9 0 0 1 0 1\n",
		"bad":   "0 m 4 2 0 0 1 0 1\n0 m\n",
	})
	for scenario, want := range map[string]struct {
		status         int
		stdout, stderr string
	}{
		"s":     {0, "1.414214\n0\nnone\nnone\nnone\n", ""},
		"other": {0, "1\n", "evenstep: warning: other:1: the query is for a map of 9 by 9"},
		"bad":   {1, "", "evenstep: bad:2: a query has 9 fields"},
	} {
		status, stdout, stderr := runCommand(t, "map", "path", "m", "--scen", scenario)
		if status != want.status || stdout != want.stdout || !strings.HasPrefix(stderr, want.stderr) {
			t.Errorf("%s: status %d, stdout %q, stderr %q", scenario, status, stdout, stderr)
		}
	}
}

func TestMapShowDrawsObstaclesAndThePath(t *testing.T) {
	inFolderWith(t, map[string]string{"m": smallMap})
	_, stdout, stderr := runCommand(t, "map", "show", "m", "--from", "0,0", "--to", "1,0")
	if stdout != "m.png: 4 by 2 cells, 2 blocked, 0 spawns, path 1\n" {
		t.Fatalf("stdout %q, stderr %q", stdout, stderr)
	}
	file, err := os.Open("m.png")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	picture, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	for x, ink := range map[int]int{16: inkStart, 32: inkPath, 48: inkGoal, 80: inkBlocked, 112: inkOpen} {
		if got := picture.ColorModel().(color.Palette).Index(picture.At(x, 16)); got != ink {
			t.Errorf("pixel %d has ink %d, want %d", x, got, ink)
		}
	}
}

func realMaps(t *testing.T, pattern string) []string {
	t.Helper()
	names, _ := filepath.Glob("../../../shared/data/maps/" + pattern)
	if len(names) == 0 {
		t.Skip("../shared/data/maps is absent")
	}
	return names
}

func TestMapPathMatchesThePublishedOptima(t *testing.T) {
	for _, name := range realMaps(t, "*.map") {
		queries, err := mapfile.LoadScenario(name + ".scen")
		_, stdout, stderr := runCommand(t, "map", "path", name, "--scen", name+".scen")
		lines := strings.Fields(stdout)
		if err != nil || stderr != "" || len(lines) == 0 || len(lines) != len(queries) {
			t.Fatalf("%s: %d lines for %d queries; %v %s", name, len(lines), len(queries), err, stderr)
		}
		for i, q := range queries {
			if got, err := strconv.ParseFloat(lines[i], 64); err != nil || math.Abs(got-q.Length.Float64()) > 0.01 {
				t.Errorf("%s.scen:%d: got %s, want %v", name, q.Line, lines[i], q.Length.Float64())
			}
		}
	}
}

func TestMapsSavedByTiledLoad(t *testing.T) {
	for _, name := range realMaps(t, "*.tmx") {
		if status, _, stderr := runCommand(t, "map", "show", name, "--scale", "2", "-o", filepath.Join(t.TempDir(), "m.png")); status != 0 {
			t.Error(stderr)
		}
	}
}

func TestMapWarnsOfTiledFlagsOnAMovingAIMap(t *testing.T) {
	inFolderWith(t, map[string]string{"m.map": smallMap, "s": "0 m 4 2 0 0 1 0 1\n"})
	for line, want := range map[string]string{
		"map path m.map --scen s":               "",
		"map path m.map --scen s --layer walls": "--layer is for Tiled maps",
		"map show m.map --property solid":       "--property is for Tiled maps",
	} {
		status, _, stderr := runCommand(t, strings.Fields(line)...)
		if status != 0 || (stderr == "") != (want == "") || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, stderr %q", line, status, stderr)
		}
	}
}
