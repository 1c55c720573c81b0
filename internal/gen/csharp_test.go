package gen

import (
	"strings"
	"testing"
)

// That the output compiles and agrees with Go is checked by .ci/test-csharp.

func csharpOf(t *testing.T, files tree, outer string) (fileSet, error) {
	t.Helper()
	s, err := compile(t.Context(), files.write(t, t.TempDir()), false)
	if err != nil {
		t.Fatal(err)
	}
	return generateCSharp(s, outer)
}

func TestCSharpNamespacesComeFromTheSchemaAndTheFlag(t *testing.T) {
	files, err := csharpOf(t, tree{
		"a.proto": preamble + `message Plain {}`,
		"b.proto": preamble + `package my_game.event; import "google/protobuf/empty.proto"; option (evenstep.version) = 7;
			message Ping { google.protobuf.Empty nothing = 1; }`,
		"c.proto": preamble + `package other; option csharp_namespace = "Studio.internal"; message Pong {}`,
	}, "Ids")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a.g.cs":                     "namespace Ids.Pb\n",
		"b.g.cs":                     "const uint Version = 7;",
		"c.g.cs":                     "namespace Ids.Studio.@internal\n",
		"google/protobuf/empty.g.cs": "namespace Ids.MyGame.Event.WellKnown\n",
	} {
		if !strings.Contains(files[name], want) {
			t.Errorf("%s lacks %q:\n%s", name, want, files[name])
		}
	}
	if len(files) != 4 {
		t.Errorf("got %d files; only imports whose types are used need one", len(files))
	}
}

func TestABadCSharpNamespaceIsRefused(t *testing.T) {
	_, err := csharpOf(t, tree{"a.proto": preamble + `option csharp_namespace = "My Game";`}, "")
	wantError(t, err, "a.proto", `"My Game"`, "csharp_namespace")
}

func TestNoCSharpTypeIsCalledVar(t *testing.T) {
	files, err := csharpOf(t, tree{"a.proto": preamble + `message var { message var {} }`}, "")
	if err != nil {
		t.Fatal(err)
	}
	if text := files["a.g.cs"]; strings.Count(text, "class @var_ ") != 2 {
		t.Errorf("want both classes renamed:\n%s", text)
	}
}

func TestJSONIsWarnedOfOnlyWithCSharp(t *testing.T) {
	for _, csOut := range []string{"", t.TempDir()} {
		var warned string
		if _, err := Plan(t.Context(), Config{Dir: "../testpb", CSOut: csOut, Warn: func(text string) { warned += text }}); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(warned, "codec JSON") != (csOut != "") {
			t.Errorf("with the C# folder %q the warning is %q", csOut, warned)
		}
	}
}
