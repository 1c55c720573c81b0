package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/evenstep/evenstep/internal/wasmbuild"
)

// packCommands lays a package out as wasmbuild.Own and FindSource expect it.
func (r *release) packCommands(ctx context.Context, targets []string) (err error) {
	if len(targets) == 0 {
		return nil
	}
	shared := contents{}
	if err := errors.Join(shared.add("source", r.source), shared.add("LICENSE", "LICENSE")); err != nil {
		return err
	}
	for _, game := range []string{wasmbuild.DemoFight, wasmbuild.StarterDuel} {
		if shared[path.Base(game)+".wasm"], err = wasmbuild.Build(ctx, wasmbuild.Config{Dir: r.source, Package: "./" + game}); err != nil {
			return err
		}
	}
	for _, target := range targets {
		if err := r.packCommand(ctx, target, maps.Clone(shared)); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	return nil
}

func (r *release) packCommand(ctx context.Context, target string, c contents) (err error) {
	goos, goarch, _ := strings.Cut(target, "/")
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=0", "GOWORK=off"}
	name, format := "evenstep", ".tar.gz"
	if goos == "windows" {
		name, format = "evenstep.exe", ".zip"
	}
	built := r.executable
	if built == "" {
		built = filepath.Join(r.scratch, name)
		_, err := run(ctx, r.source, env, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.release="+r.version, "-o", built, "./cmd/evenstep")
		if err != nil {
			return err
		}
	}
	if err := c.add(name, built); err != nil {
		return err
	}
	bundled, err := bundledPackages()
	if err != nil {
		return err
	}
	if c[noticesFile], err = r.notices(ctx, env, "./cmd/evenstep", bundled); err != nil {
		return err
	}
	top := fmt.Sprintf("evenstep-%s-%s-%s", r.number(), goos, goarch)
	return r.pack(top+format, top, c)
}
