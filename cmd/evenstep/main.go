// Evenstep is the command that comes with the Evenstep framework.
// Run `evenstep help` for what it can do.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly end; a second one must still kill.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, newRootCommand(), os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "evenstep",
		Long: `Tools for real-time multiplayer games built on Evenstep.

Results go to standard output; progress, warnings and errors to standard error.
The exit status is 0 for success, 1 for bad input, a failure or a check that did
not pass, and 2 for a bug in this command.`,
		Version: versionLine(),
	}
	root.Flags().Bool("version", false, "print the version of Evenstep")
	root.SetVersionTemplate("{{.Version}}\n")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("The demo", newDemoCommand(), newClusterCommand(), newLoadCommand())
	group("Making a game", newNewCommand(), newDevCommand(), newGenCommand(), newCheckCommand(), newVetCommand(), newBuildCommand(), newMapCommand())
	group("Debugging and replays", newCallCommand(), newDecodeCommand(), newNetsimCommand(), newReplayCommand(), newVerifyCommand())
	root.AddCommand(newNATSServerCommand(), newVersionCommand())
	return root
}

// execute runs root and returns the exit status. A failure is one message on
// stderr.
func execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) (status int) {
	defer func() {
		if v := recover(); v != nil {
			fmt.Fprintf(stderr, "evenstep: internal error, please report it: %v\n", v)
			status = 2
		}
	}()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return misuse(cmd, "%v", err) })
	refuseUnknownTopics(root) // after SetOut, since completion keeps the writer that it finds
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "evenstep: interrupted")
	default:
		fmt.Fprintln(stderr, "evenstep:", strings.TrimPrefix(err.Error(), "evenstep: "))
	}
	return 1
}
