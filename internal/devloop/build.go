package devloop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/internal/wasmbuild"
)

// A step remembers the inputs with which it last worked, and last failed.
type step struct {
	good, bad digest
	saved     digest // when the bad ones were written
	failure   error
}

// A builder belongs to the loop's goroutine.
type builder struct {
	Config
	output string // the server's executable; empty to build none

	generate, simulate, compile, bundle step

	module   []byte          // built, but held back until the rest is too
	embedded map[string]bool // the folders from which Go embeds files
	done     []string
}

func newBuilder(c Config, output string) *builder { return &builder{Config: c, output: output} }

func (b *builder) takeDone() (done []string) {
	done, b.done = b.done, nil
	return done
}

// run does a step unless its files are as they were. It counts as done if work says what it did.
//
// After a failure, saving one of them unchanged tries again too: the cause may
// lie elsewhere, as in a download. Until then it returns the very same error.
func (b *builder) run(s *step, files []string, work func() (string, error)) error {
	inputs := hashFiles(files)
	switch {
	case inputs == s.good:
		return nil
	case inputs == s.bad && hashTimes(files) == s.saved:
		return s.failure
	}
	did, err := work()
	if err != nil {
		s.bad, s.saved, s.failure = inputs, hashTimes(files), fmt.Errorf("%w", err)
		return s.failure
	}
	*s = step{good: inputs}
	if did != "" && !slices.Contains(b.done, did) {
		b.done = append(b.done, did)
	}
	return nil
}

// build goes in the order in which one step's output is the next one's input.
// What the running server serves is written last.
func (b *builder) build(ctx context.Context) error {
	tools := b.nodeTools()
	if b.Schema != "" {
		inputs := append(b.filesUnder(b.path(b.Schema), ".proto"), tools)
		if err := b.run(&b.generate, inputs, func() (string, error) { return b.generateSchema(ctx, tools != "") }); err != nil {
			return err
		}
	}
	packages, err := b.listPackages(ctx)
	if err != nil {
		return err
	}
	if b.Sim != "" && b.Web != "" {
		err := b.run(&b.simulate, b.sourceOf(packages, b.Sim), func() (_ string, err error) {
			module, err := b.BuildSim(ctx, b.Dir, b.Sim, b.path(b.Web, "src", "gen", b.simName()+"_sim.ts"))
			if err == nil {
				b.module = module
			}
			return "built the simulation", err
		})
		if err != nil {
			return err
		}
	}
	if b.output != "" {
		err := b.run(&b.compile, b.sourceOf(packages, b.Server), func() (string, error) {
			_, err := output(ctx, command(b.path(b.Server), "go", "build", "-buildvcs=false", "-o", b.output, "."))
			return "built the server", explain("the server does not compile", err)
		})
		if err != nil {
			return err
		}
	}
	if b.Web == "" {
		return nil
	}
	inputs := append(b.filesUnder(b.path(b.Web), ""), tools)
	if err := b.run(&b.bundle, inputs, func() (string, error) { return b.bundlePage(ctx, tools != "") }); err != nil {
		return err
	}
	if b.module != nil {
		if err := wasmbuild.WriteFile(filepath.Join(b.public(), b.simName()+".wasm"), b.module); err != nil {
			return err
		}
		b.module = nil
	}
	return nil
}

func (c Config) simName() string { return filepath.Base(c.path(c.Sim)) }

func explain(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:\n%w", what, err)
}

func (b *builder) generateSchema(ctx context.Context, typescript bool) (string, error) {
	config := gen.Config{Dir: b.path(b.Schema), Warn: func(text string) { b.say("warning: %s", text) }}
	if typescript {
		config.TSOut = b.path(b.Web, "src", "gen")
	}
	changes, err := gen.Plan(ctx, config)
	if err != nil || len(changes) == 0 {
		return "", err
	}
	if !typescript && b.Web != "" {
		b.say("the page's messages stay as they are until you run `npm install` in %s", b.Web)
	}
	return "generated the messages", changes.Apply()
}

func (b *builder) bundlePage(ctx context.Context, installed bool) (string, error) {
	if !installed {
		b.say("until you run `npm install` in %s, the page's script stays as it is, and cannot load a simulation whose types have changed", b.Web)
		return "", nil
	}
	_, err := output(ctx, command(b.path(b.Web), "npm", "run", "--silent", "build"))
	return "bundled the page", explain("`npm run build` failed", err)
}

// installMarks are what npm, pnpm and Yarn write into node_modules once all is installed.
var installMarks = []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"}

// nodeTools returns a file that changes with the page's installed packages, or "" if it has none.
func (c Config) nodeTools() string {
	for dir, below := c.path(c.Web), ""; c.Web != "" && dir != below; dir, below = filepath.Dir(dir), dir {
		if _, err := os.Stat(filepath.Join(dir, "node_modules", "@evenstep", "client")); err != nil {
			continue
		}
		for _, name := range installMarks {
			mark := filepath.Join(dir, "node_modules", name)
			if _, err := os.Stat(mark); err == nil {
				return mark
			}
		}
	}
	return ""
}
