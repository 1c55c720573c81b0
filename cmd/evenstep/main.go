// Evenstep is the command that comes with the Evenstep framework.
// Run `evenstep help` for what it can do.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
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
		Use:   "evenstep",
		Short: "Tools for real-time multiplayer games built on Evenstep",
	}
	root.AddCommand(
		newCallCommand(),
		newDecodeCommand(),
		newDemoCommand(),
		newClusterCommand(),
		newNATSServerCommand(),
		newGenCommand(),
		newCheckCommand(),
		newNetsimCommand(),
		newLoadCommand(),
		newMapCommand(),
		newReplayCommand(),
		newVerifyCommand(),
		newVetCommand(),
		newBuildCommand(),
		newNewCommand(),
		newDevCommand(),
		newVersionCommand(),
	)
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
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "evenstep:", err)
		return 1
	}
	return 0
}
