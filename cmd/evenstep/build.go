package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/readers"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/wasmhost"
)

type buildOptions struct {
	wasmbuild.Config
	target, output, typescript string
}

func newBuildCommand() *cobra.Command {
	var o buildOptions
	cmd := &cobra.Command{
		Use:   "build PACKAGE",
		Short: "Build a simulation for browsers and for hot updates",
		Long: `Build the sim.Game that a Go package declares into one WebAssembly module,
which the TypeScript SDK and package wasmhost run. It needs only Go, and the
same source and version of Go give the same bytes.`,
		Example: "  evenstep build ./duel -o web/duel.wasm --ts web/src/duel_evenstep.ts",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("build takes the package that declares the game, as in `evenstep build ./duel`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Package = args[0]
			return o.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "the module's `file` (default: the game's name, with .wasm)")
	flags.StringVar(&o.Variable, "var", "Game", "the `name` of the package's sim.Game")
	flags.StringVar(&o.typescript, "ts", "", "also write typed TypeScript readers to this `file`")
	flags.StringVar(&o.target, "target", "wasm", "what to build: wasm")
	flags.StringVar(&o.Tags, "tags", "", "build tags, as a comma-separated `list`")
	return cmd
}

func (o buildOptions) run(cmd *cobra.Command) error {
	if o.target != "wasm" {
		return fmt.Errorf("there is no target %q; use wasm", o.target)
	}
	if err := checkReplaceable(o.typescript, strings.TrimSpace(readers.Header)); err != nil {
		return err
	}
	built, err := wasmbuild.Build(cmd.Context(), o.Config)
	if err != nil {
		return err
	}
	// Describing the game checks its types. For one call the interpreter is done
	// sooner, and its time limit allows for large assets.
	module, err := wasmhost.Load(built, wasmhost.Options{Interpret: true, OpenTimeout: 2 * time.Minute, MaxMemory: 2 << 30})
	if err != nil {
		return err
	}
	description, err := module.Describe()
	if err != nil {
		return err
	}
	if o.output == "" {
		o.output = fileName(description.Identity.Name) + ".wasm"
	}
	if filepath.Clean(o.output) == filepath.Clean(o.typescript) {
		return errors.New("--output and --ts name the same file")
	}
	if err := checkReplaceable(o.output, "\x00asm"); err != nil {
		return err
	}
	if o.typescript != "" {
		if err := wasmbuild.WriteFile(o.typescript, readers.TypeScript(description)); err != nil {
			return err
		}
	}
	if err := wasmbuild.WriteFile(o.output, built); err != nil {
		return err
	}
	id := description.Identity
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %q version %q, %d bytes, %d gzipped, SHA-256 %x\n",
		o.output, id.Name, id.Version, len(built), gzippedSize(built), module.SHA256())
	return err
}

// checkReplaceable keeps a slip in a flag from overwriting someone's work.
func checkReplaceable(name, start string) error {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil // writing will report what is wrong
	}
	old, err := os.ReadFile(name)
	if err == nil && !bytes.HasPrefix(old, []byte(start)) {
		err = fmt.Errorf("%s is not a file that this command wrote; remove it, or choose another name", name)
	}
	return err
}

func fileName(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
			return r
		}
		return '_'
	}, text)
}

func gzippedSize(data []byte) int {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // a Buffer never fails
	_ = w.Close()
	return packed.Len()
}
