package readers

import (
	"strings"
	"testing"

	"github.com/evenstep/evenstep/sim"
)

// .ci/test-c compiles and runs the readers of real games.
func TestNativeNamesNeitherClashNorBecomeCode(t *testing.T) {
	structure := func(name string, fields ...string) sim.Layout {
		l := sim.Layout{Kind: "struct", Type: name}
		for _, field := range fields {
			l.Fields = append(l.Fields, sim.Field{Name: field, Layout: sim.Layout{Kind: "int8"}})
		}
		return l
	}
	d := &sim.Description{
		Identity: sim.Identity{Name: "3\"; $x\n"},
		State:    structure("a.Game", "hp", "HP", "Default", "ToString", "AGame", "x; */"),
		Input:    sim.Layout{Kind: "int8", Type: "int8"},
		Events:   []sim.Layout{structure("a.Decode"), structure("b.Decode", "A"), structure("a.OK", "A")},
	}
	for got, wanted := range map[string][]string{
		string(C(d)): {
			"int8_t hp_;\n  int8_t hp;\n  int8_t default_;", "int8_t x____;", "game3____x_decode_state(game3____x_Game *state",
			"GAME3____X_EVENT_DECODE 0", "GAME3____X_EVENT_DECODE_ 1", "} game3____x_AOK;", "_decode_input(int8_t *input",
		},
		string(CSharp(d)): {
			"namespace Game3____xSim", `Name = "3\u0022\u003b\u0020\u0024x\u000a"`, "class AGame\n", "sbyte ToString_;", "sbyte AGame_;",
			"Decode Decode_ =", "BDecode Decode_2 =", "out sbyte input",
		},
	} {
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("no %s in\n%s", want, got)
			}
		}
	}
}
