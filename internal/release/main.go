// Release makes the packages of `make dist`. Run it at the root of a checkout.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const ourModule = "github.com/evenstep/evenstep"

var (
	allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	allSDKs    = []string{"npm", "csharp", "c"}
)

type release struct {
	version, out string
	executable   string // stands in for a build, if not empty
	scratch      string
	source       string // the module, unpacked from its zip

	made, skipped []string
}

func main() {
	var r release
	flag.StringVar(&r.out, "out", "dist", "the `folder` for the packages")
	flag.StringVar(&r.executable, "executable", "", "for a test, pack this `file` instead of building the command")
	targets := flag.String("targets", "all", "all, none, or some of "+strings.Join(allTargets, ","))
	sdks := flag.String("sdks", "all", "all, none, or some of "+strings.Join(allSDKs, ","))
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := r.run(ctx, *targets, *sdks)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// choose returns what a list names of all, and notes the rest as skipped.
func (r *release) choose(list string, all []string) ([]string, error) {
	if list == "all" {
		return all, nil
	}
	var chosen []string
	if list != "none" {
		chosen = slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(list, ",", " ")))))
	}
	for _, name := range chosen {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(all, ", "))
		}
	}
	if rest := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(chosen, name) }); len(rest) > 0 {
		r.skipped = append(r.skipped, strings.Join(rest, ", ")+": not asked for")
	}
	return chosen, nil
}

func (r *release) run(ctx context.Context, targetList, sdkList string) (err error) {
	targets, targetsErr := r.choose(targetList, allTargets)
	sdks, sdksErr := r.choose(sdkList, allSDKs)
	if err := errors.Join(targetsErr, sdksErr, r.settleVersion()); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "evenstep-release-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	if err := errors.Join(r.unpackModule(ctx), os.MkdirAll(r.out, 0o777)); err != nil {
		return err
	}
	if err := r.packCommands(ctx, targets); err != nil {
		return err
	}
	packers := map[string]func(context.Context) error{"npm": r.packNPM, "csharp": r.packCSharp, "c": r.packC}
	for _, name := range sdks {
		if err := packers[name](ctx); err != nil {
			return err
		}
	}
	for _, what := range r.skipped {
		fmt.Println("skipped", what)
	}
	return r.writeSums()
}

// A manifest is a package.json.
type manifest struct {
	Version      string
	Dependencies map[string]string
}

func readManifest(folder string) (m manifest, _ error) {
	text, err := os.ReadFile(filepath.Join(folder, "package.json"))
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		return m, fmt.Errorf("the manifest of %s: %w", folder, err)
	}
	return m, nil
}

// settleVersion takes it from the SDKs' manifests, which must agree.
func (r *release) settleVersion() error {
	for _, name := range []string{"sdk/ts", "sdk/csharp/Evenstep"} {
		m, err := readManifest(name)
		if err != nil {
			return err
		}
		if r.version == "" {
			r.version = "v" + m.Version
		}
		if r.version != "v"+m.Version {
			return fmt.Errorf("%s has the version %s, not %s", name, m.Version, r.version)
		}
	}
	return nil
}

// number is the version as file names have it.
func (r *release) number() string { return strings.TrimPrefix(r.version, "v") }

func (r *release) wrote(name string) {
	r.made = append(r.made, name)
	fmt.Println("wrote", filepath.Join(r.out, name))
}

func (r *release) writeSums() error {
	var sums []byte
	for _, name := range slices.Sorted(slices.Values(r.made)) {
		content, err := os.ReadFile(filepath.Join(r.out, name))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), sums, 0o666)
}

func run(ctx context.Context, dir string, env []string, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", name, args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
