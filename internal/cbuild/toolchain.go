package cbuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// androidAPI is Android 6.
const androidAPI = "23"

// toolchain returns the go command's environment for the platform's C compiler.
func (p platform) toolchain(ctx context.Context, given string) (env []string, err error) {
	compiler := given
	switch {
	case p.goos == "ios":
		if compiler, env, err = p.xcode(ctx, given); err != nil {
			return nil, err
		}
	case given != "":
	case p.goos == "android":
		if compiler, err = p.ndk(); err != nil {
			return nil, err
		}
	case p.goos == "darwin" && runtime.GOOS == "darwin": // its compiler makes both
		compiler = cmp.Or(os.Getenv("CC"), "clang")
	case p.goos == "darwin":
		return nil, errors.New("it needs a Mac with Xcode's command line tools, or a cross compiler given with --cc")
	case p.goos+"/"+p.goarch == host:
		compiler = cmp.Or(os.Getenv("CC"), firstOnPath("gcc", "clang"))
	default:
		compiler = firstOnPath(p.triple+"-gcc", p.triple+"-clang")
	}
	if p.goarch == "arm" {
		env = append(env, "GOARM=7")
	}
	if _, err := exec.LookPath(compiler); err == nil {
		return append(env, "CC="+quote(compiler)), nil
	}
	// Or else it is a command with arguments.
	command, _, _ := strings.Cut(strings.TrimSpace(compiler), " ")
	if _, err := exec.LookPath(command); err != nil {
		return nil, fmt.Errorf("the C compiler %q is not on PATH; install it, or name another with --cc", compiler)
	}
	return append(env, "CC="+compiler), nil
}

// firstOnPath returns the first name if none is.
func firstOnPath(names ...string) string {
	for _, name := range names {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return names[0]
}

// quote keeps a path one word where the go command splits a variable.
func quote(path string) string {
	if strings.Contains(path, " ") {
		return `"` + path + `"`
	}
	return path
}

func (p platform) ndk() (compiler string, _ error) {
	root := cmp.Or(os.Getenv("ANDROID_NDK_HOME"), os.Getenv("ANDROID_NDK_ROOT"))
	if root == "" {
		return "", errors.New("set ANDROID_NDK_HOME to the Android NDK, such as the one that Unity installs in PlaybackEngines/AndroidPlayer/NDK")
	}
	// The folder has that name on ARM machines too, and LookPath adds Windows's .cmd.
	compiler = filepath.Join(root, "toolchains", "llvm", "prebuilt", runtime.GOOS+"-x86_64", "bin", p.triple+androidAPI+"-clang")
	found, err := exec.LookPath(compiler)
	if err != nil {
		return "", fmt.Errorf("%s is no Android NDK: it has no %s", root, compiler)
	}
	return filepath.Abs(found)
}

// xcode trusts a given compiler to know its SDK.
func (p platform) xcode(ctx context.Context, given string) (compiler string, env []string, _ error) {
	if given != "" {
		return given, nil, nil
	}
	sdk := "iphoneos"
	if strings.HasSuffix(p.triple, "-simulator") {
		sdk = "iphonesimulator"
	}
	var answers []string
	for _, question := range [][]string{{"--find", "clang"}, {"--show-sdk-path"}} {
		out, err := exec.CommandContext(ctx, "xcrun", append([]string{"--sdk", sdk}, question...)...).Output()
		if err != nil {
			return "", nil, fmt.Errorf("it needs a Mac with Xcode and its %s SDK: xcrun: %w", sdk, err)
		}
		answers = append(answers, strings.TrimSpace(string(out)))
	}
	flags := "-target " + p.triple + " -isysroot " + quote(answers[1])
	return answers[0], []string{"CGO_CFLAGS=-O2 " + flags, "CGO_LDFLAGS=" + flags}, nil
}
