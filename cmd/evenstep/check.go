package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/check"
)

func newCheckCommand() *cobra.Command {
	var config check.Config
	cmd := &cobra.Command{
		Use:   "check DIR",
		Short: "Refuse a change to a schema that would break old clients",
		Long: `Compare the .proto files under DIR with an older state of them, and lint them.

The older state is DIR/evenstep.lock, or what --against names: a folder, a lock
file or a git revision. The command fails on a breaking change, on a realtime
message that can outgrow a datagram and on a room over its budget. Other
conventions give warnings.`,
		Example: `  evenstep check pb --against origin/main
  evenstep check pb --against ../release-1.4/pb
  evenstep check pb --write-lock
  evenstep check pb --frozen --strict`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("check takes one folder of .proto files, as in `evenstep check pb --against origin/main`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset variable in a script must not turn the comparison off.
			if cmd.Flags().Changed("against") && config.Against == "" {
				return errors.New("--against is empty; name a folder, a lock file or a git revision")
			}
			config.Dir = args[0]
			report, err := check.Run(cmd.Context(), config)
			if err != nil {
				return err
			}
			report.Print(cmd.OutOrStdout(), cmd.ErrOrStderr())
			return report.Failure
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Against, "against", "", "the `older` schema: a folder, a lock file, or a git revision (git:REV if a file has its name)")
	flags.BoolVar(&config.WriteLock, "write-lock", false, "if the check passes, record the schema in DIR/evenstep.lock")
	flags.BoolVar(&config.AcceptBreaking, "accept-breaking", false, "with --write-lock, record breaking changes too")
	flags.BoolVar(&config.Frozen, "frozen", false, "fail unless DIR/evenstep.lock is up to date")
	flags.BoolVar(&config.Strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&config.JSONNames, "json-names", false, "refuse even declared renames, for callers that use JSON over HTTP")
	flags.IntVar(&config.Members, "members", 0, "print the worst case for a room of `N` (default: the room_budget's, or 10)")
	flags.BoolVar(&config.System, "system", false, "check Evenstep's own messages")
	flags.Lookup("system").Hidden = true
	return cmd
}
