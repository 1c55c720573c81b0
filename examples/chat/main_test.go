package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestTwoTerminalsChatThroughTheServer(t *testing.T) {
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, ".", "./talk").CombinedOutput(); err != nil {
		t.Fatalf("building: %v\n%s", err, out)
	}
	server := start(t, filepath.Join(bin, "chat"), "-listen", "127.0.0.1:0")
	addr := server.await("listening address=")

	// To hear oneself is to know that one has joined.
	ann := start(t, filepath.Join(bin, "talk"), "-url", "tcp://"+addr)
	ann.enter("anyone here?")
	ann.await(`"anyone here?"`)

	bob := start(t, filepath.Join(bin, "talk"), "-url", "ws://"+addr)
	bob.enter(strings.Repeat("x", 501))
	bob.enter("hello \x1b[2J")
	if refusal := bob.await("not said: "); !strings.Contains(refusal, "too_large") {
		t.Errorf("a long line was refused with %s, want too_large", refusal)
	}
	if got, want := ann.await(": "), `"hello \x1b[2J"`; got != want {
		t.Errorf("the next thing that Ann heard is %s, want %s", got, want)
	}

	if runtime.GOOS != "windows" { // which cannot interrupt another process
		must(t, server.cmd.Process.Signal(os.Interrupt))
		ann.await("* resuming")
		must(t, server.cmd.Wait())
	}
}

func TestTheReadmeShowsTheWholeServerInUnderFortyLines(t *testing.T) {
	source, err := os.ReadFile("main.go")
	must(t, err)
	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	if lines := strings.Count(string(source), "\n"); lines >= 40 {
		t.Errorf("main.go has %d lines", lines)
	}
	if !strings.Contains(string(readme), string(source)) {
		t.Error("the server in README.md differs from main.go")
	}
}

// A program runs until the test ends.
type program struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Scanner // standard output and standard error
}

func start(t *testing.T, path string, args ...string) *program {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), path, args...)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	return &program{t, cmd, input, bufio.NewScanner(output)}
}

func (p *program) enter(line string) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.input, line)
	must(p.t, err)
}

// await reads up to a line that holds text, and returns the rest of that line.
func (p *program) await(text string) string {
	p.t.Helper()
	for p.output.Scan() {
		p.t.Log(p.output.Text())
		if _, rest, found := strings.Cut(p.output.Text(), text); found {
			return rest
		}
	}
	p.t.Fatalf("%s ended without printing %s", p.cmd, text)
	return ""
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
