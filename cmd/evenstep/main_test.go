package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// runCommand runs `evenstep args...` in this process.
func runCommand(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	status = execute(t.Context(), newRootCommand(), args, &out, &errs)
	return status, out.String(), errs.String()
}

func TestBadInputGetsOneLineOnStderr(t *testing.T) {
	for args, want := range map[string]string{
		"frobnicate":        `unknown command "frobnicate"`,
		"gen":               "gen takes one folder",
		"gen . --colour":    "unknown flag: --colour; see `evenstep gen --help`",
		"gen no-such-place": "no-such-place does not exist",
	} {
		status, stdout, stderr := runCommand(t, strings.Fields(args)...)
		if status != 1 || stdout != "" || !strings.HasPrefix(stderr, "evenstep: "+want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: status %d, stdout %q, stderr %q", args, status, stdout, stderr)
		}
	}
}

func TestAPanicShowsNoStackTrace(t *testing.T) {
	var output strings.Builder
	status := execute(t.Context(), &cobra.Command{Run: func(*cobra.Command, []string) { panic("boom") }}, []string{}, &output, &output)
	if want := "evenstep: internal error, please report it: boom\n"; status != 2 || output.String() != want {
		t.Errorf("status %d, output %q", status, output.String())
	}
}
