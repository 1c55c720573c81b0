package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/cbuild"
	"github.com/evenstep/evenstep/internal/readers"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

type buildOptions struct {
	wasmbuild.Config
	target, output        string
	typescript, c, csharp string
	library               cbuild.Options
}

func newBuildCommand() *cobra.Command {
	var o buildOptions
	cmd := &cobra.Command{
		Use:   "build PACKAGE",
		Short: "Build a simulation for browsers, hot updates or native clients",
		Long: `Build the sim.Game that a Go package declares into one WebAssembly module,
which the TypeScript SDK and package wasmhost run. It needs only Go, and the
same source and version of Go give the same bytes.

With --target c, build the game and the whole client into a C library instead.
That also needs a C compiler for each platform.`,
		Example: `  evenstep build ./duel -o web/duel.wasm --ts-out web/src/duel_evenstep.ts
  evenstep build ./duel --target c -o lib --c-out lib/duel.h
  evenstep build ./duel --target c --unity -o Assets/Plugins/Evenstep --platform android/arm64,ios/arm64`,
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
	flags.StringVarP(&o.output, "output", "o", "", "the module's `file` (default: the game's name, with .wasm), or the library's folder (default: lib)")
	flags.StringVar(&o.Variable, "var", "Game", "the `name` of the package's sim.Game")
	flags.StringVar(&o.typescript, "ts-out", "", "also write typed TypeScript readers to this `file`")
	flags.StringVar(&o.c, "c-out", "", "also write typed C readers to this `file`")
	flags.StringVar(&o.csharp, "cs-out", "", "also write typed C# readers to this `file`")
	flags.StringVar(&o.target, "target", "wasm", "what to build: wasm or c")
	flags.StringSliceVar(&o.library.Platforms, "platform", nil, "for c, a `list` of "+cbuild.Platforms()+" (default: this machine)")
	flags.BoolVar(&o.library.Static, "static", false, "for c, make a static library, as iOS always gets")
	flags.BoolVar(&o.library.Unity, "unity", false, "for c, lay the folder out as Unity plugins, with import settings")
	flags.StringVar(&o.library.Compiler, "cc", "", "for c, the C compiler's `command` (default: the platform's usual one)")
	flags.StringVar(&o.Tags, "tags", "", "build tags, as a comma-separated `list`")
	return cmd
}

// A readerFile is one that a flag asks for.
type readerFile struct {
	flag, name string
	generate   func(*sim.Description) []byte
}

func (o buildOptions) readerFiles() []readerFile {
	all := []readerFile{{"--ts-out", o.typescript, readers.TypeScript}, {"--c-out", o.c, readers.C}, {"--cs-out", o.csharp, readers.CSharp}}
	return slices.DeleteFunc(all, func(f readerFile) bool { return f.name == "" })
}

// checkReaders takes the other files that will be written.
func (o buildOptions) checkReaders(outputs ...string) error {
	flags := map[string]string{}
	for _, name := range outputs {
		flags[filepath.Clean(name)] = "--output"
	}
	for _, f := range o.readerFiles() {
		if other := flags[filepath.Clean(f.name)]; other != "" {
			return fmt.Errorf("%s and %s name the same file", other, f.flag)
		}
		flags[filepath.Clean(f.name)] = f.flag
		if err := checkReplaceable(f.name, strings.TrimSpace(readers.Header)); err != nil {
			return err
		}
	}
	return nil
}

func (o buildOptions) writeReaders(description *sim.Description) error {
	for _, f := range o.readerFiles() {
		if err := wasmbuild.WriteFile(f.name, f.generate(description)); err != nil {
			return err
		}
	}
	return nil
}

func (o buildOptions) run(cmd *cobra.Command) error {
	switch o.target {
	case "c":
		return o.buildLibraries(cmd)
	case "wasm":
		for _, flag := range []string{"platform", "static", "unity", "cc"} {
			if cmd.Flags().Changed(flag) {
				return fmt.Errorf("--%s needs --target c", flag)
			}
		}
		return o.buildModule(cmd)
	}
	return fmt.Errorf("there is no target %q; use wasm or c", o.target)
}

func (o buildOptions) describe(ctx context.Context) (*wasmhost.Module, *sim.Description, error) {
	built, err := wasmbuild.Build(ctx, o.Config)
	if err != nil {
		return nil, nil, err
	}
	// Describing the game checks its types. For one call the interpreter is done
	// sooner, and its time limit allows for large assets.
	module, err := wasmhost.Load(built, wasmhost.Config{Interpret: true, OpenTimeout: 2 * time.Minute, MaxMemory: 2 << 30})
	if err != nil {
		return nil, nil, err
	}
	description, err := module.Describe()
	return module, description, err
}

func (o buildOptions) buildModule(cmd *cobra.Command) error {
	if err := o.checkReaders(); err != nil {
		return err
	}
	module, description, err := o.describe(cmd.Context())
	if err != nil {
		return err
	}
	if o.output == "" {
		o.output = fileName(description.Identity.Name) + ".wasm"
	}
	if err := o.checkReaders(o.output); err != nil {
		return err
	}
	if err := checkReplaceable(o.output, "\x00asm"); err != nil {
		return err
	}
	if err := o.writeReaders(description); err != nil {
		return err
	}
	built, id := module.Bytes(), description.Identity
	if err := wasmbuild.WriteFile(o.output, built); err != nil {
		return err
	}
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
