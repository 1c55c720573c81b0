package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/replay"
)

func newReplayDiffCommand(sims *simulations) *cobra.Command {
	return &cobra.Command{
		Use:   "diff FILE [FILE]",
		Short: "Find the first tick and the fields at which two records of a match differ",
		Long: `Compare two replays of a match, or one replay with its re-simulation. Where two
states differ and the simulation is at hand, say which of them left it.
The exit status is 0 only if there is no difference.`,
		Example: "  evenstep replay diff server.replay client.replay",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) != 1 && len(paths) != 2 {
				return misuse(cmd, "replay diff takes one replay or two")
			}
			replays := make([]*replay.Replay, len(paths))
			for i, path := range paths {
				var err error
				if replays[i], err = readReplay(cmd, path); err != nil {
					return fmt.Errorf("%s: %w", path, err)
				}
			}
			if len(paths) == 2 {
				return diffReplays(cmd, sims, paths, replays)
			}
			same, err := diffWithSimulation(cmd, sims, paths[0], replays[0])
			if err == nil && !same {
				return errors.New("the replay differs from its re-simulation")
			}
			return err
		},
	}
}

func diffReplays(cmd *cobra.Command, sims *simulations, paths []string, replays []*replay.Replay) error {
	d, err := replay.Diff(replays[0], replays[1])
	if err != nil {
		return err
	}
	if d == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "%s vs %s: no difference\n", paths[0], paths[1])
		return nil
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s vs %s: %v\n", paths[0], paths[1], d)
	if d.What == replay.InState || d.What == replay.InResult {
		// A client's replay is seldom kept where its module is.
		sims.alsoBeside = paths
		for i, path := range paths {
			if _, err := diffWithSimulation(cmd, sims, path, replays[i]); err != nil {
				warn(cmd, "not re-simulated: %v", err)
			}
		}
	}
	return errors.New("the replays differ")
}

func diffWithSimulation(cmd *cobra.Command, sims *simulations, path string, r *replay.Replay) (same bool, err error) {
	v, by, err := sims.verify(cmd.Context(), path, r)
	switch {
	case err != nil:
		return false, fmt.Errorf("%s: %w", path, err)
	case v.Status == replay.Mismatch:
		fmt.Fprintf(cmd.OutOrStdout(), "%s vs %s: %v\n", path, by, v.Divergence)
		return false, nil
	case v.Status == replay.Verified || v.Status == replay.CutShort:
		fmt.Fprintf(cmd.OutOrStdout(), "%s vs %s: no difference\n", path, by)
		return true, nil
	}
	return false, fmt.Errorf("%s: %s", path, v.Reason)
}
