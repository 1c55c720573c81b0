// Package cbuild builds a game and the client into C libraries. It knows each
// platform's toolchain, and where Unity wants its plugins.
package cbuild

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/evenstep/evenstep/internal/shipped"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	_ "github.com/evenstep/evenstep/sdk/c" // fills shipped
)

const (
	exporter = "github.com/evenstep/evenstep/export/c"
	host     = runtime.GOOS + "/" + runtime.GOARCH
)

// Options say which libraries to make. The zero value is a shared one for this machine.
type Options struct {
	Platforms     []string
	Static, Unity bool
	// Compiler is a command with any arguments, in place of the platform's usual one.
	Compiler string
}

// A platform names its usual cross compiler, or target, by triple.
type platform struct{ goos, goarch, triple, unityFolder, unityCPU string }

var platforms = map[string]platform{
	"linux/amd64":        {"linux", "amd64", "x86_64-linux-gnu", "Linux/x86_64", "x86_64"},
	"linux/arm64":        {"linux", "arm64", "aarch64-linux-gnu", "", ""},
	"windows/amd64":      {"windows", "amd64", "x86_64-w64-mingw32", "Windows/x86_64", "x86_64"},
	"windows/arm64":      {"windows", "arm64", "aarch64-w64-mingw32", "Windows/ARM64", "ARM64"},
	"darwin/amd64":       {"darwin", "amd64", "", "macOS/x86_64", "x86_64"},
	"darwin/arm64":       {"darwin", "arm64", "", "macOS/arm64", "ARM64"},
	"android/arm64":      {"android", "arm64", "aarch64-linux-android", "Android/arm64-v8a", "ARM64"},
	"android/arm":        {"android", "arm", "armv7a-linux-androideabi", "Android/armeabi-v7a", "ARMv7"},
	"android/amd64":      {"android", "amd64", "x86_64-linux-android", "Android/x86_64", "X86_64"},
	"ios/arm64":          {"ios", "arm64", "arm64-apple-ios13.0", "iOS", "ARM64"},
	"iossimulator/arm64": {"ios", "arm64", "arm64-apple-ios13.0-simulator", "", ""},
}

// Platforms lists the names that Options takes.
func Platforms() string { return strings.Join(slices.Sorted(maps.Keys(platforms)), ", ") }

// A Library is one that is ready to be built.
type Library struct {
	Platform string
	Path     string // within the output's folder

	target wasmbuild.Target
	meta   string // Unity's import settings, if wanted
}

// Plan checks the options, and that each platform's toolchain is there.
func Plan(ctx context.Context, o Options) (all []Library, _ error) {
	names := slices.Compact(slices.Sorted(slices.Values(o.Platforms)))
	if len(names) == 0 {
		names = []string{host}
	}
	if o.Compiler != "" && len(names) > 1 {
		return nil, errors.New("--cc is for one platform; build each in its own run")
	}
	for _, name := range names {
		l, err := o.plan(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, l)
	}
	return all, nil
}

func (o Options) plan(ctx context.Context, name string) (l Library, _ error) {
	p, known := platforms[name]
	switch {
	case !known:
		return l, fmt.Errorf("there is no platform %q; use %s", name, Platforms())
	case o.Unity && p.unityFolder == "":
		return l, fmt.Errorf("--unity has no layout for %s; build it without", name)
	case o.Static && p.goos == "android":
		return l, errors.New("there is no static library for Android, since Go makes none; leave out --static")
	case o.Static && o.Unity && p.goos != "ios":
		return l, fmt.Errorf("on %s Unity loads only shared libraries; leave out --static, which iOS does not need", name)
	}
	env, err := p.toolchain(ctx, o.Compiler)
	if err != nil {
		return l, fmt.Errorf("cannot build for %s: %w", name, err)
	}
	mode, file, link := "c-shared", "libevenstep.so", "-Wl,-soname,libevenstep.so"
	switch {
	case o.Static || p.goos == "ios":
		mode, file, link = "c-archive", "libevenstep.a", ""
	case p.goos == "windows":
		file, link = "evenstep.dll", ""
	case p.goos == "darwin":
		file, link = "libevenstep.dylib", "-Wl,-install_name,@rpath/libevenstep.dylib"
	case p.goos == "android":
		// Devices with 16 KB pages load nothing that is aligned to less.
		link += ",-z,max-page-size=16384,-z,common-page-size=16384"
	}
	linker := "-ldflags=-s -w"
	if p.goos == "android" {
		// pion lists Android's interfaces with wlynxg/anet, which reaches into package net.
		linker += " -checklinkname=0"
	}
	if link != "" {
		linker += " -extldflags=" + link
	}
	l = Library{Platform: name, Path: file, target: wasmbuild.Target{
		Name: name, Exporter: exporter, File: file, Flags: []string{"-buildmode=" + mode, "-buildvcs=false", linker},
		Env: append(env, "GOOS="+p.goos, "GOARCH="+p.goarch, "CGO_ENABLED=1"),
	}}
	if o.Unity {
		l.Path, l.meta = path.Join(p.unityFolder, file), p.unityMeta()
	} else if len(o.Platforms) > 0 {
		l.Path = path.Join(strings.ReplaceAll(name, "/", "-"), file)
	}
	return l, nil
}

// Build writes the library, and what goes beside it, into folder. It replaces
// the file in one step, so a process that has loaded the old one is not harmed.
func (l Library) Build(ctx context.Context, game wasmbuild.Config, folder string) (size int, _ error) {
	built, err := wasmbuild.Compile(ctx, game, l.target)
	if err != nil {
		return 0, err
	}
	name := filepath.Join(folder, l.Path)
	switch err = wasmbuild.WriteFile(name, built); {
	case err != nil:
	case l.meta != "":
		err = writeMeta(name+".meta", l.meta)
	case filepath.Ext(name) == ".dll":
		err = wasmbuild.WriteFile(strings.TrimSuffix(name, ".dll")+".def", definitions())
	}
	return len(built), err
}

// definitions is what Microsoft's lib.exe makes an import library from.
func definitions() []byte {
	text := "LIBRARY evenstep\nEXPORTS\n"
	for _, match := range regexp.MustCompile(`(?m)^EVENSTEP_API \w+ (\w+)\(`).FindAllStringSubmatch(shipped.CHeader, -1) {
		text += "  " + match[1] + "\n"
	}
	return []byte(text)
}
