package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/replay"
)

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Inspect, verify, compare and export recorded matches",
		RunE:  needsCommand,
	}
	sims := new(simulations)
	cmd.PersistentFlags().StringVar(&sims.chosenPath, "sim", "", "the WebAssembly `module` to simulate with (default: the demo's game, or the one kept beside the replay)")
	sims.addLimits(cmd)
	cmd.AddCommand(newReplayInfoCommand(), newReplayVerifyCommand(sims), newReplayDiffCommand(sims), newReplayExportCommand(sims))
	return cmd
}

// replayPaths lets a folder stand for its replays, and leaves out the other
// files of a store, which a shell's * brings along.
func replayPaths(cmd *cobra.Command, args []string) (paths []string, err error) {
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			if err != nil || !strings.HasSuffix(arg, shelf.Verdict) && !strings.HasSuffix(arg, shelf.Result) {
				paths = append(paths, arg)
			}
			continue
		}
		entries, err := os.ReadDir(arg)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if strings.HasSuffix(e.Name(), shelf.Replay) {
				paths = append(paths, filepath.Join(arg, e.Name()))
			} else if strings.HasSuffix(e.Name(), shelf.Replay+shelf.Part) {
				warn(cmd, "%s: left out, as it is unfinished; name it to read it", filepath.Join(arg, e.Name()))
			}
		}
	}
	if len(paths) == 0 {
		return nil, misuse(cmd, "replay %s takes replays, or folders that hold some", cmd.Name())
	}
	return paths, nil
}

// eachReplay goes on after a bad file, so that one run names them all.
func eachReplay(cmd *cobra.Command, args []string, do func(path string) error) error {
	paths, err := replayPaths(cmd, args)
	if err != nil {
		return err
	}
	failed := 0
	for _, path := range paths {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		if err := do(path); err != nil && len(paths) == 1 {
			return fmt.Errorf("%s: %w", path, err)
		} else if err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "evenstep: %s: %v\n", path, err)
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d replays failed", failed, len(paths))
	}
	return nil
}

// readReplay accepts a replay that is cut short, with a warning.
func readReplay(cmd *cobra.Command, path string) (*replay.Replay, error) {
	r, err := replay.ReadFile(path)
	if r != nil && errors.Is(err, replay.ErrCutShort) {
		warn(cmd, "%s: %v", path, err)
		err = nil
	}
	return r, err
}

func newReplayVerifyCommand(sims *simulations) *cobra.Command {
	return &cobra.Command{
		Use:     "verify FILE...",
		Short:   "Re-simulate replays to their recorded hashes, key frames and result",
		Long:    "Re-simulate replays. The exit status is 0 only if each is whole and reaches its\nrecorded hashes, key frames and result.",
		Example: "  evenstep replay verify data/replays/*.replay",
		RunE: func(cmd *cobra.Command, args []string) error {
			return eachReplay(cmd, args, func(path string) error {
				r, flaw := replay.ReadFile(path)
				if flaw != nil && (r == nil || !errors.Is(flaw, replay.ErrCutShort)) {
					return flaw
				}
				v, by, err := sims.verify(cmd.Context(), path, r)
				switch {
				case err != nil:
					return errors.Join(flaw, err)
				case v.Status == replay.CutShort:
					return fmt.Errorf("%w; what it has agrees with %s: %s", flaw, by, verdictText(v))
				case v.Status != replay.Verified:
					return fmt.Errorf("by %s: %s", by, verdictText(v))
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%s: verified by %s: %s\n", path, by, verdictText(v))
				return nil
			})
		},
	}
}

func verdictText(v replay.Verdict) string {
	if v.Status != replay.Verified && v.Status != replay.CutShort {
		return v.Reason
	}
	text := fmt.Sprintf("%d ticks, %d hashes, %d key frames", v.Ticks, v.Hashes, v.KeyFrames)
	if v.FirstTick > 0 {
		text += fmt.Sprintf(", from its own state before tick %d", v.FirstTick)
	}
	if v.Result != nil {
		text += ", result " + v.ResultText
	}
	return text
}

func newReplayExportCommand(sims *simulations) *cobra.Command {
	var noEvents bool
	cmd := &cobra.Command{
		Use:     "export FILE...",
		Short:   "Print replays as JSON Lines",
		Long:    "Print replays as JSON Lines: the match, its inputs, commands, hashes and end, and\nits events if the simulation is at hand.",
		Example: "  evenstep replay export data/replays | gzip > matches.jsonl.gz",
		RunE: func(cmd *cobra.Command, args []string) error {
			return eachReplay(cmd, args, func(path string) error {
				r, err := readReplay(cmd, path)
				if err != nil {
					return err
				}
				if noEvents {
					return replay.Export(cmd.Context(), cmd.OutOrStdout(), r, nil)
				}
				program, _, err := sims.beside(cmd.Context(), path, &r.Header)
				if errors.Is(err, errNoSimulation) {
					warn(cmd, "%s: events are left out: %v", path, err)
				} else if err != nil {
					return err
				}
				return replay.Export(cmd.Context(), cmd.OutOrStdout(), r, program)
			})
		},
	}
	cmd.Flags().BoolVar(&noEvents, "no-events", false, "do not re-simulate for the events")
	return cmd
}
