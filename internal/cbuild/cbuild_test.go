//go:build linux && amd64

package cbuild

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/wasmbuild"
)

// The stand-in for go has the compiler write the library, which is then a
// record of how both were run. .ci/test-c runs the real ones.
const (
	fakeGo = `case $1 in list) echo '{"ImportPath": "example.com/duel", "Name": "duel"}'; exit; esac
for arg; do [ "$last" = -o ] && out=$arg; last=$arg; done
{ eval "$CC"; echo "$GOOS/$GOARCH cgo=$CGO_ENABLED arm=$GOARM [$CGO_CFLAGS] [$CGO_LDFLAGS] $*"
while read -r line; do echo "$line"; done <"$last"; } >"$out"`
	fakeCompiler = `echo "compiled by ${0##*/} $*"`
	fakeXcrun    = `if [ "$3" = --find ]; then echo "${0%/*}/Xcode beta/clang"; else echo "/SD Ks/$2.sdk"; fi`
)

// install leaves nothing on PATH but the tools.
func install(t *testing.T, tools map[string]string) (root string) {
	root = t.TempDir()
	for name, script := range tools {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", root)
	for _, name := range []string{"CC", "ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"} {
		t.Setenv(name, "")
	}
	return root
}

func installAll(t *testing.T) {
	const ndk = "my ndk/toolchains/llvm/prebuilt/linux-x86_64/bin/"
	tools := map[string]string{"go": fakeGo, "xcrun": fakeXcrun}
	for _, name := range []string{
		"clang", "zig", "aarch64-linux-gnu-gcc", "x86_64-w64-mingw32-gcc", "aarch64-w64-mingw32-clang", "Xcode beta/clang",
		ndk + "aarch64-linux-android23-clang", ndk + "armv7a-linux-androideabi23-clang", ndk + "x86_64-linux-android23-clang",
	} {
		tools[name] = fakeCompiler
	}
	t.Setenv("ANDROID_NDK_ROOT", filepath.Join(install(t, tools), "my ndk"))
}

func build(t *testing.T, folder string, o Options, want map[string][]string) {
	t.Helper()
	libraries, err := Plan(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range libraries {
		if _, err := l.Build(t.Context(), wasmbuild.Config{Package: "example.com/duel"}, folder); err != nil {
			t.Fatal(err)
		}
	}
	for name, parts := range want {
		got, err := os.ReadFile(filepath.Join(folder, name))
		for _, part := range parts {
			if !strings.Contains(string(got), part) {
				t.Errorf("%s has no %q (%v):\n%s", name, part, err, got)
			}
		}
	}
}

func TestEachPlatformGetsItsCompilerAndFlags(t *testing.T) {
	installAll(t)
	build(t, t.TempDir(), Options{}, map[string][]string{
		"libevenstep.so": {"by clang", "linux/amd64 cgo=1", "=c-shared", "-soname,libevenstep.so", `exporter "` + exporter, "export(game.Game)"},
	})
	build(t, t.TempDir(), Options{Static: true}, map[string][]string{"libevenstep.a": {"=c-archive"}})
	build(t, t.TempDir(), Options{Platforms: []string{"darwin/arm64"}, Compiler: "zig cc -target aarch64-macos"}, map[string][]string{
		"darwin-arm64/libevenstep.dylib": {"by zig cc -target aarch64-macos", "darwin/arm64", "@rpath/libevenstep.dylib"},
	})
	others := strings.Fields("linux/arm64 windows/amd64 windows/arm64 android/arm64 android/arm android/amd64 ios/arm64 iossimulator/arm64")
	build(t, t.TempDir(), Options{Platforms: others}, map[string][]string{
		"linux-arm64/libevenstep.so":       {"by aarch64-linux-gnu-gcc", "linux/arm64"},
		"windows-amd64/evenstep.dll":       {"by x86_64-w64-mingw32-gcc", "windows/amd64"},
		"windows-amd64/evenstep.def":       {"EXPORTS\n  evenstep_abi_version\n", "  evenstep_battle_release\n"},
		"windows-arm64/evenstep.dll":       {"by aarch64-w64-mingw32-clang"},
		"android-arm64/libevenstep.so":     {"by aarch64-linux-android23-clang", "android/arm64", "max-page-size=16384", "-checklinkname=0"},
		"android-arm/libevenstep.so":       {"by armv7a-linux-androideabi23-clang", "arm=7"},
		"android-amd64/libevenstep.so":     {"by x86_64-linux-android23-clang", "max-page-size=16384"},
		"ios-arm64/libevenstep.a":          {"by clang", "ios/arm64", "=c-archive", `[-target arm64-apple-ios13.0 -isysroot "/SD Ks/iphoneos.sdk"]`},
		"iossimulator-arm64/libevenstep.a": {`[-O2 -target arm64-apple-ios13.0-simulator -isysroot "/SD Ks/iphonesimulator.sdk"]`},
	})
}

func TestUnityGetsItsLayoutAndKeepsChangedSettings(t *testing.T) {
	installAll(t)
	folder := t.TempDir()
	o := Options{Unity: true, Platforms: []string{"linux/amd64", "windows/amd64", "android/arm64", "ios/arm64"}}
	const on, off = "\n    second:\n      enabled: 1", "\n    second:\n      enabled: 0"
	build(t, folder, o, map[string][]string{
		"Android/arm64-v8a/libevenstep.so":      {"android/arm64"},
		"Android/arm64-v8a/libevenstep.so.meta": {"Android: Android" + on, "CPU: ARM64", "Editor: Editor" + off, "Any: " + off},
		"Linux/x86_64/libevenstep.so.meta":      {"Standalone: Linux64" + on, "Editor: Editor" + on, "OS: Linux"},
		"Windows/x86_64/evenstep.dll.meta":      {"Standalone: Win64" + on, "OS: Windows"},
		"iOS/libevenstep.a.meta":                {"iPhone: iOS" + on, "Security;"},
	})
	if err := os.WriteFile(filepath.Join(folder, "iOS/libevenstep.a.meta"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	build(t, folder, o, map[string][]string{"iOS/libevenstep.a.meta": {"mine"}})
}

func TestWhatIsMissingOrImpossibleIsNamed(t *testing.T) {
	root := install(t, nil)
	on := func(names ...string) Options { return Options{Platforms: names} }
	refuse := func(want string, o Options) {
		if _, err := Plan(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
	for want, o := range map[string]Options{
		`"gcc" is not on PATH`:          {},
		`"tcc -O" is not on PATH`:       {Compiler: "tcc -O"},
		"x86_64-w64-mingw32-gcc":        on("windows/amd64"),
		"darwin/arm64: it needs a Mac":  on("darwin/arm64"),
		"Xcode and its iphoneos SDK":    on("ios/arm64"),
		"set ANDROID_NDK_HOME":          on("android/arm64"),
		`no platform "android"; use an`: on("android"),
		"no static library for Android": {Platforms: []string{"android/arm"}, Static: true},
		"Unity loads only shared":       {Unity: true, Static: true},
		"no layout for linux/arm64":     {Platforms: []string{"linux/arm64"}, Unity: true},
		"--cc is for one platform":      {Platforms: []string{"ios/arm64", "linux/amd64"}, Compiler: "cc"},
	} {
		refuse(want, o)
	}
	t.Setenv("ANDROID_NDK_HOME", root)
	refuse("is no Android NDK", on("android/arm64"))
}
