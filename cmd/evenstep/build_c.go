package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/cbuild"
	"github.com/evenstep/evenstep/internal/shipped"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	_ "github.com/evenstep/evenstep/sdk/c" // fills shipped
	"github.com/evenstep/evenstep/sim"
)

// buildLibraries finds every toolchain before it compiles anything, since that takes minutes.
func (o buildOptions) buildLibraries(cmd *cobra.Command) error {
	ctx, folder := cmd.Context(), cmp.Or(o.output, "lib")
	libraries, err := cbuild.Plan(ctx, o.library)
	if err != nil {
		return err
	}
	header := filepath.Join(folder, "evenstep.h")
	outputs := []string{folder, header}
	for _, l := range libraries {
		outputs = append(outputs, filepath.Join(folder, l.Path))
	}
	if err := o.checkReaders(outputs...); err != nil {
		return err
	}
	if err := checkReplaceable(header, "/* Evenstep's"); err != nil {
		return err
	}
	var description *sim.Description
	if len(o.readerFiles()) > 0 {
		if _, description, err = o.describe(ctx); err != nil {
			return err
		}
	}
	for _, l := range libraries {
		size, err := l.Build(ctx, o.Config, folder)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s, %d bytes\n", filepath.Join(folder, l.Path), l.Platform, size)
	}
	if err := o.writeReaders(description); err != nil || o.library.Unity {
		return err
	}
	return wasmbuild.WriteFile(header, []byte(shipped.CHeader))
}
