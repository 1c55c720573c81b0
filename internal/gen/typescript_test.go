package gen

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// needESPlugin returns the checkout's node_modules.
func needESPlugin(t *testing.T) string {
	t.Helper()
	modules := absolute(t, "../../node_modules")
	if _, err := os.Stat(filepath.Join(modules, ".bin", esPlugin)); err != nil {
		t.Skip("protoc-gen-es is not installed; run `npm ci`")
	}
	return modules
}

func TestGeneratedTypeScriptCompilesAndRuns(t *testing.T) {
	modules := needESPlugin(t)
	project := tree{
		"package.json": `{"type": "module", "name": "@evenstep/client", "exports": "./client.js"}`,
		"main.ts":      readFile(t, "testdata/main.ts"),
		"client.ts":    readFile(t, "testdata/client.ts"),
		"tsconfig.json": `{"compilerOptions": {"module": "nodenext", "target": "es2022", "lib": ["es2022"], "types": [],
			"strict": true, "verbatimModuleSyntax": true, "skipLibCheck": true}}`,
	}.write(t, t.TempDir())
	if err := os.Symlink(modules, filepath.Join(project, "node_modules")); err != nil {
		t.Skip("cannot link node_modules:", err)
	}
	generate(t, Config{Dir: "testdata/game", GoOut: t.TempDir(), TSOut: filepath.Join(project, "gen")})
	run(t, project, filepath.Join(modules, ".bin", "tsc"))

	const want = `request 5000101 game.ShopBuyReq game.ShopBuyRsp {}
notify 4000103 game.ChatSay {"class":"realtime","codec":"json"}
view 2000104 game.Hand {}
request 7000101 game.Mail.ReadReq game.MailReadRsp {"sealed":true,"responseSealed":true}
notify ef000103 game.Object {"class":"soft"}
hi
notify 3000103 game.Move {"class":"realtime","key":"unit2dId","compression":"never"}
notify 3000203 game.Score {"class":"soft","key":"valueOf$","compression":"from64"}
notify 3000503 game.Emote {"class":"realtime","keyless":true,"sealed":true}
notify 3000603 game.Badge {"class":"notice"}
notify 3000703 game.Asset {"class":"bulk"}
unit2dId valueOf$
`
	if got := run(t, project, "node", "main.js"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTypeScriptDoesNotDependOnThePlace(t *testing.T) {
	needESPlugin(t)
	output := func() tree {
		c := Config{Dir: readTree(t, "testdata/game").write(t, t.TempDir()), TSOut: t.TempDir()}
		generate(t, c)
		return readTree(t, c.TSOut)
	}
	if first := output(); len(first) != 10 || !maps.Equal(first, output()) {
		t.Errorf("two runs differ, or %d files are not two for each source", len(first))
	}
}

func TestAMissingPluginComesWithAnInstallHint(t *testing.T) {
	t.Chdir(tree{"a.proto": preamble}.write(t, t.TempDir()))
	t.Setenv("PATH", "")
	_, err := Plan(t.Context(), Config{Dir: ".", TSOut: "web"})
	wantError(t, err, "npm install", "protoc-gen-es@2.13.0")
	if !errors.Is(err, errNoESPlugin) {
		t.Errorf("got %v", err)
	}
}

func TestThePluginAboveTheOutputIsUsedAndItsFailureShown(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for protoc-gen-es is a shell script")
	}
	const plugin = "node_modules/.bin/" + esPlugin
	dir := tree{"pb/a.proto": preamble, plugin: "#!/bin/sh\necho Node is too old >&2\nexit 1\n"}.write(t, t.TempDir())
	if err := os.Chmod(filepath.Join(dir, plugin), 0o777); err != nil {
		t.Fatal(err)
	}
	_, err := Plan(t.Context(), Config{Dir: filepath.Join(dir, "pb"), TSOut: filepath.Join(dir, "src", "gen")})
	wantError(t, err, "protoc-gen-es failed", "Node is too old")
}
