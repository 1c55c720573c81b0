package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/evenstep/evenstep/internal/cbuild"
	"github.com/evenstep/evenstep/internal/shipped"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	_ "github.com/evenstep/evenstep/sdk/c" // fills shipped
)

func (r *release) packNPM(ctx context.Context) error {
	if _, err := exec.LookPath("npm"); err != nil {
		r.skipped = append(r.skipped, "the npm package: it needs npm")
		return nil
	}
	if _, err := run(ctx, ".", nil, "npm", "pack", "--silent", "--workspace", "sdk/ts", "--pack-destination", r.out); err != nil {
		return err
	}
	r.wrote("evenstep-client-" + r.number() + ".tgz")
	return nil
}

// packCSharp writes what Unity's package manager adds as a tarball, and the same with a project for .NET.
func (r *release) packCSharp(context.Context) error {
	dir, unity, dotnet := filepath.Join(r.source, "sdk", "csharp"), contents{}, contents{}
	err := errors.Join(
		unity.add(".", filepath.Join(dir, "Evenstep")),
		dotnet.add("Evenstep", filepath.Join(dir, "Evenstep")),
		dotnet.add("Evenstep.csproj", filepath.Join(dir, "Evenstep.csproj")),
	)
	if err != nil {
		return err
	}
	top := "evenstep-csharp-" + r.number()
	return errors.Join(r.pack("com.evenstep.client-"+r.number()+".tgz", "package", unity), r.pack(top+".zip", top, dotnet))
}

// packC builds the demo's fight in, since a library needs some game. It loads any other as a module.
func (r *release) packC(ctx context.Context) error {
	for platform := range strings.SplitSeq(cbuild.Platforms(), ", ") {
		libraries, err := cbuild.Plan(ctx, cbuild.Options{Platforms: []string{platform}})
		if err != nil {
			r.skipped = append(r.skipped, "the C library for "+platform+": "+err.Error())
			continue
		}
		top := "evenstep-c-" + r.number() + "-" + strings.ReplaceAll(platform, "/", "-")
		folder := filepath.Join(r.scratch, top)
		if _, err := libraries[0].Build(ctx, wasmbuild.Config{Dir: r.source, Package: "./" + wasmbuild.DemoFight}, folder); err != nil {
			return err
		}
		c := contents{"evenstep.h": []byte(shipped.CHeader)}
		if err := errors.Join(c.add(".", filepath.Dir(filepath.Join(folder, libraries[0].Path))), c.add("LICENSE", "LICENSE")); err != nil {
			return err
		}
		if c[noticesFile], err = r.notices(ctx, []string{"CGO_ENABLED=1", "GOWORK=off"}, "./export/c", nil); err != nil {
			return err
		}
		if err := r.pack(top+".zip", top, c); err != nil {
			return err
		}
	}
	return nil
}
