package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/scaffold"
	"github.com/evenstep/evenstep/internal/wasmbuild"
)

func newNewCommand() *cobra.Command {
	var modulePath string
	cmd := &cobra.Command{
		Use:   "new DIR",
		Short: "Write a small game to start from",
		Long: `Write a two-player fight with rollback into DIR: a schema, a server, a
simulation, a web client and tests. Running it needs only Go. DIR may exist,
if it holds no Go file and none of the names that the project has.`,
		Example: `  evenstep new mygame
  evenstep new . --module github.com/me/mygame`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("new takes the project's folder, as in `evenstep new mygame`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return newProject(cmd, args[0], cmp.Or(modulePath, scaffold.ModulePath(args[0])))
		},
	}
	cmd.Flags().StringVar(&modulePath, "module", "", "the Go module's `path` (default: example.com/ and the folder's name)")
	return cmd
}

func newProject(cmd *cobra.Command, dir, modulePath string) error {
	source, err := wasmbuild.FindSource(cmd.Context())
	if err != nil {
		return fmt.Errorf("cannot make a project: %w", err)
	}
	project, err := scaffold.Plan(source, modulePath)
	if err != nil {
		return err
	}
	if err := project.CheckFolder(dir); err != nil {
		return err
	}
	built, err := wasmbuild.Own(cmd.Context(), wasmbuild.StarterDuel, func() {
		fmt.Fprintln(cmd.ErrOrStderr(), "Building the fight for browsers, which only the first project waits for.")
	})
	switch {
	case errors.Is(err, wasmbuild.ErrNoGo):
		warn(cmd, "`go` is not on PATH; install it from https://go.dev/dl, and run `go generate` in the project first")
	case err != nil:
		return err
	default:
		project[scaffold.ModuleFile] = built
	}
	if err := project.Write(dir); err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), `Wrote the module %s. In its folder, %s:

  go run .        serves the game; open it in two tabs
  go test ./...   plays it on virtual time
  evenstep dev    rebuilds and reloads as you edit; so does "go tool evenstep dev"

Before you change the page, a message or the fight's state, run "npm install" in
its folder web.
`, modulePath, dir)
	return err
}
