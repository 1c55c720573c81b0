package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/replay"
)

func newReplayInfoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "info FILE...",
		Short: "Say what replays hold, without simulating them",
		RunE: func(cmd *cobra.Command, args []string) error {
			return eachReplay(cmd, args, func(path string) error {
				r, flaw := replay.ReadFile(path)
				if r == nil {
					return flaw
				}
				printReplay(cmd.OutOrStdout(), path, r, flaw)
				if errors.Is(flaw, replay.ErrCutShort) {
					return nil
				}
				return flaw
			})
		},
	}
}

func printReplay(out io.Writer, path string, r *replay.Replay, flaw error) {
	line := func(name, format string, args ...any) {
		fmt.Fprintf(out, "  %-12s %s\n", name, fmt.Sprintf(format, args...))
	}
	h, id := &r.Header, r.Header.Description.Identity
	fmt.Fprintln(out, path)
	if flaw == nil {
		line("file", "whole")
	} else {
		line("file", "%v", flaw)
	}
	line("match", "%q, of the kind %q, recorded by %q", h.Match, h.Kind, h.RecordedBy)
	line("simulation", "%q version %q, kit %d, layout %016x, assets %016x", id.Name, id.Version, id.Kit, id.Layout, id.Assets)
	if h.Module != [32]byte{} {
		line("module", "%x", h.Module)
	}
	if !h.Start.IsZero() {
		line("start", "%s", h.Start.Format(time.RFC3339))
	}
	line("set-up", "%d players, seed %d, %d bytes of data", h.Players, h.Seed, len(h.Data))
	for p, user := range h.Roster {
		line(fmt.Sprint("player ", p), "%q", user)
	}
	for _, p := range r.Places {
		line(fmt.Sprint("player ", p.Player), "%q from tick %d", p.UserID, p.Tick)
	}
	ticks := r.Ticks() - h.FirstTick
	line("ticks", "%d from tick %d", ticks, h.FirstTick)
	if h.TickRate > 0 {
		line("length", "%v at %d Hz", (time.Duration(ticks) * time.Second / time.Duration(h.TickRate)).Round(100*time.Millisecond), h.TickRate)
	}
	line("inputs", "%d bytes, %.3f per player and tick", r.InputBytes, float64(r.InputBytes)/float64(max(ticks*uint64(h.Players), 1)))
	line("checks", "%d hashes, %d key frames", len(r.Hashes), len(r.KeyFrames()))
	if e := r.End; e != nil {
		line("end", "after %d ticks, hash %016x", e.Ticks, e.Hash)
		line("result", "%s, established by %q", r.ResultText(e.Result), e.Established)
		if e.Abort != "" {
			line("aborted", "%q", e.Abort)
		}
	}
}
