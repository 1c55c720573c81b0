package main

import (
	"context"
	"os"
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
	t.Chdir(t.TempDir())
	if err := os.WriteFile("README.md", nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"frobnicate":                           `unknown command "frobnicate"`,
		"gen":                                  "gen takes one folder",
		"gen . --colour":                       "unknown flag: --colour; see `evenstep gen --help`",
		"gen no-such-place":                    "no-such-place does not exist",
		"help frobnicate":                      `there is no command "frobnicate"`,
		"help replay play":                     `there is no command "replay play"`,
		"completion dos":                       `completion has no command "dos"`,
		"replay":                               "replay needs one of its commands: diff, export, info, verify",
		"map a.map":                            `map has no command "a.map", only path, show`,
		"version 2":                            `version takes only flags, and "2" is none`,
		"call --schema none M --timeout 0":     "--timeout is 0s",
		"call --schema none M --wait -1s":      "--wait is -1s",
		"verify none --sim-memory 4096":        "--sim-memory is 4096",
		"replay verify none --sim-timeout -1s": "--sim-timeout is -1s",
		"load --addr 7470":                     `--addr is "7470"`,
		"call --schema none M --addr x://y":    `--addr is "x://y"`,
		"new":                                  "new takes the project's folder",
		"new . --module fmt":                   "malformed module path",
		"new .":                                "README.md is in the way",
		"dev mygame":                           "dev runs in the project's folder",
		"dev":                                  "there is no folder pb",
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

func TestHelpAndVersionGoToStdout(t *testing.T) {
	for args, want := range map[string]string{
		"--help": "The exit status is", "help replay diff": "Compare two replays", "map --help": "show",
		"--version": versionLine() + "\n", "version": versionLine() + "\n", "completion bash": "__start_evenstep",
	} {
		if status, stdout, stderr := runCommand(t, strings.Fields(args)...); status != 0 || stderr != "" || !strings.Contains(stdout, want) {
			t.Errorf("%s: status %d, stdout %q, stderr %q", args, status, stdout, stderr)
		}
	}
}

func TestCtrlCIsCalledAnInterruption(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	var output strings.Builder
	if status := execute(ctx, newRootCommand(), []string{"replay", "info", "a.replay"}, &output, &output); status != 1 || output.String() != "evenstep: interrupted\n" {
		t.Errorf("status %d, output %q", status, output.String())
	}
}
