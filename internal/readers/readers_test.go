package readers

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/zoo"
	"github.com/evenstep/evenstep/sim"
)

//go:generate go run ../../cmd/evenstep build ../zoo -o ../../.tools/zoo.wasm --ts-out ../../sdk/ts/test/gen/zoo_evenstep.ts

// The SDK's tests check that file's types, and run it against the module.
func TestTheZoosReadersAreFresh(t *testing.T) {
	d, err := zoo.Game.Describe()
	if err != nil {
		t.Fatal(err)
	}
	kept, err := os.ReadFile("../../sdk/ts/test/gen/zoo_evenstep.ts")
	if err != nil || !bytes.Equal(TypeScript(d), bytes.ReplaceAll(kept, []byte("\r"), nil)) {
		t.Errorf("run go generate here (%v)", err)
	}
}

func TestPropertiesAreInCamelCase(t *testing.T) {
	for name, want := range map[string]string{"X": "x", "HP": "hp", "HPMax": "hpMax", "IDs": "ids", "lastID": "lastID", "I64": "i64", "Élan": "élan", "速度": "速度", "a-b": "a_b"} {
		if got := lower(name); got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
}

func TestNamesNeitherClashNorBecomeCode(t *testing.T) {
	structure := func(name, field, kind string) sim.Layout {
		return sim.Layout{Kind: "struct", Type: name, Fields: []sim.Field{{Name: field, Layout: sim.Layout{Kind: kind}}}}
	}
	got := string(TypeScript(&sim.Description{
		Identity: sim.Identity{Name: "\"; alert(1)\n"},
		State:    structure("a.GameEvent", "__proto__", "bool"),
		Input:    structure("sim.Timer", "Own", "int8"), // not the kit's
		Events: []sim.Layout{
			structure("a.Hit[int8]", "A", "int8"), structure("a.Hit[bool]", "A", "bool"), structure("a.Hit", "A", "int16"),
			structure("a.Hit", "A", "int32"), structure("a.X\"*/", "b: alert(1), c", "bool"),
		},
	}))
	for _, want := range []string{
		`name: "\"; alert(1)\n"`, "interface AGameEvent {\n  __proto__2:", "interface Timer {\n  own:", "interface Hit {", "interface AHit {",
		"interface AHit2 {", `{ kind: "AHit3"; value: AHit3 }`, "interface X___ {\n  b__alert_1___c:",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
}
