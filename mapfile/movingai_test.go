package mapfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

const scenario = "version 1.0\n0\tmy maps/a b.map\t9\t8\t1\t2\t3\t4\t2.5\n\n1 a.map 9 8 -1 0 0 0 none"

func TestAScenarioTakesTabsOrSpaces(t *testing.T) {
	got, err := parseScenario("s", scenario)
	want := []Query{
		{2, 9, 8, grid.Cell{X: 1, Y: 2}, grid.Cell{X: 3, Y: 4}, 5 * fixed.Half},
		{4, 9, 8, grid.Cell{X: -1}, grid.Cell{}, -fixed.One},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestABadQueryIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"version 2":              `s:1: scenarios of version "2"`,
		"\n0 m 9 9 1 1 2 2":      "s:2: a query has 9 fields",
		"0 m 9 9 1 1 2 2 1 7":    "s:1: a query has 9 fields",
		"0 m 9 9 1 1.5 2 2 1":    `s:1: start y is "1.5"`,
		"0 m 9 9 1 1 2 2 a-long": `s:1: the length is "a-long"`,
	} {
		if _, err := parseScenario("s", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzScenario(f *testing.F) {
	f.Add(scenario)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseScenario("s", text); err != nil && !strings.HasPrefix(err.Error(), "s:") {
			t.Errorf("%v names no place", err)
		}
	})
}
