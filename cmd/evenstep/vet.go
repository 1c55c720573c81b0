package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/vet"
)

func newVetCommand() *cobra.Command {
	var config vet.Config
	cmd := &cobra.Command{
		Use:   "vet PACKAGES",
		Short: "Find code that would make a simulation differ between machines",
		Long: `Check simulation packages, and everything that they import, for floats,
ranging over a map, clocks, random numbers, goroutines, select, unstable sorts,
writes to package variables and calls to the operating system.

Test files are left out. A comment "//evenstep:allow REASON" silences the line
that it ends or stands above, or the declaration or import that it documents.`,
		Example: "  evenstep vet ./duel/...",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("vet takes the packages of a simulation, as in `evenstep vet ./duel/...`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, pattern := range args {
				if info, err := os.Stat(strings.TrimSuffix(pattern, "/...")); err == nil && info.IsDir() && filepath.IsLocal(pattern) && pattern[0] != '.' {
					pattern = "./" + pattern // go would take a bare name for an import path
				}
				config.Patterns = append(config.Patterns, pattern)
			}
			findings, err := vet.Check(cmd.Context(), config)
			if err != nil || len(findings) == 0 {
				return err
			}
			here, _ := os.Getwd() // without it, paths stay absolute
			var chain string
			for _, f := range findings {
				if short, err := filepath.Rel(here, f.Position.Filename); err == nil && filepath.IsLocal(short) {
					f.Position.Filename = short
				}
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s (%s)\n", f.Position, f.Message, f.Rule)
				previous := chain
				if chain = strings.Join(f.Imports, " imports "); chain != "" && chain != previous {
					fmt.Fprintf(cmd.ErrOrStderr(), "\tchecked because %s\n", chain)
				}
			}
			return fmt.Errorf("not deterministic: %d found; fix each, or explain it with //evenstep:allow REASON", len(findings))
		},
	}
	cmd.Flags().StringVar(&config.Tags, "tags", "", "build tags, as a comma-separated `list`")
	return cmd
}
