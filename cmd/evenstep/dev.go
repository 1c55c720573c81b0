package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/devloop"
	"github.com/evenstep/evenstep/internal/readers"
	"github.com/evenstep/evenstep/internal/wasmbuild"
)

func newDevCommand() *cobra.Command {
	var (
		config devloop.Config
		once   bool
	)
	cmd := &cobra.Command{
		Use:   "dev [-- SERVER'S ARGUMENTS]",
		Short: "Run a project, and regenerate, rebuild and reload it on each change",
		Long: `Run the project in the working directory, as "evenstep new" lays it out. On a
change, do the steps that it needs: generate from the schema, build the
simulation's module and readers, build the server, bundle the page. Then restart
the server and reload the open tabs. After an error the last good server goes on,
and saving a file again retries the step that failed.`,
		Example: `  evenstep dev
  evenstep dev -- -listen :8080
  evenstep dev --once`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return errors.New("dev runs in the project's folder; put the server's arguments after --")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			config.Dir, config.Args, config.BuildSim = ".", args, buildSimForPage
			config.Out, config.Err = cmd.OutOrStdout(), cmd.ErrOrStderr()
			if once {
				return devloop.Once(cmd.Context(), config)
			}
			return devloop.Run(cmd.Context(), config)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&once, "once", false, "generate, build the module and bundle the page, then exit")
	flags.StringVar(&config.Schema, "schema", "pb", "the `folder` of .proto files; empty for none")
	flags.StringVar(&config.Sim, "sim", "duel", "the `folder` of the package that declares Game; empty for none")
	flags.StringVar(&config.Web, "web", "web", "the page's `folder`; empty for none")
	flags.StringVar(&config.Server, "server", ".", "the `folder` of the server's main package")
	flags.StringSliceVar(&config.Ignore, "ignore", nil, "`folders` not to watch, beside node_modules and hidden ones")
	return cmd
}

func buildSimForPage(ctx context.Context, dir, folder, readersFile string) ([]byte, error) {
	o := buildOptions{Config: wasmbuild.Config{Dir: dir, Package: folder}, typescript: readersFile}
	if err := o.checkReaders(); err != nil {
		return nil, err
	}
	module, description, err := o.describe(ctx)
	if err != nil {
		return nil, err
	}
	return module.Bytes(), wasmbuild.WriteFile(readersFile, readers.TypeScript(description))
}
